// Reads the log from NATS: once, or for as long as the process runs.
import type { LogEnd } from '../gen/drover/v1/oversight_log.js';
import { type Bus, persist } from './bus.js';
import { readCommits, type StoredCommit } from './commits.js';
import type { Delivery } from './cursor.js';
import { Follower, type Reader } from './follow.js';
import { lostEnd, readLogEnd } from './log-end.js';
import { LogReader, type LogSource } from './log-reader.js';
import { Losses, LostSinceRead, lossesRecordedBy, standInForLosses } from './losses.js';
import { messageAfter, scan } from './scan.js';
import { SNAPSHOT_DATA } from './snapshots.js';
import { LOG, streamInfo } from './streams.js';

type Handle = (stored: StoredCommit) => void;

function logSource(bus: Bus): LogSource {
  return {
    firstSequence: async () =>
      (await persist(bus, 'read the start of LOG', () => streamInfo(bus.manager, LOG))).state.first_seq,
    snapshotParts: () => persist(bus, 'read the snapshot', () => readCommits(bus, SNAPSHOT_DATA)),
    messageAfter: async (sequence) =>
      (await persist(bus, 'read past a gap in LOG', () => messageAfter(bus, LOG, sequence))) ?? undefined,
  };
}

/** Reads what the log holds now, as `followLog` would hand it over. Leaving the loop ends the read. */
export async function* replayLog(bus: Bus): AsyncGenerator<StoredCommit> {
  const read: StoredCommit[] = [];
  const reader = new LogReader(logSource(bus), (stored) => read.push(stored));
  const { last_seq } = (await streamInfo(bus.manager, LOG)).state;
  for await (const message of scan(bus, LOG)) {
    if (message.seq > reader.position + 1) await reader.bridge(message.seq - 1);
    if (message.seq > reader.position) reader.take(message);
    yield* read.splice(0);
  }
  await reader.bridge(last_seq);
  yield* read;
}

/** See LogReader for what `handle` gets. `onLostEnd` runs before the process ends for that reason. */
export function followLog(bus: Bus, handle: Handle, onLostEnd?: (end: LogEnd) => Promise<void>): Follower {
  return new Follower(bus, LOG, new LiveReader(bus, handle, onLostEnd));
}

/** Also watches the log's end, and what other readers record as lost. */
class LiveReader implements Reader {
  readonly #bus: Bus;
  readonly #handle: Handle;
  readonly #onLostEnd: ((end: LogEnd) => Promise<void>) | undefined;
  readonly #log: LogReader;
  readonly #losses = new Losses();
  #endAtStart: number | undefined;
  #lastRead: LogEnd = { sequence: 0, commitId: '' };

  constructor(bus: Bus, handle: Handle, onLostEnd?: (end: LogEnd) => Promise<void>) {
    this.#bus = bus;
    this.#handle = handle;
    this.#onLostEnd = onLostEnd;
    this.#log = new LogReader(logSource(bus), (stored) => this.#handOver(stored));
  }

  get position(): number {
    return this.#log.position;
  }

  async verify(): Promise<void> {
    if (this.#endAtStart === undefined) return this.#begin();
    for (const end of [this.#lastRead, { sequence: this.position, commitId: '' }]) {
      const loss = await lostEnd(this.#bus, end);
      if (!loss) continue;
      await this.#onLostEnd?.(end);
      throw new LostSinceRead([loss]);
    }
  }

  bridge(last: number): Promise<void> {
    return this.#log.bridge(last);
  }

  take(message: Delivery): void {
    this.#log.take(message);
  }

  async #begin(): Promise<void> {
    const noted = await readLogEnd(this.#bus);
    const loss = noted && (await lostEnd(this.#bus, noted));
    this.#endAtStart = (await streamInfo(this.#bus.manager, LOG)).state.last_seq;
    if (loss) this.#handOver(standInForLosses([loss], 0));
  }

  #handOver(stored: StoredCommit): void {
    const { commit, sequence } = stored;
    this.#losses.note(stored);
    if (commit.id) this.#lastRead = { sequence, commitId: commit.id };
    if (sequence > (this.#endAtStart ?? 0)) this.#losses.requireFound(lossesRecordedBy(commit));
    this.#handle(stored);
  }
}
