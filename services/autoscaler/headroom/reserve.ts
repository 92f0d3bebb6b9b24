// Keeps a scale-down from taking the room that Headrooms have.

import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import { hostOf } from '../../../libs/scheduler/host.js';
import { largestFirst, placeAll } from '../../../libs/scheduler/move.js';
import { type Resources, totalRequest } from '../../../libs/scheduler/resources.js';
import { drainInSimulation, type Forecast } from '../forecast.js';
import type { ClusterState } from '../state/cluster-state.js';
import { discarding, fillReadyNodes } from './room.js';
import type { Wanted } from './wanted.js';

export class Reserve {
  readonly #wanted: Wanted[];
  readonly #clusterState: ClusterState;
  readonly #forecast: Forecast;
  readonly #sizes: ReadonlyMap<string, Resources>;
  /** For each Headroom, how many of its pods had room before any Node was taken. */
  readonly #had: number[];
  /** The Nodes that the room is on. */
  #holders: Set<string>;

  constructor(wanted: Wanted[], clusterState: ClusterState, forecast: Forecast) {
    this.#wanted = wanted.filter(({ pods }) => pods > 0);
    this.#clusterState = clusterState;
    this.#forecast = forecast;
    const hosts = this.#fill();
    this.#had = hosts.map(({ length }) => length);
    this.#holders = new Set(hosts.flat());
    const nodes = this.#holders.size > 0 ? clusterState.cluster.nodes : [];
    this.#sizes = new Map(nodes.map((node) => [node.metadata.name, hostOf(node).allocatable]));
  }

  /** False if the Node can go without touching the room, which is cheap to tell. */
  isAtStake({ metadata }: Node, moving: Pod[]): boolean {
    const holders = [...this.#holders];
    return this.#holders.has(metadata.name) || moving.some((pod) => holders.some(this.#takes(pod)));
  }

  /**
   * A Headroom that would have less without the Node. The scheduler sends an evicted pod to the emptiest Node,
   * which is where the room is. To count on a tighter packing would have one Node after another bought and removed.
   */
  shortWithout(node: Node, moving: Pod[]): Wanted | undefined {
    const { simulation, isHome } = this.#forecast;
    return discarding(simulation, () => {
      drainInSimulation(node, [], this.#clusterState, this.#forecast);
      const others = [...this.#holders].filter((name) => name !== node.metadata.name);
      const loads = new Map(moving.length > 0 ? others.map((name) => [name, this.#loadOf(name)]) : []);
      const rest = largestFirst(moving).filter((pod) => {
        const emptiest = others
          .sort((a, b) => (loads.get(a) ?? 0) - (loads.get(b) ?? 0))
          .find(this.#takes(pod));
        if (!emptiest) return true;
        simulation.place(pod, emptiest);
        loads.set(emptiest, this.#loadOf(emptiest));
        return false;
      });
      placeAll(simulation, rest, isHome);
      const hosts = this.#fill();
      return this.#wanted.find((_, index) => (hosts[index]?.length ?? 0) < (this.#had[index] ?? 0));
    });
  }

  /** To be called once a Node that was at stake has been emptied in the simulation. */
  moveOn(): void {
    this.#holders = new Set(this.#fill().flat());
  }

  #fill(): string[][] {
    return discarding(this.#forecast.simulation, () => fillReadyNodes(this.#wanted, this.#forecast));
  }

  #takes(pod: Pod): (name: string) => boolean {
    return (name) => !this.#forecast.simulation.whyNot(pod, name);
  }

  #loadOf(name: string): number {
    const pods = this.#forecast.simulation.podsOn(name);
    const share = (resource: string) =>
      totalRequest(pods, resource) / (this.#sizes.get(name)?.[resource] || 1);
    return share('cpu') + share('memory');
  }
}
