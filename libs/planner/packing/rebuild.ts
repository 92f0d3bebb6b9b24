// Packs whatever the ledger has left, greedily and with some chance in it.
import { fill, type Taste } from './fill.js';
import type { Ledger } from './ledger.js';
import {
  addSize,
  type Bin,
  emptySize,
  type Item,
  type Kind,
  type Problem,
  type Size,
  suits,
  timesIn,
} from './problem.js';
import type { Random } from './random.js';
import type { Worth } from './worth.js';

/** Opening a bin costs about as much time as looking at so many items. */
const WORK_PER_BIN = 40;

export interface Effort {
  /** How many kinds are filled on trial for each bin. */
  trials: number;
  /** By what share the items' values may be misjudged. */
  noise: number;
  /** It gives up once the price of all bins is sure to exceed this. */
  ceiling: number;
}

export class Rebuilder {
  /** Counts what has been done, in place of a clock. */
  work = 0;
  /** By the item's index: its worth, and its share of the waste that it tends to cause. */
  readonly values: number[];
  private readonly forSale: Kind[];
  private readonly suited = new Map<Item, Kind[]>();
  private readonly taste: Taste;

  constructor(
    problem: Problem,
    private readonly ledger: Ledger,
    private readonly worth: Worth,
    private readonly random: Random,
  ) {
    this.forSale = problem.kinds.filter(({ own }) => !own).sort((a, b) => a.price - b.price);
    this.values = worth.items.map((each) => each || Number.EPSILON);
    this.taste = { weights: [...this.values], urgency: 1 };
  }

  /** Fills the `kept` bins first, and then buys more. All that it gives are entered in the ledger. */
  rebuild(items: readonly Item[], kept: readonly Kind[], effort: Effort): Bin[] {
    const { ledger, random } = this;
    this.drawTaste(items, effort.noise);
    const bins: Bin[] = [];
    for (const kind of kept) if (ledger.mayOpen(kind)) bins.push(this.open(kind));
    let pool = random.shuffled(items.filter((item) => ledger.leftOf(item) > 0));
    for (const bin of bins) this.work += fill(bin, pool, ledger, this.taste);

    for (;;) {
      pool = pool.filter((item) => ledger.leftOf(item) > 0);
      const first = random.favouring(pool, 4, (item) => this.taste.weights[item.index] ?? 0);
      if (!first) return bins;
      const rest = emptySize(first.size);
      for (const item of pool) addSize(rest, item.size, ledger.leftOf(item));
      this.work += pool.length;
      if (ledger.price + this.worth.of(rest.cpu, rest.memory) > effort.ceiling) return bins;
      const bin = this.bestBin(first, pool, rest, effort);
      if (!bin) {
        pool = pool.filter((item) => item !== first);
        continue;
      }
      // A large problem repeats its good patterns.
      let copies =
        timesIn(rest, sizeOf(bin.added, rest)) > 8 ? Number.POSITIVE_INFINITY : 1 + random.below(2);
      do {
        ledger.enter(bin, 1);
        bins.push({ ...bin });
        this.work += bin.added.size;
      } while (--copies > 0 && ledger.mayHold(bin.kind, bin.added));
    }
  }

  valueOf(load: ReadonlyMap<Item, number> | undefined, values = this.values): number {
    let value = 0;
    for (const [{ index }, count] of load ?? []) value += count * (values[index] ?? 0);
    return value;
  }

  private drawTaste(items: readonly Item[], noise: number): void {
    const { random, taste } = this;
    const largeFirst = 1 + 0.4 * random.next();
    taste.urgency = 1 + 6 * random.next() ** 2;
    for (const { index } of items)
      taste.weights[index] = (this.values[index] ?? 0) ** largeFirst * (1 + noise * random.next());
    this.work += 8 * items.length;
  }

  private open(kind: Kind): Bin {
    const bin = { kind, added: new Map<Item, number>() };
    this.ledger.enter(bin, 1);
    this.work += WORK_PER_BIN + (kind.own?.size ?? 0);
    return bin;
  }

  private bestBin(first: Item, pool: Item[], rest: Size, { trials, noise }: Effort): Bin | undefined {
    const { ledger, random } = this;
    const last = random.next() < 0.8 ? this.lastBin(pool, rest) : undefined;
    if (last) return last;
    const kinds = this.kindsFor(first).filter(
      (kind) => ledger.mayOpen(kind) && ledger.allowance(first, kind) > 0,
    );
    this.work += kinds.length;
    const promise = ({ room, price }: Kind) =>
      this.worth.of(Math.min(room.cpu, rest.cpu), Math.min(room.memory, rest.memory)) /
      (price || Number.EPSILON);
    let best: Bin | undefined;
    let bestYield = -1;
    for (let trial = 0; trial < trials; trial++) {
      const kind = random.favouring(kinds, 1 + random.below(kinds.length / 6 + 1), promise);
      if (!kind) break;
      const filled = this.open(kind);
      this.work += fill(filled, pool, ledger, this.taste, first);
      ledger.enter(filled, -1);
      const { added } = filled;
      if (added.size === 0) continue;
      const bin = { kind: this.cheapestFor(added, sizeOf(added, rest), kind.price) ?? kind, added };
      const found =
        (this.valueOf(added) / (bin.kind.price || Number.EPSILON)) * (1 + 0.1 * noise * random.next());
      if (found > bestYield) [best, bestYield] = [bin, found];
    }
    return best;
  }

  /** One bin for all that is left. */
  private lastBin(pool: Item[], rest: Size): Bin | undefined {
    if (!this.forSale.some(({ room }) => room.cpu >= rest.cpu && room.memory >= rest.memory))
      return undefined;
    const added = new Map(pool.map((item) => [item, this.ledger.leftOf(item)]));
    if (pool.some(({ rivals }) => rivals.some((rival) => added.has(rival)))) return undefined;
    const kind = this.cheapestFor(added, rest, Number.POSITIVE_INFINITY);
    return kind && { kind, added };
  }

  private cheapestFor(load: ReadonlyMap<Item, number>, size: Size, below: number): Kind | undefined {
    for (const kind of this.forSale) {
      if (kind.price >= below) break;
      this.work += 0.5;
      if (timesIn(kind.room, size) < 1) continue;
      this.work += 4;
      if (this.ledger.mayHold(kind, load)) return kind;
    }
    return undefined;
  }

  private kindsFor(item: Item): Kind[] {
    let kinds = this.suited.get(item);
    if (!kinds) {
      kinds = this.forSale.filter((kind) => suits(kind, item));
      this.suited.set(item, kinds);
      this.work += 4 * this.forSale.length;
    }
    return kinds;
  }
}

function sizeOf(load: ReadonlyMap<Item, number>, like: Size): Size {
  const size = emptySize(like);
  for (const [item, count] of load) addSize(size, item.size, count);
  return size;
}
