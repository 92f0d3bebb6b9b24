import type { Pod } from '../kube/scheduling.js';
import { addFromTemplate } from '../scheduler/estimate.js';
import type { Simulation } from '../scheduler/simulation.js';
import type { Choice, Limit } from './types.js';

/** The new Nodes of one scale-up, as hosts of the simulation. */
export class Purchase<C extends Choice> {
  readonly nodes = new Map<string, C>();
  readonly placements = new Map<Pod, string>();
  /** What is left of each limit. */
  readonly rooms: number[];
  private serial = 0;

  constructor(
    readonly simulation: Simulation,
    private readonly limits: readonly Limit<C, never>[],
    private readonly namePrefix: string,
  ) {
    this.rooms = limits.map(({ room }) => Math.max(0, room));
  }

  takenBy(choice: C): number[] {
    return this.limits.map((limit) => Math.max(0, limit.takes(choice)));
  }

  /** How many more Nodes of the choice the limits allow. */
  roomFor(choice: C): number {
    return this.takenBy(choice).reduce(
      (most, amount, index) =>
        amount > 0 ? Math.min(most, Math.floor((this.rooms[index] ?? 0) / amount)) : most,
      Number.POSITIVE_INFINITY,
    );
  }

  limitsLeft(): Limit<C, never>[] {
    return this.limits.map((limit, index) => ({
      takes: (choice) => limit.takes(choice),
      room: this.rooms[index] ?? 0,
    }));
  }

  add(choice: C): string {
    let name: string;
    do name = `${this.namePrefix}${this.serial++}`;
    while (this.simulation.hasHost(name));
    addFromTemplate(this.simulation, choice.template, name);
    this.nodes.set(name, choice);
    this.charge(choice, 1);
    return name;
  }

  dropEmpty(): void {
    const used = new Set(this.placements.values());
    for (const [name, choice] of this.nodes) {
      if (used.has(name)) continue;
      this.simulation.removeHost(name);
      this.nodes.delete(name);
      this.charge(choice, -1);
    }
  }

  private charge(choice: C, sign: number): void {
    this.takenBy(choice).forEach((amount, index) => {
      this.rooms[index] = (this.rooms[index] ?? 0) - sign * amount;
    });
  }
}
