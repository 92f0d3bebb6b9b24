// Snapshots of format 1 do not list the older ones that they replace, so those gaps are proved by counting.
import type { SequenceRange } from '../gen/drover/v1/snapshot.js';
import type { StoredCommit } from './commits.js';
import type { LogMessage } from './log-reader.js';
import { contains, sizeOf } from './ranges.js';
import { type CompleteSnapshot, SNAPSHOT, SNAPSHOT_HORIZON, snapshotIn } from './snapshots.js';
import { keyOf } from './subjects.js';

/** NATS stores it with the message. */
const PREDECESSOR = 'Nats-Expected-Last-Subject-Sequence';

/**
 * Each commit that set a horizon was followed by one snapshot, and a purge took all parts before the
 * oldest that is left. So each such commit explains as many missing sequences as a snapshot has parts.
 */
export class Format1Gaps {
  readonly #excused: SequenceRange[] = [];
  /** The oldest part that is left. Unset once a snapshot lists what it replaces. */
  #survivor: { sequence: number; time: number; parts: number } | undefined;
  /** The last commit that set a horizon, and how many sequences it has explained. */
  #horizon: { time?: number; explained: number } | undefined;

  learn(newest: CompleteSnapshot, [oldest]: StoredCommit[]): void {
    const parts = (oldest && snapshotIn(oldest.commit)?.part?.count) ?? 0;
    const applies = oldest && newest.formatVersion < 2;
    this.#survivor = applies ? { sequence: oldest.sequence, time: oldest.commit.time, parts } : undefined;
  }

  /** The last commit that was compacted may itself have set a horizon, as it does in a quiet log. */
  beginWith({ image, sequence }: StoredCommit): void {
    const entry = JSON.stringify([keyOf(SNAPSHOT_HORIZON), sequence]);
    if (this.#survivor && image && Buffer.from(image.data).includes(entry)) this.#horizon = { explained: 0 };
  }

  excuses(gap: SequenceRange): boolean {
    const [survivor, horizon] = [this.#survivor, this.#horizon];
    // A snapshot's commits all have the same time.
    if (!survivor || !horizon || gap.last >= survivor.sequence || horizon.time === survivor.time)
      return false;
    if (horizon.explained + sizeOf(gap) > survivor.parts) return false;
    horizon.explained += sizeOf(gap);
    this.#excused.push(gap);
    return true;
  }

  /** Gives a sequence that was excused in error, if the commit shows that it was on an object's subject. */
  note({ commit }: StoredCommit, message: LogMessage): SequenceRange | undefined {
    if (commit.object?.kind === SNAPSHOT) {
      if (!snapshotIn(commit)?.part) this.#horizon = { time: commit.time, explained: 0 };
      return undefined;
    }
    if (this.#excused.length === 0 || commit.formatVersion >= 2) return undefined;
    const sequence = Number(message.headers?.get(PREDECESSOR));
    const predecessor = { first: sequence, last: sequence };
    return this.#excused.some((gap) => contains(gap, predecessor)) ? predecessor : undefined;
  }
}
