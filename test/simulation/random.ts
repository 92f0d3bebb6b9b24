/** All of a run's chance, from its seed alone (sfc32). */
export class Random {
  readonly #state: Uint32Array;

  constructor(seed: number) {
    this.#state = Uint32Array.of(0x9e3779b9, 0x243f6a88, seed, 1);
    for (let i = 0; i < 16; i++) this.#next();
  }

  #next(): number {
    const [a, b, c, d] = this.#state;
    const value = (a + b + d) >>> 0;
    this.#state.set([b ^ (b >>> 9), c + (c << 3), ((c << 21) | (c >>> 11)) + value, d + 1]);
    return value;
  }

  chance(probability: number): boolean {
    return this.#next() < probability * 2 ** 32;
  }

  /** Both ends included. */
  between(least: number, most: number): number {
    return least + (this.#next() % (most - least + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, Math.max(0, items.length - 1))];
  }

  hex(digits: number): string {
    let text = '';
    while (text.length < digits) text += this.#next().toString(16).padStart(8, '0');
    return text.slice(0, digits);
  }
}
