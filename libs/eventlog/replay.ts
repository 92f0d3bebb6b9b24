// Reads the log from NATS: once, or for as long as the process runs.
import type { LogEnd, Loss } from '../gen/drover/v1/oversight_log.js';
import { messageOf, UserError } from '../util/errors.js';
import { type Bus, persist } from './bus.js';
import { readCommits, type StoredCommit } from './commits.js';
import type { Delivery } from './cursor.js';
import { Follower, type Reader } from './follow.js';
import { lostEnd, readLogEnd } from './log-end.js';
import { LogReader, type LogSource } from './log-reader.js';
import { Losses, LostSinceRead, lossesRecordedBy, standInForLosses } from './losses.js';
import { messageAfter, scan } from './scan.js';
import { SNAPSHOT_DATA } from './snapshots.js';
import { FLEET_CHECKPOINTS, LOG, streamInfo } from './streams.js';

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
export async function* replayLog(bus: Bus, checkpoint?: StoredCommit): AsyncGenerator<StoredCommit> {
  const read: StoredCommit[] = [];
  const reader = new LogReader(logSource(bus), (stored) => read.push(stored));
  if (checkpoint) reader.resume(checkpoint);
  yield* read.splice(0);
  const { last_seq } = (await streamInfo(bus.manager, LOG)).state;
  for await (const message of scan(bus, LOG, { after: reader.position })) {
    if (message.seq > reader.position + 1) await reader.bridge(message.seq - 1);
    if (message.seq > reader.position) reader.take(message);
    for (const stored of read.splice(0)) yield stored;
  }
  await reader.bridge(last_seq);
  yield* read;
}

/** Several times as fast as `replayLog`, since it decodes nothing. So it cannot prove the gaps of format 1. */
export async function suspectedLosses(bus: Bus): Promise<Loss[]> {
  const found: Loss[] = [];
  const reader = new LogReader(logSource(bus), ({ losses = [] }) => found.push(...losses));
  const { last_seq } = (await streamInfo(bus.manager, LOG)).state;
  for await (const { seq } of scan(bus, LOG, { headersOnly: true })) {
    if (seq > reader.position + 1) await reader.bridge(seq - 1);
    if (seq > reader.position) reader.skip();
  }
  await reader.bridge(last_seq);
  return found;
}

interface Hooks {
  /** Gives the stand-in to begin with, if there is one. */
  findCheckpoint?(): Promise<StoredCommit | undefined>;
  /** Runs before the process ends for that reason. */
  onLostEnd?(end: LogEnd): Promise<void>;
}

/** See LogReader for what `handle` gets. */
export function followLog(bus: Bus, handle: Handle, hooks: Hooks = {}): Follower {
  return new Follower(bus, LOG, new LiveReader(bus, handle, hooks));
}

/** Also watches the log's end, and what other readers record as lost. */
class LiveReader implements Reader {
  readonly #bus: Bus;
  readonly #handle: Handle;
  readonly #hooks: Hooks;
  readonly #log: LogReader;
  readonly #losses = new Losses();
  #endAtStart: number | undefined;
  #lastRead: LogEnd = { sequence: 0, commitId: '' };

  constructor(bus: Bus, handle: Handle, hooks: Hooks) {
    this.#bus = bus;
    this.#handle = handle;
    this.#hooks = hooks;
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
      await this.#hooks.onLostEnd?.(end);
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
    if (loss) return this.#handOver(standInForLosses([loss], 0));
    // After the end was read, so that damage is either known to the search or checked as it is handed over.
    const checkpoint = await this.#hooks.findCheckpoint?.();
    try {
      if (checkpoint) this.#log.resume(checkpoint);
    } catch (error) {
      // Another try would go on with a fleet that is half filled.
      throw new UserError(`cannot start from a checkpoint: ${messageOf(error)}. Purge ${FLEET_CHECKPOINTS}`);
    }
  }

  #handOver(stored: StoredCommit): void {
    const { commit, sequence } = stored;
    this.#losses.note(stored);
    const commitId = stored.checkpoint?.commitId ?? commit.id;
    if (commitId) this.#lastRead = { sequence, commitId };
    if (sequence > (this.#endAtStart ?? 0)) this.#losses.requireFound(lossesRecordedBy(commit));
    this.#handle(stored);
  }
}
