// Plays moves through on the cluster as it is now, one drain after another, as they will really happen.
import type { MovePlanned } from '../../../libs/gen/drover/v1/move_log.js';
import { destinationsOf, replacementsOf } from '../../../libs/model/queries/moves.js';
import { addFromTemplate } from '../../../libs/scheduler/estimate.js';
import type { Host } from '../../../libs/scheduler/host.js';
import { describeStranded } from '../../../libs/scheduler/move.js';
import { drainInSimulation } from '../forecast.js';
import { describeShortage, discarding, fillReadyNodes } from '../headroom/room.js';
import type { ClusterState } from '../state/cluster-state.js';
import { offersOf } from './offers.js';
import type { Outlook } from './pose.js';
import { sourcesOf } from './sources.js';

/** For each move: why it would fail, or an order in which its Nodes can be emptied. */
export type Rehearsed = { fault: string } | { order: string[] };

/** Each move is made after those before it that succeed. No pod goes to a Node that any of them removes. */
export function rehearse(
  moves: MovePlanned[],
  clusterState: ClusterState,
  { forecast, wanted }: Outlook,
): Map<MovePlanned, Rehearsed> {
  const { simulation } = forecast;
  const toGo = new Set(moves.flatMap(({ remove }) => remove.map(({ node }) => node)));
  const bought = new Set<string>();
  const isHome = (host: Host) => bought.has(host.name) || (forecast.isHome(host) && !toGo.has(host.name));
  const roomKept = () =>
    discarding(simulation, () =>
      fillReadyNodes(wanted, { ...forecast, isHome: (host) => isHome(host) || forecast.isHome(host) }),
    );

  function make(move: MovePlanned): Rehearsed {
    const had = roomKept();
    const loads = destinationsOf(move, clusterState.fleet);
    const replacements = replacementsOf(move, clusterState.fleet);
    for (const [index, { choice, load, instanceType }] of move.add.entries()) {
      const name = replacements[index]?.node?.name ?? `replacement/${move.id}/${index}`;
      bought.add(name);
      loads.set(name, load);
      if (simulation.hasHost(name)) continue;
      const offer = offersOf(clusterState).get(choice);
      if (!offer) return { fault: `no ${instanceType} can be bought now` };
      addFromTemplate(simulation, offer.template, name);
    }
    const drained = drainAll(move, loads);
    const has = 'order' in drained ? roomKept() : had;
    const short = wanted.find((_, index) => (has[index]?.length ?? 0) < (had[index]?.length ?? 0));
    return short ? { fault: describeShortage(short) } : drained;
  }

  /** One Node's pods can let in another's, by spread or affinity. Those with a grant are out of the forecast already. */
  function drainAll(move: MovePlanned, loads: ReturnType<typeof destinationsOf>): Rehearsed {
    let left = move.remove.flatMap(({ node }) => {
      const source = sourcesOf(clusterState).get(node);
      return source && !clusterState.leaving.has(source.node) && simulation.hasHost(node) ? source.node : [];
    });
    const order: string[] = [];
    while (left.length > 0) {
      const [tried, faults] = [left, [] as string[]];
      left = tried.filter((node) => {
        const { name } = node.metadata;
        const stranded = simulation.attempt(
          () => drainInSimulation(node, simulation.podsOn(name), clusterState, { simulation, isHome, loads }),
          (found) => !found,
        );
        if (stranded) faults.push(describeStranded(stranded));
        else {
          simulation.removeHost(name);
          order.push(name);
        }
        return stranded;
      });
      if (left.length === tried.length) return { fault: faults[0] ?? '' };
    }
    return { order };
  }

  const attempt = (move: MovePlanned) =>
    simulation.attempt(
      () => make(move),
      (outcome) => 'order' in outcome,
    );
  return discarding(simulation, () => new Map(moves.map((move) => [move, attempt(move)])));
}
