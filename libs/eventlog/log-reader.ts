// Turns stored messages into commits, and proves each gap between them (P8).
import type { MsgHdrs } from '@nats-io/transport-node';
import type { SequenceRange } from '../gen/drover/v1/snapshot.js';
import { UserError } from '../util/errors.js';
import { decodeCommit, type StoredCommit } from './commits.js';
import { Format1Gaps } from './format-1-gaps.js';
import { standInForLosses } from './losses.js';
import { without } from './ranges.js';
import { type CompleteSnapshot, completeSnapshots, standInFor } from './snapshots.js';

export interface LogMessage {
  seq: number;
  data: Uint8Array;
  headers?: MsgHdrs | undefined;
  storedAt?: number;
}

/** The log in NATS, or in a backup. */
export interface LogSource {
  firstSequence(): Promise<number>;
  /** The commits on the subject of the snapshots' parts. */
  snapshotParts(): Promise<StoredCommit[]>;
  /** The next one that can be read. One server of a cluster may lack what its leader has. */
  messageAfter(sequence: number): Promise<LogMessage | undefined>;
}

/** The reader needs commits that are gone, and what it has folded so far is of no use. */
export class Overtaken extends UserError {}

/**
 * Hands over each commit in order. A compacted log begins with one stand-in for the commits that are
 * gone, which carries an `image`. Where damage has taken commits, a stand-in carries the `losses`.
 */
export class LogReader {
  readonly #source: LogSource;
  readonly #handle: (stored: StoredCommit) => void;
  readonly #format1 = new Format1Gaps();
  /** By the newest snapshot that has been read. */
  #dispensable: SequenceRange[] = [];
  #position = 0;

  constructor(source: LogSource, handle: (stored: StoredCommit) => void) {
    this.#source = source;
    this.#handle = handle;
  }

  get position(): number {
    return this.#position;
  }

  /** Before anything else, in place of the commits that the checkpoint includes. */
  resume(checkpoint: StoredCommit): void {
    this.#handOver(checkpoint);
  }

  /** In place of `take`, for a reader that only looks for gaps. */
  skip(): void {
    this.#position++;
  }

  /** The message directly follows the position. */
  take(message: LogMessage): void {
    const stored = decodeCommit(message.data, message.seq);
    if (message.storedAt !== undefined) stored.storedAt = message.storedAt;
    const betrayed = this.#format1.note(stored, message);
    if (betrayed) this.#handOver(standInForLosses([betrayed], this.#position));
    this.#handOver(stored);
  }

  /** Moves the position to `last` or beyond, over sequences that were not delivered. */
  async bridge(last: number): Promise<void> {
    while (this.#position < last) {
      if (this.#excuse({ first: this.#position + 1, last }).length === 0) return;
      const next = await this.#source.messageAfter(this.#position);
      if (next?.seq === this.#position + 1) this.take(next);
      else
        await this.#prove({ first: this.#position + 1, last: Math.min(last, (next?.seq ?? last + 1) - 1) });
    }
  }

  /** The snapshots are read after the gap was seen, so they include any that made it. */
  async #prove(gap: SequenceRange): Promise<void> {
    const firstSequence = await this.#source.firstSequence();
    const parts = await this.#source.snapshotParts();
    const newest = completeSnapshots(parts).at(-1);
    if (newest && this.#position === 0) return this.#beginWith(newest, parts);
    if (newest && newest.horizon.sequence > this.#position && firstSequence > gap.first) {
      throw new Overtaken(
        `the log was compacted up to commit ${newest.horizon.sequence} while this reader was at ${this.#position}; it must start again`,
      );
    }
    if (newest) this.#learn(newest, parts);
    const losses = this.#excuse(gap);
    if (losses.length > 0) this.#handOver(standInForLosses(losses, gap.last));
  }

  async #beginWith(snapshot: CompleteSnapshot, parts: StoredCommit[]): Promise<void> {
    const standIn = await standInFor(snapshot);
    this.#learn(snapshot, parts);
    this.#format1.beginWith(standIn);
    this.#handOver(standIn);
  }

  #learn(newest: CompleteSnapshot, parts: StoredCommit[]): void {
    this.#dispensable = newest.parts[0]?.dispensable ?? [];
    this.#format1.learn(newest, parts);
  }

  /** Gives what compaction does not explain. If that is nothing, the gap is passed. */
  #excuse(gap: SequenceRange): SequenceRange[] {
    const unexplained = this.#format1.excuses(gap) ? [] : without(gap, this.#dispensable);
    if (unexplained.length === 0) this.#position = gap.last;
    return unexplained;
  }

  #handOver(stored: StoredCommit): void {
    this.#handle(stored);
    this.#position = stored.sequence;
  }
}
