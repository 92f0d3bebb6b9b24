/** Mulberry32. Every search starts from the same seed, so equal problems get equal answers. */
export class Random {
  private state = 1;

  /** From 0 to below 1. */
  next(): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  below(count: number): number {
    return Math.floor(this.next() * count);
  }

  /** The best of so many draws: the more draws, the less is left to chance. */
  favouring<T>(all: readonly T[], draws: number, merit: (each: T) => number): T | undefined {
    let best: T | undefined;
    let most = Number.NEGATIVE_INFINITY;
    for (let draw = 0; draw < draws; draw++) {
      const each = all[this.below(all.length)];
      const found = each === undefined ? most : merit(each);
      if (found > most) [best, most] = [each, found];
    }
    return best;
  }

  shuffled<T>(all: readonly T[]): T[] {
    return all
      .map((each) => ({ each, rank: this.next() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ each }) => each);
  }
}
