// Where the pods will be once the Nodes that are leaving have left, and those on their way have come.

import { annotationOf, isDaemon } from '../../libs/kube/pods.js';
import type { Node, Pod } from '../../libs/kube/scheduling.js';
import { addFromTemplate, estimate } from '../../libs/scheduler/estimate.js';
import { type Host, hostOf } from '../../libs/scheduler/host.js';
import { largestFirst, moveOff, placeAll, type Stranded, whileDraining } from '../../libs/scheduler/move.js';
import { Simulation } from '../../libs/scheduler/simulation.js';
import { parseDuration } from '../../libs/schema/duration.js';
import type { DecisionBuilder } from './decision.js';
import type { ClusterState } from './state/cluster-state.js';
import { inState } from './state/groups.js';
import { isExpendable, isUnschedulable, mustLeave, takesRoom } from './state/pods.js';

export interface Forecast {
  simulation: Simulation;
  /** The pending pods that no Node, present or on its way, has room for. */
  waiting: Pod[];
  /** By the name of a Node that is being removed: a pod of its own that cannot move. */
  stranded: ReadonlyMap<string, Stranded>;
  /** Whether a host is a real, ready Node that stays. */
  isHome(host: Host): boolean;
}

/** The unschedulable pods for which a Node may be added. */
export function pendingPods({ podsByNode, options, now }: ClusterState, decision: DecisionBuilder): Pod[] {
  return (podsByNode.get('') ?? []).filter((pod) => {
    if (
      !isUnschedulable(pod) ||
      pod.status.nominatedNodeName ||
      isDaemon(pod) ||
      !takesRoom(pod, options, now)
    )
      return false;
    const delay = Math.max(
      options.newPodDelay,
      parseDuration(annotationOf(pod, 'pod-scale-up-delay') ?? '') ?? 0,
    );
    return delay === 0 || decision.hasPassed(Date.parse(pod.metadata.creationTimestamp) + delay);
  });
}

export function forecast(clusterState: ClusterState, pending: Pod[]): Forecast {
  const { cluster, leaving, evacuating, nodeStates, podsByNode } = clusterState;
  const simulation = simulateNodes(clusterState);
  const homes = new Set(
    cluster.nodes.filter((node) => nodeStates.get(node) === 'ready' && !leaving.has(node)).map(nameOf),
  );
  const isHome = ({ name }: Host) => homes.has(name);

  const stranded = new Map<string, Stranded>();
  const stillThere = evacuating.size > 0 ? [...leaving] : [];
  for (const node of stillThere) simulation.addHost(drainingHostOf(node, clusterState), []);
  for (const node of evacuating) {
    const name = nameOf(node);
    const inspected = cluster.inspections.get(name)?.pods;
    const pods = inspected ?? podsByNode.get(name) ?? [];
    const left = drainInSimulation(node, pods, clusterState, { simulation, isHome }, !inspected);
    if (left) stranded.set(name, left);
  }
  for (const node of stillThere) simulation.removeHost(nameOf(node));
  const waiting = placeOnUpcoming(simulation, placeAll(simulation, largestFirst(pending)), clusterState);
  return { simulation, waiting, stranded, isHome };
}

export const drainingHostOf = (node: Node, { options }: ClusterState) =>
  whileDraining(hostOf(node), options.cordon);

export function drainInSimulation(
  node: Node,
  pods: readonly Pod[],
  clusterState: ClusterState,
  { simulation, isHome }: Pick<Forecast, 'simulation' | 'isHome'>,
  mayReturn = false,
): Stranded | undefined {
  const moving = pods.filter(
    (pod) => mustLeave(pod, clusterState.options, clusterState.now) && !pod.metadata.deletionTimestamp,
  );
  return moveOff(simulation, drainingHostOf(node, clusterState), moving, { isHome, mayReturn });
}

const nameOf = ({ metadata }: Node) => metadata.name;

/** A Node that is starting stands there as it will be, with its DaemonSets' pods and its GPUs. */
function simulateNodes({ cluster, sets, leaving, podsByNode, options, now }: ClusterState): Simulation {
  const simulation = new Simulation(cluster.surroundings);
  const starting = new Map(
    sets.flatMap(({ members, template }) =>
      inState(members, 'notStarted')
        .filter(({ trouble }) => !trouble)
        .map(({ node }) => [node, template] as const),
    ),
  );
  const present = new Set<string>();
  for (const node of cluster.nodes) {
    if (leaving.has(node)) continue;
    const name = nameOf(node);
    // The scheduler counts a pod for as long as it is there, however overdue its end.
    const pods = (podsByNode.get(name) ?? []).filter((pod) => !isExpendable(pod, options));
    const template = node.spec.unschedulable ? undefined : starting.get(node);
    present.add(name);
    if (template) {
      addFromTemplate(simulation, template, name);
      for (const pod of pods) if (!isDaemon(pod)) simulation.place(pod, name);
    } else simulation.addHost(hostOf(node), pods);
  }
  for (const pod of podsByNode.get('') ?? []) {
    const nominated = pod.status.nominatedNodeName ?? '';
    if (present.has(nominated) && takesRoom(pod, options, now)) simulation.place(pod, nominated);
  }
  return simulation;
}

/** Packs as the scale-up did, since a looser packing would leave pods over and ask for a Node too many. */
function placeOnUpcoming(simulation: Simulation, pods: Pod[], { sets }: ClusterState): Pod[] {
  const expecting = sets
    .filter(({ upcoming }) => upcoming > 0)
    .sort((a, b) => (a.record?.growthRank ?? 0) - (b.record?.growthRank ?? 0));
  let left = pods;
  for (const { id, template, upcoming } of expecting) {
    if (!template || left.length === 0) continue;
    const namePrefix = `upcoming/${id}/`;
    const { hosts, placed } = estimate(simulation, left, template, { maxHosts: upcoming, namePrefix });
    for (let index = hosts.length; index < upcoming; index++)
      addFromTemplate(simulation, template, `${namePrefix}spare/${index}`);
    left = left.filter((pod) => !placed.has(pod));
  }
  return expecting.length > 0 ? placeAll(simulation, left) : left;
}
