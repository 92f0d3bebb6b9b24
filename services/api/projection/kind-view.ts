import type { ObjectName } from '../../../libs/eventlog/subjects.js';
import type { KindName } from '../../../libs/resources/kinds.js';
import { Collection, nameInKey, type Row, rowKey } from '../collection.js';
import { Readers } from './readers.js';
import { rowOf, showTheSame } from './rows.js';
import type { TracedFleet } from './traced-fleet.js';

/** Keeps one kind's collection equal to what its views say. */
export class KindView {
  readonly collection: Collection;
  readonly #readers = new Readers();
  /** The last commit that may have changed each row, in the order of those commits. */
  readonly #stale = new Map<string, number>();
  #costly = false;

  constructor(
    private readonly kind: KindName,
    private readonly fleet: TracedFleet,
    capacity?: number,
  ) {
    this.collection = new Collection(capacity);
  }

  /** Starts from the fleet as it is. */
  load(oldest: number): void {
    for (const { state } of this.fleet.all(this.kind)) {
      const row = this.#read(rowKey(state.ref));
      if (row) this.collection.put(row.key, row, 0);
    }
    this.collection.forgetHistory(oldest);
  }

  /** Gives false if work is left for `refresh`. */
  noteCommit(object: ObjectName, topics: string[], sequence: number): boolean {
    const own = object.kind === this.kind;
    if (own) this.#markStale(rowKey(object), sequence);
    for (const topic of topics) {
      for (const { keys, costly } of this.#readers.of(topic)) {
        for (const key of keys) this.#markStale(key, sequence);
        this.#costly ||= costly;
      }
    }
    if (own || !this.#costly) this.refresh();
    return this.#stale.size === 0;
  }

  refresh(): void {
    if (this.#stale.size === 0) return;
    for (const [key, sequence] of this.#stale) {
      const before = this.collection.get(key);
      const after = this.#read(before?.key ?? key, sequence);
      if (!showTheSame(before, after)) this.collection.put(before?.key ?? key, after, sequence);
      // Another process may have shown its watchers a state that was skipped here, or put a change off until this commit.
      else if (before && this.#readers.sawCostly) this.collection.put(key, before, sequence);
    }
    this.#stale.clear();
    this.#costly = false;
  }

  #markStale(key: string, sequence: number): void {
    this.#stale.delete(key);
    this.#stale.set(key, sequence);
  }

  #read(key: string, sequence?: number): Row | undefined {
    const { fleet, kind } = this;
    const aggregate = fleet.get({ kind, ...nameInKey(key) });
    const [row, trace] = fleet.trace(() => aggregate && rowOf(fleet, key, aggregate, sequence));
    this.#readers.note(key, row && trace);
    return row;
  }
}
