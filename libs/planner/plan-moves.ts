// The moves that lead to a cheaper layout of the running pods.
import type { Pod } from '../kube/scheduling.js';
import { largestFirst, placeAll } from '../scheduler/move.js';
import type { Simulation } from '../scheduler/simulation.js';
import { chunks, groupBy } from '../util/collections.js';
import { type Draft, draftsOf, merged } from './drafts.js';
import { daemonsOf, pack, type Site } from './model.js';
import { pays, priceToAdd, priceToKeep } from './payback.js';
import { Rearrangement } from './rearrangement.js';
import { domainOf, isTangled, wideSpreadOf } from './rules.js';
import { shortlist } from './shortlist.js';
import { whyTheyStay } from './stays.js';
import type { Choice, MovesPlan, MovesRequest, PlannedNode } from './types.js';

/** So many Nodes are packed anew together, which is also the most that one move removes. */
const MAX_TOGETHER = 32;
/** Of the Nodes that stay, those with the most room are offered to each such group. */
const MAX_RECEIVERS = 32;
/** In the units of `solve`, of which a second has about twenty million. */
const WORK_FOR_ONE = 6e6;
const WORK_FOR_ALL = 6e6;
const MEMORY_PER_MILLICORE = (4 * 2 ** 30) / 1000;

export function planMoves<C extends Choice, N extends PlannedNode>(
  request: MovesRequest<C, N>,
): MovesPlan<C> {
  return request.simulation.attempt(
    () => new MovePlanner(request).plan(),
    () => false,
  );
}

class MovePlanner<C extends Choice, N extends PlannedNode> {
  private readonly simulation: Simulation;
  private readonly done: Rearrangement<C, N>;
  private readonly nodes: N[];
  private readonly choices: C[];
  /** The Nodes that are known to stay. */
  private readonly settled: Set<N>;

  constructor({ simulation, nodes, choices, limits = [] }: MovesRequest<C, N>) {
    this.simulation = simulation;
    this.done = new Rearrangement(simulation, limits);
    this.nodes = nodes.toSorted((a, b) => (a.name < b.name ? -1 : 1));
    this.settled = new Set(this.nodes.filter(({ stays }) => stays !== undefined));
    const pods = this.nodes.flatMap((node) => (this.settled.has(node) ? [] : node.pods));
    const examples = simulation.groupAlike(pods).map(([pod]) => pod as Pod);
    const listed = shortlist<C>(choices, examples, limits, { priceOf: priceToAdd, mostNodes: MAX_TOGETHER });
    this.choices = listed.filter((choice) => !this.opensDomain(choice, examples));
  }

  plan(): MovesPlan<C> {
    const candidates = this.nodes.filter((node) => !this.settled.has(node));
    const count = Math.ceil(candidates.length / MAX_TOGETHER);
    const work = Math.min(WORK_FOR_ONE, WORK_FOR_ALL / count);
    for (const group of chunks(this.dearestFirst(candidates), Math.ceil(candidates.length / count) || 1))
      this.repack(group, work);
    for (const node of candidates) if (this.isUntouched(node)) this.deleteIfTangled(node);
    const staying = this.nodes.filter(({ name }) => !this.done.removed.has(name));
    return { moves: this.done.moves, stays: whyTheyStay(staying, this.choices, this.done) };
  }

  /** A Node in a new zone would be an empty domain, which keeps pods that spread out of all the others. */
  private opensDomain({ template: { host } }: C, examples: Pod[]): boolean {
    return examples.some((pod) => {
      const spread = wideSpreadOf(this.simulation, pod);
      const domain = spread && domainOf(spread, host);
      return domain !== undefined && !spread?.topology.names.includes(domain);
    });
  }

  /** By their price for what their pods ask, so that the Nodes with the most to gain meet. */
  private dearestFirst(nodes: N[]): N[] {
    const used = ({ name }: N) => {
      const { cpu = 0, memory = 0 } = this.simulation.hostNamed(name).allocatable;
      return cpu + memory / MEMORY_PER_MILLICORE - this.roomOn(name);
    };
    const rates = new Map(nodes.map((node) => [node, priceToKeep(node) / Math.max(1, used(node))]));
    return nodes.toSorted((a, b) => (rates.get(b) ?? 0) - (rates.get(a) ?? 0));
  }

  private roomOn(name: string): number {
    return (
      this.simulation.roomOn(name, 'cpu') + this.simulation.roomOn(name, 'memory') / MEMORY_PER_MILLICORE
    );
  }

  private repack(group: N[], work: number): void {
    const failed = this.draftsFor(group, work).filter((draft) => !this.done.adopt(draft));
    const rest = merged(failed);
    // The packing is blind to some rules. With fewer Nodes at a time, fewer pods can trip over them.
    const isWorthMore = pays(
      rest.remove,
      rest.targets.flatMap(({ choice }) => choice ?? []),
    );
    if (isWorthMore && !this.done.adopt(rest) && group.length > 1) {
      const parts = chunks(rest.remove, Math.ceil(Math.min(rest.remove.length, group.length - 1) / 2));
      for (const node of group) if (!rest.remove.includes(node)) this.settle(node);
      for (const part of parts) this.repack(part, work / 4);
    }
    for (const node of group) this.settle(node);
  }

  private settle(node: N): void {
    if (!this.done.removed.has(node.name)) this.settled.add(node);
  }

  private draftsFor(group: N[], work: number): Draft<C, N>[] {
    const { simulation, done, choices } = this;
    const { limits, rooms } = done;
    const freedBy = (node: N) => limits.map((limit) => limit.frees?.(node) ?? 0);
    const own = group.map((node) => ({
      host: node.name,
      own: node.pods,
      price: priceToKeep(node),
      takes: freedBy(node),
    }));
    const sites: Site<C>[] = [
      ...own,
      ...this.receivers().map(({ name }) => ({ host: name, own: [], price: 0, takes: [] })),
      ...choices.map((choice) => ({
        choice,
        price: priceToAdd(choice),
        takes: limits.map((limit) => limit.takes(choice)),
      })),
    ];
    const groups = simulation.groupAlike(
      group.flatMap(({ pods }) => pods),
      daemonsOf(choices),
    );
    const packing = simulation.attempt(
      () => {
        for (const node of group) done.empty(node);
        const all = rooms.map((room, index) =>
          own.reduce((sum, { takes }) => sum + (takes[index] ?? 0), room),
        );
        return pack({ simulation, groups, sites, limits: all, work });
      },
      () => false,
    );
    const kept = new Set(packing.map(({ site }) => site.host));
    return draftsOf(
      group.filter(({ name }) => !kept.has(name)),
      packing,
      groups,
    );
  }

  private receivers(): N[] {
    const { simulation } = this;
    const usable = ({ name }: N) =>
      Math.min(
        simulation.roomOn(name, 'cpu'),
        (4 * simulation.roomOn(name, 'memory')) / MEMORY_PER_MILLICORE,
      );
    return [...this.settled]
      .filter(({ name }) => simulation.roomOn(name, 'pods') > 0)
      .map((node) => ({ node, room: usable(node) }))
      .sort((a, b) => b.room - a.room)
      .slice(0, MAX_RECEIVERS)
      .map(({ node }) => node);
  }

  private isUntouched({ name }: N): boolean {
    return !this.done.removed.has(name) && !this.done.filled.has(name);
  }

  /** Pods that want each other's company have no place until one of them has moved, which only a rehearsal shows. */
  private deleteIfTangled(node: N): void {
    const { simulation, done } = this;
    if (!node.pods.some((pod) => isTangled(simulation, pod))) return;
    const homes = new Set(this.nodes.map(({ name }) => name).filter((name) => name !== node.name));
    const placed = new Map<Pod, string>();
    const left = simulation.attempt(
      () => {
        done.empty(node);
        return placeAll(simulation, largestFirst(node.pods), ({ name }) => homes.has(name), placed);
      },
      () => false,
    );
    const targets = [...groupBy(placed.keys(), (pod) => placed.get(pod))].map(([host, pods]) => ({
      host,
      pods,
    }));
    if (left.length === 0) done.adopt({ remove: [node], targets });
  }
}
