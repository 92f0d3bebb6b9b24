// What each item would cost if no room were wasted. A bin is good if its items are worth its price.
import { type Item, type Kind, type Problem, type Size, suits } from './problem.js';

const GIB = 2 ** 30;
/** Prices of a GiB against a core that are tried, from almost nothing to almost everything. */
const RATIOS = Array.from({ length: 49 }, (_, step) => 2 ** (step / 4 - 8));
/** A pod that asks for nothing still needs a place. */
const LEAST_SHARE = 1e-3;

export interface Worth {
  /** By the item's index. Zero for one that no kind with a price takes. */
  items: number[];
  /** No packing costs less. */
  bound: number;
  /** Of CPU and memory, at the lowest rates. */
  of(cpu: number, memory: number): number;
}

export function worthOf({ items, kinds }: Problem): Worth {
  const priced = kinds.filter(({ price }) => price > 0);
  const total = (pick: (size: Size) => number) =>
    items.reduce((sum, { size, count }) => sum + count * pick(size), 0);
  const [cpu, memory] = [total((size) => size.cpu), total((size) => size.memory)];
  const unitsAt = (ratio: number, size: Pick<Size, 'cpu' | 'memory'>) =>
    Math.max(0, size.cpu) / 1000 + (ratio * Math.max(0, size.memory)) / GIB;
  const rateAt = (ratio: number, { price, room }: Kind) =>
    price / Math.max(unitsAt(ratio, room), LEAST_SHARE);

  // The dual of the packing's linear relaxation: the rates that value the items highest, and no bin above its price.
  let best = { ratio: 1, rate: 0, value: -1 };
  for (const ratio of priced.length > 0 ? RATIOS : []) {
    const rate = priced.reduce(
      (least, kind) => Math.min(least, rateAt(ratio, kind)),
      Number.POSITIVE_INFINITY,
    );
    const value = rate * unitsAt(ratio, { cpu, memory });
    if (value > best.value) best = { ratio, rate, value };
  }
  const { ratio, rate } = best;
  const byRate = priced.toSorted((a, b) => rateAt(ratio, a) - rateAt(ratio, b));
  const worthOfItem = (item: Item) => {
    const kind = byRate.find((each) => suits(each, item));
    if (!kind) return 0;
    const scarce = item.size.others.map(
      (amount, index) => amount && amount / (kind.room.others[index] || amount),
    );
    return Math.max(
      rateAt(ratio, kind) * unitsAt(ratio, item.size),
      kind.price * Math.max(LEAST_SHARE ** 2, ...scarce),
    );
  };
  const of = (cpu: number, memory: number) => rate * unitsAt(ratio, { cpu, memory });
  const free = kinds.reduce((sum, { price, room }) => sum + (price > 0 ? 0 : of(room.cpu, room.memory)), 0);
  return { items: items.map(worthOfItem), bound: Math.max(0, best.value - free), of };
}
