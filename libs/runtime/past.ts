import { ServerError, Status } from 'nice-grpc';
import pLimit from 'p-limit';
import type { StoredCommit } from '../eventlog/commits.js';
import { Overtaken } from '../eventlog/log-reader.js';
import { type Change, Fleet } from '../model/fleet/fleet.js';

/** Between the sender's clock and the controller's. */
export const CLOCK_TOLERANCE_MS = 5000;
/** In commits. A fold from a checkpoint is shorter, and is not kept long enough to be worth packing. */
const SHELVE_EVERY = 50_000;
/** One `get` can ask for many kinds and names. */
const REUSE_MS = 5000;

/**
 * Folds the log up to its first commit after `until`, but always the snapshot that it begins with.
 * `time` is that of the latest commit in the result, and `next` that of the first one left out.
 */
export async function foldUntil(
  commits: AsyncIterable<StoredCommit>,
  until: number,
  now = Number.POSITIVE_INFINITY,
  applied?: (change: Change) => void,
): Promise<{ fleet: Fleet; time: number; next?: number }> {
  const fleet = new Fleet(SHELVE_EVERY);
  let time = 0;
  for await (const [stored, at] of dated(commits, now)) {
    if (at > until && !stored.image) return { fleet, time, next: at };
    const change = fleet.apply(stored);
    applied?.(change);
    // Only a snapshot can still lie in the future.
    time = time > now ? at : Math.max(time, at);
  }
  return { fleet, time };
}

/**
 * One commit from a clock that ran far ahead would hold up every later one. So none counts as later
 * than the server stored it, and one that is still in the future takes the time of the next.
 */
async function* dated(
  commits: AsyncIterable<StoredCommit>,
  now: number,
): AsyncGenerator<[StoredCommit, number]> {
  const undated: StoredCommit[] = [];
  for await (const stored of commits) {
    const at = Math.min(stored.commit.time, stored.storedAt ?? stored.commit.time);
    undated.push(stored);
    if (at <= now || stored.image) for (const each of undated.splice(0)) yield [each, at];
  }
  for (const each of undated) yield [each, now];
}

/** The fleet as it was. One replay runs at a time, in batches, beside the controller's own work. */
export class Past {
  readonly #present: Fleet;
  readonly #replay: (until: number) => AsyncIterable<StoredCommit>;
  readonly #now: () => number;
  readonly #oneAtATime = pLimit(1);
  #last: { at: number; fleet: Fleet; expiry: NodeJS.Timeout } | undefined;

  /** `replay` may begin with a checkpoint that includes no commit after `until`. */
  constructor(present: Fleet, replay: (until: number) => AsyncIterable<StoredCommit>, now: () => number) {
    this.#present = present;
    this.#replay = replay;
    this.#now = now;
  }

  /** `signal` ends the replay of a caller who has left, which would hold up all who still wait. */
  async at(time: number, signal?: AbortSignal): Promise<Fleet> {
    if (time > this.#now() + CLOCK_TOLERANCE_MS) throw refusal(`${iso(time)} is in the future`);
    if (time < this.#present.horizon.time) throw tooEarly(time, this.#present.horizon.time);
    return this.#oneAtATime(async () => {
      if (this.#last?.at === time) return this.#last.fleet;
      signal?.throwIfAborted();
      // So that only one past fleet is in memory.
      clearTimeout(this.#last?.expiry);
      this.#last = undefined;
      const fleet = await this.#fold(time, signal);
      const expiry = setTimeout(() => {
        this.#last = undefined;
      }, REUSE_MS).unref();
      this.#last = { at: time, fleet, expiry };
      return fleet;
    });
  }

  async #fold(time: number, signal: AbortSignal | undefined): Promise<Fleet> {
    try {
      const { fleet, next = 0 } = await foldUntil(
        this.#replay(time),
        time,
        this.#now() + CLOCK_TOLERANCE_MS,
        () => signal?.throwIfAborted(),
      );
      const begins = fleet.position === 0 ? next : fleet.horizon.time;
      if (time < begins) throw tooEarly(time, begins);
      return fleet;
    } catch (error) {
      if (error instanceof Overtaken) return this.#fold(time, signal);
      throw error;
    }
  }
}

const iso = (time: number) => new Date(time).toJSON() ?? `the time ${time}`;

const refusal = (message: string) => new ServerError(Status.FAILED_PRECONDITION, message);

const tooEarly = (time: number, begins: number) =>
  refusal(`${iso(time)} is before the retained history, which begins at ${iso(begins)}`);
