// The order in which a move's pods leave a Node: those for one destination at a time.
import { isReady } from '../../../../../libs/kube/objects.js';
import { isDaemon, isUnbound } from '../../../../../libs/kube/pods.js';
import type { Pod } from '../../../../../libs/kube/scheduling.js';
import { placeAsPlanned, Vacancies } from '../../../../../libs/planner/loads.js';
import { type Host, hostOf } from '../../../../../libs/scheduler/host.js';
import { largestFirst } from '../../../../../libs/scheduler/move.js';
import { Simulation } from '../../../../../libs/scheduler/simulation.js';
import { groupBy } from '../../../../../libs/util/collections.js';
import type { Layout } from '../layout.js';
import type { Route } from './route.js';

/** Where so many Nodes have room, it matters little which of the rest a pod lands on. */
const MAX_RIVALS = 64;

export interface Wave {
  destination: string;
  pods: Pod[];
  /** The other Nodes that the scheduler could put one of them on. */
  rivals: string[];
}

export class Waves {
  readonly #simulation: Simulation;
  readonly #source: string;
  readonly #route: Route;
  /** Those that a stray pod would harm come first. */
  readonly #others: string[];
  readonly #homes: Set<string>;

  constructor(source: string, { nodes, pods, surroundings }: Layout, route: Route) {
    const counted = pods.filter((pod) => (pod.spec.priority ?? 0) >= route.priorityThreshold);
    const byNode = groupBy(counted, ({ spec }) => spec.nodeName ?? '');
    this.#simulation = new Simulation(surroundings);
    for (const node of nodes) this.#simulation.addHost(hostOf(node), byNode.get(node.metadata.name) ?? []);
    const arriving = counted.filter((pod) => isUnbound(pod) && !isDaemon(pod));
    placeAsPlanned(this.#simulation, arriving, route.loads);

    const names = nodes.flatMap((node) =>
      isReady(node) && node.metadata.name !== source ? node.metadata.name : [],
    );
    const isInvolved = (name: string) => route.loads.has(name) || route.isLeaving(name);
    this.#others = names.toSorted((a, b) => Number(isInvolved(b)) - Number(isInvolved(a)));
    this.#homes = new Set(names.filter((name) => !route.isLeaving(name)));
    this.#source = source;
    this.#route = route;
  }

  /** Undefined if none of the pods has a place. Those that the plan has none for go last, wherever they fit. */
  next(pods: readonly Pod[]): Wave | undefined {
    const simulation = this.#simulation;
    const { loads } = this.#route;
    const sorted = largestFirst(pods);
    const waveFor = (destination: string, mayLand: () => (pod: Pod) => boolean): Wave | undefined => {
      const going = simulation.attempt(
        () => {
          const lands = mayLand();
          return sorted.filter((pod) => simulation.attempt(() => this.#leave(pod) && lands(pod), Boolean));
        },
        () => false,
      );
      return going.length > 0
        ? { destination, pods: going, rivals: this.#rivalsFor(going, destination) }
        : undefined;
    };

    for (const [destination, load] of loads) {
      if (!this.#homes.has(destination)) continue;
      const wave = waveFor(destination, () => {
        const vacancies = new Vacancies(simulation, new Map([[destination, load]]));
        return (pod) => vacancies.fill(pod) !== undefined;
      });
      if (wave) return wave;
    }
    for (const pod of sorted) {
      const isHome = ({ name }: Host) => this.#homes.has(name);
      const home = simulation.attempt(
        () =>
          this.#leave(pod) &&
          (simulation.findHost(pod, (host) => isHome(host) && !loads.has(host.name)) ??
            simulation.findHost(pod, isHome)),
        () => false,
      );
      if (home) return { destination: home, pods: [pod], rivals: this.#rivalsFor([pod], home) };
    }
    return undefined;
  }

  /** Takes in that these pods of a wave have gone there. */
  arrived(pods: readonly Pod[], destination: string): void {
    for (const pod of pods) if (this.#leave(pod)) this.#simulation.place(pod, destination);
  }

  #leave({ metadata: { uid } }: Pod): true {
    const simulation = this.#simulation;
    const host = simulation.hostNamed(this.#source);
    const staying = simulation.podsOn(this.#source).filter(({ metadata }) => metadata.uid !== uid);
    simulation.removeHost(this.#source);
    simulation.addHost(host, staying);
    return true;
  }

  #rivalsFor(pods: Pod[], destination: string): string[] {
    const simulation = this.#simulation;
    const examples = simulation.groupAlike(pods).map(([pod]) => pod as Pod);
    return simulation.attempt(
      () => {
        for (const pod of pods) this.#leave(pod);
        return this.#others
          .filter((name) => name !== destination && examples.some((pod) => simulation.admits(pod, name)))
          .slice(0, MAX_RIVALS);
      },
      () => false,
    );
  }
}
