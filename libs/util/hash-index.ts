/** FNV-1a. Checkpoints store its results. */
export function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash | 0;
}

/** A multimap from hashes to small numbers. A Map would take five times the memory, and the time to fill. */
export class HashIndex {
  /** Pairs of a hash and its number plus one, with open addressing. */
  #slots = new Int32Array(16);
  #size = 0;

  add(hash: number, value: number): void {
    if (++this.#size * 3 > this.#slots.length) this.#grow();
    this.#place(hash, value + 1);
  }

  get(hash: number): number[] {
    const found: number[] = [];
    const slots = this.#slots;
    for (let at = this.#home(hash); slots[at + 1]; at = this.#next(at))
      if (slots[at] === hash) found.push((slots[at + 1] ?? 0) - 1);
    return found;
  }

  #place(hash: number, stored: number): void {
    let at = this.#home(hash);
    while (this.#slots[at + 1]) at = this.#next(at);
    this.#slots[at] = hash;
    this.#slots[at + 1] = stored;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(old.length * 2);
    for (let at = 0; at < old.length; at += 2) if (old[at + 1]) this.#place(old[at] ?? 0, old[at + 1] ?? 0);
  }

  #home(hash: number): number {
    return ((hash ^ (hash >>> 15)) << 1) & (this.#slots.length - 1);
  }

  #next(at: number): number {
    return (at + 2) & (this.#slots.length - 1);
  }
}
