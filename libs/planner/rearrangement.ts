import type { Pod } from '../kube/scheduling.js';
import { addFromTemplate } from '../scheduler/estimate.js';
import { needsOf } from '../scheduler/needs.js';
import type { Simulation } from '../scheduler/simulation.js';
import { groupBy } from '../util/collections.js';
import type { Draft } from './drafts.js';
import { loadOf } from './loads.js';
import { placeChecked } from './model.js';
import { pays } from './payback.js';
import type { Choice, Limit, Load, Move, NewNode, PlannedNode } from './types.js';

/** The moves of one plan. The simulation shows the cluster as it will be after them. */
export class Rearrangement<C extends Choice, N extends PlannedNode> {
  readonly moves: Move<C>[] = [];
  readonly removed = new Set<string>();
  readonly filled = new Set<string>();
  /** What is left of each limit. A limit that is broken already must only not get worse. */
  rooms: number[];
  private serial = 0;

  constructor(
    readonly simulation: Simulation,
    readonly limits: readonly Limit<C, N>[],
  ) {
    this.rooms = limits.map(({ room }) => Math.max(0, room));
  }

  /** Takes the Node's pods off it. Until its VM has ended, it still counts as a domain to spread over. */
  empty({ name, pods }: N): void {
    const { simulation } = this;
    const host = simulation.hostNamed(name);
    const leaving = new Set(pods);
    const staying = simulation.podsOn(name).filter((pod) => !leaving.has(pod));
    simulation.removeHost(name);
    simulation.addHost(host, staying);
  }

  /** Adds the move if it pays, keeps the limits, and the scheduler would let every pod in. */
  adopt(draft: Draft<C, N>): boolean {
    const { remove, targets } = draft;
    const choices = targets.flatMap(({ choice }) => choice ?? []);
    const rooms = this.limits.map(
      (limit, index) =>
        (this.rooms[index] ?? 0) -
        sum(choices.map((choice) => limit.takes(choice))) +
        sum(remove.map((node) => limit.frees?.(node) ?? 0)),
    );
    if (!pays(remove, choices) || rooms.some((room) => room < 0)) return false;
    const move = this.simulation.attempt(
      () => this.rehearse(draft),
      (found) => found !== undefined,
    );
    if (!move) return false;
    this.rooms = rooms;
    this.moves.push(move);
    for (const name of move.remove) this.removed.add(name);
    for (const name of move.loads.keys()) this.filled.add(name);
    return true;
  }

  private rehearse({ remove, targets }: Draft<C, N>): Move<C> | undefined {
    const { simulation } = this;
    const add: NewNode<C>[] = [];
    const placements = new Map<Pod, string>();
    for (const { choice, host, pods } of targets) {
      const name = host ?? `replacement/${this.serial++}`;
      if (choice) {
        addFromTemplate(simulation, choice.template, name);
        add.push({ choice, name, pods });
      }
      for (const pod of pods) placements.set(pod, name);
    }
    for (const node of remove) this.empty(node);
    const isWhole = remove.every(({ pods }) => pods.every((pod) => placements.has(pod)));
    if (!isWhole || placeChecked(simulation, placements).length > 0) return undefined;
    for (const { name } of remove) simulation.removeHost(name);

    const loads = new Map<string, Load>();
    for (const [name, arriving] of groupBy(placements.keys(), (pod) => placements.get(pod) ?? '')) {
      const sorts = new Set(arriving.map((pod) => needsOf(pod).key));
      const counts = (pod: Pod) => !pod.metadata.deletionTimestamp && sorts.has(needsOf(pod).key);
      loads.set(name, loadOf(simulation.podsOn(name).filter(counts)));
    }
    return {
      remove: remove.map(({ name }) => name),
      add,
      placements,
      loads,
      hourlySaving: sum(remove.map(({ hourly }) => hourly)) - sum(add.map(({ choice }) => choice.hourly)),
    };
  }
}

const sum = (amounts: number[]) => amounts.reduce((total, amount) => total + amount, 0);
