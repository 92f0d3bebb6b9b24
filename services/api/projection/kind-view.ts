import type { ObjectName } from '../../../libs/eventlog/subjects.js';
import type { KindName } from '../../../libs/resources/kinds.js';
import { jsonEqual } from '../../../libs/util/json.js';
import { MultiMap } from '../../../libs/util/multimap.js';
import { servedView } from '../../../libs/views/served.js';
import { Collection, rowKey } from '../collection.js';
import type { Trace, TracedFleet } from './traced-fleet.js';

/** A view that reads more objects than this, as a large set's does, is not made anew for each commit. */
const CHEAP_COST = 50;

/** Keeps one kind's collection equal to what its views say. */
export class KindView {
  readonly collection: Collection;
  readonly #traces = new Map<string, Trace & { name: ObjectName }>();
  readonly #readers = new MultiMap<string, string>();
  /** In the order of the last commit that may have changed each. */
  readonly #stale = new Map<string, { name: ObjectName; sequence: number }>();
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
      const { key, object, ownVersion } = this.#read(state.ref);
      if (object) this.collection.put(key, { key, object, sequence: ownVersion }, 0);
    }
    this.collection.forgetHistory(oldest);
  }

  /** Gives false if work is left for `refresh`. */
  noteCommit(object: ObjectName, topics: string[], sequence: number): boolean {
    const own = object.kind === this.kind;
    if (own) this.#markStale(rowKey(object), object, sequence);
    for (const topic of topics) {
      for (const key of this.#readers.get(topic)) {
        const trace = this.#traces.get(key);
        if (trace) this.#markStale(key, trace.name, sequence);
        this.#costly ||= (trace?.cost ?? 0) > CHEAP_COST;
      }
    }
    if (own || !this.#costly) this.refresh();
    return this.#stale.size === 0;
  }

  refresh(): void {
    if (this.#stale.size === 0) return;
    for (const { name, sequence } of this.#stale.values()) {
      const { key, object } = this.#read(name);
      const row = this.collection.get(key);
      if (!jsonEqual(row?.object, object))
        this.collection.put(key, object && { key, object, sequence }, sequence);
      // Another process may have shown its watchers a state that was skipped here.
      else if (row && this.#costly) this.collection.put(key, row, sequence);
    }
    this.#stale.clear();
    this.#costly = false;
  }

  #markStale(key: string, { kind, namespace, name }: ObjectName, sequence: number): void {
    this.#stale.delete(key);
    this.#stale.set(key, { name: { kind, namespace, name }, sequence });
  }

  #read(name: ObjectName) {
    const { fleet } = this;
    const key = rowKey(name);
    const aggregate = fleet.get(name);
    const [object, trace] = fleet.trace(() => servedView(fleet, aggregate, (uid) => fleet.refOf(uid)));
    for (const topic of this.#traces.get(key)?.topics ?? []) this.#readers.move(key, topic, undefined);
    for (const topic of trace.topics) this.#readers.move(key, undefined, topic);
    if (object) this.#traces.set(key, { ...trace, name });
    else this.#traces.delete(key);

    const ownVersion = Number(object?.metadata.resourceVersion);
    // That one also moves with commits that change nothing here.
    if (object) object.metadata.resourceVersion = '';
    return { key, object, ownVersion };
  }
}
