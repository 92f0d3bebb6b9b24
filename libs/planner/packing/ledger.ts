import type { Bin, Item, Kind, Problem, Spread } from './problem.js';

interface SpreadCount {
  /** By domain. */
  pods: number[];
  added: number[];
  left: number;
}

/** What the open bins hold and take, and what is left to pack. */
export class Ledger {
  price = 0;
  private readonly left: number[];
  private readonly spreads: SpreadCount[];
  private readonly taken: number[];
  private readonly inUse = new Set<Kind>();

  constructor(private readonly problem: Problem) {
    this.left = problem.items.map(({ count }) => count);
    this.taken = problem.limits.map(() => 0);
    this.spreads = problem.spreads.map(({ base }) => ({
      pods: [...base],
      added: base.map(() => 0),
      left: 0,
    }));
    for (const { spread, count } of problem.items) if (spread) this.countOf(spread).left += count;
  }

  leftOf(item: Item): number {
    return this.left[item.index] ?? 0;
  }

  /** How many more of the item may go to bins of this kind. */
  allowance(item: Item, kind: Kind): number {
    const { spread } = item;
    if (!spread) return this.leftOf(item);
    const domain = spread.domainOf[kind.index];
    if (domain === undefined) return 0;
    const { pods, left } = this.countOf(spread);
    let owedElsewhere = 0;
    for (let other = 0; other < pods.length; other++)
      if (other !== domain) owedElsewhere += Math.max(0, (spread.low[other] ?? 0) - (pods[other] ?? 0));
    const owed = this.owed(item, kind);
    const most = Math.min(
      (spread.high[domain] ?? 0) - (pods[domain] ?? 0),
      Math.max(owed, left - owedElsewhere),
    );
    return Math.max(0, Math.min(this.leftOf(item), most));
  }

  /** How many of the item's spread must yet go to the kind's domain. */
  owed({ spread }: Item, kind: Kind): number {
    const domain = spread?.domainOf[kind.index];
    if (!spread || domain === undefined) return 0;
    return Math.max(0, (spread.low[domain] ?? 0) - (this.countOf(spread).pods[domain] ?? 0));
  }

  mayOpen(kind: Kind): boolean {
    if (kind.own) return !this.inUse.has(kind) && this.hasLeft(kind.own);
    const { takes } = kind;
    for (let index = 0; index < takes.length; index++) {
      const amount = takes[index] ?? 0;
      if (amount > 0 && (this.taken[index] ?? 0) + amount > (this.problem.limits[index] ?? 0)) return false;
    }
    return true;
  }

  /** Whether a bin of this kind could hold just these items, if they fit. */
  mayHold(kind: Kind, load: ReadonlyMap<Item, number>): boolean {
    let bySpread: Map<Spread, number> | undefined;
    for (const [item, count] of load) {
      if (count > this.allowance(item, kind) || count > kind.capOf(item)) return false;
      if (!item.spread) continue;
      bySpread ??= new Map();
      const together = count + (bySpread.get(item.spread) ?? 0);
      if (together > count && together > this.allowance(item, kind)) return false;
      bySpread.set(item.spread, together);
    }
    return this.mayOpen(kind);
  }

  /** Whether the scheduler would let every added pod in, and every limit holds. */
  isSound(): boolean {
    return (
      this.problem.limits.every((limit, index) => (this.taken[index] ?? 0) <= limit) &&
      this.problem.spreads.every((spread) => {
        const { pods, added, left } = this.countOf(spread);
        const ceiling = Math.min(...pods) + spread.maxSkew;
        return left > 0 || pods.every((count, domain) => !added[domain] || count <= ceiling);
      })
    );
  }

  enter({ kind, added }: Bin, sign: 1 | -1): void {
    this.price += sign * kind.price;
    kind.takes.forEach((amount, index) => {
      this.taken[index] = (this.taken[index] ?? 0) + sign * amount;
    });
    if (kind.own) {
      if (sign > 0) this.inUse.add(kind);
      else this.inUse.delete(kind);
      for (const [item, count] of kind.own) this.take(item, kind, sign * count, false);
    }
    for (const [item, count] of added) this.take(item, kind, sign * count);
  }

  take(item: Item, kind: Kind, count: number, isAdded = true): void {
    this.left[item.index] = this.leftOf(item) - count;
    if (!item.spread) return;
    const counts = this.countOf(item.spread);
    const domain = item.spread.domainOf[kind.index];
    counts.left -= count;
    if (domain === undefined) return;
    counts.pods[domain] = (counts.pods[domain] ?? 0) + count;
    if (isAdded) counts.added[domain] = (counts.added[domain] ?? 0) + count;
  }

  private hasLeft(load: ReadonlyMap<Item, number>): boolean {
    for (const [item, count] of load) if (this.leftOf(item) < count) return false;
    return true;
  }

  private countOf({ index }: Spread): SpreadCount {
    return this.spreads[index] as SpreadCount;
  }
}
