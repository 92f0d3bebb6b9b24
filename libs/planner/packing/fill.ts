// A greedy knapsack: fills one bin so that CPU and memory run out together.
import type { Ledger } from './ledger.js';
import { addSize, type Bin, copyOf, type Item, type Size, timesIn } from './problem.js';

/** Of many items, each step compares only so many. */
const WINDOW = 24;

/** What a rebuild prefers. It is drawn anew each time, which is where the search gets its variety. */
export interface Taste {
  /** By the item's index. */
  weights: number[];
  /** The factor for an item that has few other places to go. */
  urgency: number;
}

/** Adds to a bin that the ledger has entered. Gives the number of items that it looked at. */
export function fill(bin: Bin, pool: readonly Item[], ledger: Ledger, taste: Taste, first?: Item): number {
  const { kind, added } = bin;
  const room = copyOf(kind.room);
  for (const [item, count] of kind.own ?? []) addSize(room, item.size, -count);
  const mostOf = (item: Item) => {
    const fitting = timesIn(room, item.size);
    if (
      fitting < 1 ||
      (item.isPicky && item.rivals.some((rival) => added.has(rival) || kind.own?.has(rival)))
    )
      return 0;
    const cap = kind.capOf(item) - (item.isPicky ? (added.get(item) ?? 0) + (kind.own?.get(item) ?? 0) : 0);
    return Math.min(fitting, cap, ledger.allowance(item, kind));
  };
  const put = (item: Item, count: number) => {
    added.set(item, (added.get(item) ?? 0) + count);
    addSize(room, item.size, -count);
    ledger.take(item, kind, count);
  };

  if (first && mostOf(first) > 0) put(first, 1);
  const open = [...pool];
  let work = open.length;
  for (let at = 0; open.length > 0; ) {
    let best: Item | undefined;
    let bestScore = -1;
    let bestMost = 0;
    for (let seen = Math.min(WINDOW, open.length); seen > 0 && open.length > 0; seen--, work++) {
      if (at >= open.length) at = 0;
      const item = open[at] as Item;
      const most = mostOf(item);
      if (most < 1) {
        open[at] = open[open.length - 1] as Item;
        open.pop();
        continue;
      }
      at++;
      const isUrgent = item.isPicky || (item.spread !== undefined && ledger.owed(item, kind) > 0);
      const score =
        ((taste.weights[item.index] ?? 0) * (isUrgent ? taste.urgency : 1)) / shareOf(item.size, room);
      if (score > bestScore) {
        best = item;
        bestScore = score;
        bestMost = most;
      }
    }
    if (best) put(best, Math.min(bestMost, Math.ceil(timesIn(room, best.size) / 4)));
  }
  return work;
}

/** Weighs each resource by how little of it is left. */
function shareOf({ cpu, memory, others }: Size, room: Size): number {
  let share = (cpu && cpu / room.cpu) + (memory && memory / room.memory) + 0.25 / room.pods;
  for (let index = 0; index < others.length; index++)
    if (others[index]) share += (others[index] ?? 0) / (room.others[index] ?? 1);
  return share;
}
