import type { StoredCommit } from '../../../libs/eventlog/commits.js';
import { wasWritten } from '../../../libs/model/common/managers.js';
import { resourceOf } from '../../../libs/model/fleet/evolve.js';
import type { Change } from '../../../libs/model/fleet/fleet.js';
import { KINDS, type KindName } from '../../../libs/resources/kinds.js';
import type { Collection } from '../collection.js';
import { EventBook, type SavedEvents } from '../events/event-book.js';
import { KindView } from './kind-view.js';
import { TracedFleet, topicsOf } from './traced-fleet.js';

/** A start makes the changes of this many commits again, so that watches can resume. */
export const REPLAYED_COMMITS = 1000;

/** A large set's view goes over all its Machines, so a larger fleet waits longer for it. */
const refreshDelayMs = (machines: number) => Math.max(100, machines * 0.04);

export const AGE_EVERY_MS = 15_000;
/** As long as kube-apiserver's watch cache keeps every change. */
const FRESH_MS = 75_000;

export interface SavedProjection extends SavedEvents {
  writtenAt: [string, number][];
}

/** All that the API serves, folded from the log. */
export class Projection {
  readonly fleet = new TracedFleet();
  readonly events = new EventBook(this.fleet);
  readonly #views: Record<KindName, KindView>;
  readonly #writtenAt = new Map<string, number>();
  readonly #trackAfter: number;
  #tracking = false;
  #position = 0;
  #timer: NodeJS.Timeout | undefined;

  /** `logEnd` is the log's last sequence at the start. */
  constructor(logEnd: number, capacity?: number) {
    this.#trackAfter = logEnd - REPLAYED_COMMITS;
    const views = Object.values(KINDS).map(({ kind }) => [kind, new KindView(kind, this.fleet, capacity)]);
    this.#views = Object.fromEntries(views);
  }

  apply(stored: StoredCommit): void {
    // A snapshot has no events, and fills the fleet without telling of each object.
    const isChange = stored.commit.events.length > 0;
    if (isChange && stored.sequence > this.#trackAfter) this.#track();
    const change = this.fleet.apply(stored);
    this.#position = stored.sequence;
    this.#noteWrite(change);
    this.events.record(change);
    if (!this.#tracking) return;

    const topics = topicsOf(change);
    for (const view of Object.values(this.#views)) {
      if (view.noteCommit(change.object, topics, change.sequence)) continue;
      this.#timer ??= setTimeout(() => this.settle(), refreshDelayMs(this.fleet.count('Machine'))).unref();
    }
  }

  /** What a checkpoint needs besides the fleet. */
  save(): Record<keyof SavedProjection, unknown[]> {
    return { ...this.events.save(), writtenAt: [...this.#writtenAt] };
  }

  /** Call it once the checkpoint has been applied. */
  load(saved: SavedProjection): void {
    this.events.load(saved);
    for (const [uid, sequence] of saved.writtenAt) this.#writtenAt.set(uid, sequence);
  }

  /** Brings every collection up to the last commit, and gives its sequence. Call it before each read. */
  settle(): number {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#position > 0) this.#track();
    for (const view of Object.values(this.#views)) view.refresh();
    return this.#position;
  }

  /** Lets go of what a burst of changes has left. Call it every `AGE_EVERY_MS`. */
  age(): void {
    for (const { collection } of [...Object.values(this.#views), this.events])
      collection.age(FRESH_MS / AGE_EVERY_MS);
  }

  collection(kind: KindName): Collection {
    return this.#views[kind].collection;
  }

  /** The last commit that changed what users write of the object, unless that was before the horizon. */
  writtenAt(uid: string): number | undefined {
    return this.#writtenAt.get(uid);
  }

  #track(): void {
    if (this.#tracking) return;
    this.#tracking = true;
    const oldest = this.#position && this.#position + 1;
    for (const view of Object.values(this.#views)) view.load(oldest);
    this.events.collection.forgetHistory(oldest);
  }

  #noteWrite({ object, before, after, sequence }: Change): void {
    const resource = resourceOf(after);
    if (!resource) this.#writtenAt.delete(object.uid);
    else if (wasWritten(resourceOf(before), resource)) this.#writtenAt.set(object.uid, sequence);
  }
}
