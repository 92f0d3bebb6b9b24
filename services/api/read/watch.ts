import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { StatusError } from '../../../libs/kube/status.js';
import { chunks } from '../../../libs/util/collections.js';
import { type Collection, type Revision, type Row, withVersion } from '../collection.js';
import type { Call } from '../http/exchange.js';
import { statusOf } from '../http/status.js';
import { countIn, isOn } from '../http/target.js';
import type { Projection } from '../projection/projection.js';
import {
  completeVersionOf,
  expired,
  render,
  resumeIndex,
  sequenceOf,
  versionOf,
} from '../projection/versions.js';
import { type Format, formatOf } from './formats.js';
import { collectionOf } from './queries.js';
import { filterOf } from './selectors.js';

export const WATCH_LIMITS = {
  watchers: 1000,
  /** A watcher that takes nothing for this long is cut off. */
  stallMs: 30_000,
  bookmarkMs: 15_000,
  lifeMs: 3_600_000,
};

export type WatchLimits = typeof WATCH_LIMITS;

/** The most that is held for one watcher. */
const BATCH = 100;

type WatchEvent = { type: string; object: object };

/** One watch: a place in a collection's revisions, which moves on as fast as the client reads. */
export class Watch {
  readonly #collection: Collection;
  readonly #format: Format;
  readonly #wanted: (row: Row) => boolean;
  readonly #lifeMs: number;
  #index = 0;
  #over = false;
  #bookmarkDue = false;
  #wake = () => {};

  /** Throws if the request is at fault. */
  constructor(
    private readonly projection: Projection,
    private readonly call: Call,
    private readonly limits: WatchLimits,
  ) {
    this.#collection = collectionOf(projection, call);
    this.#format = formatOf(call);
    this.#wanted = filterOf(call);
    this.#lifeMs = Math.min(countIn(call.query, 'timeoutSeconds') * 1000 || limits.lifeMs, limits.lifeMs);
    sequenceOf(projection, call.query.get('resourceVersion') || '0');
  }

  end(): void {
    this.#over = true;
    this.#wake();
  }

  /** Resolves to whether the client kept up. */
  async stream(response: ServerResponse): Promise<boolean> {
    if (response.socket?.destroyed ?? true) return true;
    response.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
    const closed = new AbortController();
    response.once('close', () => {
      closed.abort();
      this.end();
    });
    const unsubscribe = this.#collection.onChange(() => this.#wake());
    const life = setTimeout(() => this.end(), this.#lifeMs);
    const bookmarks = setInterval(() => {
      this.#bookmarkDue = true;
      this.#wake();
    }, this.limits.bookmarkMs);

    let stalled = false;
    const cutOff = () => {
      stalled = true;
      response.destroy();
    };
    const send = async (events: WatchEvent[]) => {
      if (events.length === 0 || response.write(events.map((event) => `${JSON.stringify(event)}\n`).join('')))
        return;
      const stall = setTimeout(cutOff, this.limits.stallMs);
      await once(response, 'drain', { signal: closed.signal }).catch(() => 'the connection has ended');
      clearTimeout(stall);
    };
    try {
      for await (const events of this.#batches()) {
        await send(events);
        if (closed.signal.aborted) break;
      }
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
      await send([{ type: 'ERROR', object: statusOf(error) }]);
    } finally {
      unsubscribe();
      clearTimeout(life);
      clearInterval(bookmarks);
      response.end();
    }
    return !stalled;
  }

  async *#batches(): AsyncGenerator<WatchEvent[]> {
    const collection = this.#collection;
    const backlogEnd = yield* this.#begin();
    while (!this.#over) {
      if (this.#bookmarkDue) this.projection.settle();
      if (this.#index < collection.firstIndex) throw expired('the watch has fallen too far behind');
      const revisions = collection.revisionsFrom(this.#index, BATCH);
      if (revisions.length > 0) {
        const missed = backlogEnd - this.#index;
        this.#index += revisions.length;
        yield revisions.flatMap((revision, at) => this.#eventOf(revision, at < missed) ?? []);
      } else if (this.#bookmarkDue) {
        this.#bookmarkDue = false;
        yield this.#bookmark();
      } else {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    }
    yield this.#bookmark();
  }

  /** Gives the index up to which revisions were made before this watch. */
  async *#begin(): AsyncGenerator<WatchEvent[], number> {
    const { projection, call } = this;
    const position = projection.settle();
    const version = call.query.get('resourceVersion') || '0';
    const end = this.#collection.endIndex;
    const marked = call.query.has('sendInitialEvents');
    const initial = marked ? isOn(call.query, 'sendInitialEvents') : version === '0';
    if (initial && sequenceOf(projection, version) > position)
      throw expired(`resource version ${version} is not of this log`);
    this.#index = initial || version === '0' ? end : resumeIndex(projection, this.#collection, version);
    if (!initial) return end;

    const resourceVersion = completeVersionOf(projection, this.#collection, position);
    // Oldest first, so that a watch that is cut off here can resume from the last one.
    const rows = [...this.#collection.rowsAt(position)]
      .filter(this.#wanted)
      .sort((a, b) => a.sequence - b.sequence);
    for (const batch of chunks(rows, BATCH))
      yield batch.map((row) => ({ type: 'ADDED', object: this.#format.one(render(projection, row)) }));
    const annotations = { 'k8s.io/initial-events-end': 'true' };
    if (marked) yield [{ type: 'BOOKMARK', object: this.#format.bookmark({ resourceVersion, annotations }) }];
    return end;
  }

  #eventOf({ before, after, sequence }: Revision, missed: boolean): WatchEvent | undefined {
    if (before === after && !missed) return undefined;
    const [was, is] = [before, after].map((row) => (row && this.#wanted(row) ? row : undefined));
    const row = is ?? was;
    if (!row) return undefined;
    const object = this.#format.one(withVersion(row.object, versionOf(this.projection, sequence)));
    return { type: was ? (is ? 'MODIFIED' : 'DELETED') : 'ADDED', object };
  }

  #bookmark(): WatchEvent[] {
    const position = this.projection.settle();
    if (!isOn(this.call.query, 'allowWatchBookmarks') || this.#index < this.#collection.endIndex) return [];
    const resourceVersion = completeVersionOf(this.projection, this.#collection, position);
    return [{ type: 'BOOKMARK', object: this.#format.bookmark({ resourceVersion }) }];
  }
}
