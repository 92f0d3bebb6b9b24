// NATS forgets commits that damage takes from the end of LOG, so the newest is also noted in another stream.
import { setTimeout as sleep } from 'node:timers/promises';
import { LogEnd, type Loss } from '../gen/drover/v1/oversight_log.js';
import { messageOf } from '../util/errors.js';
import type { Bus } from './bus.js';
import { CheckpointStore } from './checkpoint-store.js';
import { decodeCommit, type StoredCommit } from './commits.js';
import {
  ensureStreams,
  LOG,
  LOG_END,
  LOG_END_SUBJECT,
  refuseUnfinishedRestore,
  streamInfo,
  unlessMissing,
} from './streams.js';

/** The commits of a burst share one synced write. */
const PAUSE_MS = 25;
const RETRY_MS = 1000;

/** Undefined if nothing knows of any commit. */
export async function readLogEnd(bus: Bus): Promise<LogEnd | undefined> {
  const noted = await bus.manager.streams.getMessage(LOG_END, { last_by_subj: LOG_END_SUBJECT });
  if (noted) return LogEnd.decode(noted.data);
  // A log of format 1 has no such note, but the metrics have recorded how far they counted.
  const checkpoint = await (await CheckpointStore.existing(bus))?.read();
  if (!checkpoint) return undefined;
  const { logSequence }: { logSequence: number } = JSON.parse(Buffer.from(checkpoint).toString());
  return { sequence: logSequence, commitId: '' };
}

/** What the log has lost since it ended so. An unreadable commit that others follow leaves a gap, and is found as one. */
export async function lostEnd(bus: Bus, { sequence, commitId }: LogEnd): Promise<Loss | undefined> {
  // This read goes first: only now may NATS notice the damage, and then it shortens the stream, soon or late.
  const message = commitId
    ? await bus.manager.streams.getMessage(LOG, { seq: sequence }).catch(unlessMissing)
    : undefined;
  const lastSequence = (await streamInfo(bus.manager, LOG).catch(unlessMissing))?.state.last_seq ?? 0;
  if (lastSequence < sequence) return { first: lastSequence + 1, last: sequence, commitId };
  const isLost = message
    ? decodeCommit(message.data, sequence).commit.id !== commitId
    : commitId !== '' && lastSequence === sequence;
  return isLost ? { first: sequence, last: sequence, commitId } : undefined;
}

async function writeLogEnd({ js }: Bus, end: LogEnd): Promise<void> {
  await js.publish(LOG_END_SUBJECT, LogEnd.encode(end).finish());
}

/** Keeps the note close behind the log, without holding up any commit. */
export class LogEndWriter {
  readonly #bus: Bus;
  #unwritten: LogEnd | undefined;
  #started = false;
  #writing = false;

  constructor(bus: Bus) {
    this.#bus = bus;
  }

  /** Takes every commit, those of the replay too. */
  saw({ commit, sequence }: StoredCommit): void {
    if (commit.id) this.#unwritten = { sequence, commitId: commit.id };
    if (this.#started && !this.#writing) void this.#keepWriting();
  }

  /** The earlier note must stand until any loss that it shows has been recorded. */
  start(): void {
    this.#started = true;
    void this.#keepWriting();
  }

  /** For a process that alone knows of the log's end, since NATS came back with less or with nothing. */
  async testify(end: LogEnd): Promise<void> {
    const { manager, connection, replicas, log } = this.#bus;
    await refuseUnfinishedRestore(manager);
    const serverVersion = connection.info?.version ?? '';
    await ensureStreams(manager, { serverVersion, replicas, makesStreams: true, log });
    await writeLogEnd(this.#bus, end);
  }

  /** For a shutdown. */
  async flush(): Promise<void> {
    if (this.#started && this.#unwritten) await this.#write(this.#unwritten);
  }

  async #keepWriting(): Promise<void> {
    this.#writing = true;
    while (this.#unwritten && !this.#bus.closed.aborted)
      await sleep((await this.#write(this.#unwritten)) ? PAUSE_MS : RETRY_MS);
    this.#writing = false;
  }

  async #write(end: LogEnd): Promise<boolean> {
    try {
      await writeLogEnd(this.#bus, end);
      if (this.#unwritten === end) this.#unwritten = undefined;
      return true;
    } catch (error) {
      this.#bus.log.debug(`cannot note the end of the log: ${messageOf(error)}`);
      return false;
    }
  }
}
