import type { JsonObject } from '../../libs/util/json.js';

/** Of each kind. A watch or a list's next page that is further behind gets 410. */
const KEPT_REVISIONS = 30_000;
/** Of those that are no longer fresh, as many are kept as there are objects, and at least this many. */
const KEPT_WHEN_OLD = 2000;

export interface ServedObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; uid?: string; labels?: Record<string, string> };
}

export interface Row {
  readonly key: string;
  /** The last commit that changed it. */
  readonly sequence: number;
  /** Without its resourceVersion. It may be made anew at each read. */
  readonly object: ServedObject;
  /** The object's, where they cost less than the object. */
  readonly labels?: Record<string, string>;
}

export interface Revision {
  key: string;
  sequence: number;
  /** The same as `after` where the object may have changed and changed back unseen. */
  before: Row | undefined;
  after: Row | undefined;
}

export const rowKey = ({ namespace, name }: { namespace?: string; name: string }) =>
  `${namespace ?? ''}/${name}`;

export function nameInKey(key: string): { namespace: string; name: string } {
  const slash = key.indexOf('/');
  return { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

export function withVersion(object: ServedObject, resourceVersion: string): JsonObject {
  return { ...object, metadata: { ...object.metadata, resourceVersion } };
}

/** The objects of one kind, and their latest changes. Watchers read those by index, so none needs a queue. */
export class Collection {
  readonly #rows = new Map<string, Row>();
  readonly #listeners = new Set<() => void>();
  #sortedKeys: string[] | undefined;
  #revisions: Revision[] = [];
  #firstIndex = 0;
  #oldest = 0;
  /** `endIndex` at the last calls of `age`, oldest first. */
  #marks: number[] = [];

  constructor(private readonly capacity = KEPT_REVISIONS) {}

  /** The first commit whose changes are all kept. */
  get oldest(): number {
    return this.#oldest;
  }

  get firstIndex(): number {
    return this.#firstIndex;
  }

  /** The index that the next revision gets. */
  get endIndex(): number {
    return this.#firstIndex + this.#revisions.length;
  }

  get(key: string): Row | undefined {
    return this.#rows.get(key);
  }

  /** Sequences must not fall from one call to the next. */
  put(key: string, after: Row | undefined, sequence: number): void {
    const before = this.#rows.get(key);
    if (after) this.#rows.set(key, after);
    else this.#rows.delete(key);
    if (!before || !after) this.#sortedKeys = undefined;
    this.#revisions.push({ key, sequence, before, after });
    if (this.#revisions.length > this.capacity * 1.25) this.#trim(this.capacity);
    for (const listener of this.#listeners) listener();
  }

  forgetHistory(oldest: number): void {
    this.#firstIndex = this.endIndex;
    this.#revisions = [];
    this.#oldest = oldest;
  }

  /** A revision is fresh until this has been called more than `freshFor` times since. */
  age(freshFor: number): void {
    this.#marks = [...this.#marks, this.endIndex].slice(-freshFor - 1);
    if (this.#marks.length <= freshFor) return;
    const kept = Math.max(this.endIndex - (this.#marks[0] ?? 0), this.#rows.size, KEPT_WHEN_OLD);
    if (this.#revisions.length > kept) this.#trim(kept);
  }

  /** Ordered by key, as they were after that commit. Read them before the next change. */
  *rowsAt(sequence: number, afterKey = ''): Generator<Row> {
    const earlier = new Map<string, Row | undefined>();
    for (const { key, before } of this.revisionsFrom(this.indexAfter(sequence)).reverse())
      earlier.set(key, before);
    this.#sortedKeys ??= [...this.#rows.keys()].sort();
    const removed = [...earlier.keys()].filter((key) => key > afterKey && !this.#rows.has(key));
    const present = this.#sortedKeys.slice(countUpTo(this.#sortedKeys, afterKey));
    for (const key of removed.length > 0 ? present.concat(removed).sort() : present) {
      const row = earlier.has(key) ? earlier.get(key) : this.#rows.get(key);
      if (row) yield row;
    }
  }

  indexAfter(sequence: number): number {
    return this.#firstIndex + this.#revisions.findLastIndex((revision) => revision.sequence <= sequence) + 1;
  }

  /** Whether that commit changed several objects. In doubt, true. */
  isShared(sequence: number): boolean {
    return sequence < this.#oldest || this.indexAfter(sequence) - this.indexAfter(sequence - 1) > 1;
  }

  revisionsFrom(index: number, limit = Number.POSITIVE_INFINITY): Revision[] {
    const start = index - this.#firstIndex;
    return this.#revisions.slice(start, start + limit);
  }

  /** Gives the function that ends the subscription. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #trim(kept: number): void {
    const firstKept = this.#revisions.at(-kept)?.sequence ?? 0;
    const dropped = this.#revisions.splice(
      0,
      this.#revisions.findIndex(({ sequence }) => sequence === firstKept),
    );
    this.#firstIndex += dropped.length;
    this.#oldest = Math.max(this.#oldest, (dropped.at(-1)?.sequence ?? -1) + 1);
  }
}

function countUpTo(sorted: string[], last: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] ?? '') <= last) low = middle + 1;
    else high = middle;
  }
  return low;
}
