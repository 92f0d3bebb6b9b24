const NONE: ReadonlySet<never> = new Set();

/** Its own class, so that it cannot be taken for a value. */
class Several<Value> extends Set<Value> {}

/** A map from a key to a set of values. A key goes with its last value. */
export class MultiMap<Key, Value> {
  /** Most keys of an index have one value, and a Set takes 150 bytes. */
  readonly #entries = new Map<Key, Value | Several<Value>>();

  /** Read it before the next `move`. */
  get(key: Key): ReadonlySet<Value> {
    const entry = this.#entries.get(key);
    if (entry === undefined) return NONE;
    return entry instanceof Several ? entry : new Set<Value>().add(entry);
  }

  keys(): IterableIterator<Key> {
    return this.#entries.keys();
  }

  /** Files the value under `to` instead of `from`. Undefined stands for no key. */
  move(value: Value, from: Key | undefined, to: Key | undefined): void {
    if (from === to) return;
    if (from !== undefined) {
      const entry = this.#entries.get(from);
      if (entry instanceof Several ? entry.delete(value) && entry.size === 0 : entry === value)
        this.#entries.delete(from);
    }
    if (to === undefined) return;
    const entry = this.#entries.get(to);
    if (entry === undefined) this.#entries.set(to, value);
    else if (entry instanceof Several) entry.add(value);
    else if (entry !== value) this.#entries.set(to, new Several([entry, value]));
  }
}
