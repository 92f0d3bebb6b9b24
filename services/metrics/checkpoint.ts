import { hash } from 'node:crypto';
import { type Bus, persist } from '../../libs/eventlog/bus.js';
import { CheckpointStore } from '../../libs/eventlog/checkpoint-store.js';
import { CALLS, LOG, streamInfo } from '../../libs/eventlog/streams.js';
import type { LogStarted } from '../../libs/gen/drover/v1/log.js';
import { emptyTally, type Tally } from './tally.js';

const LEAST_REST_MS = 5000;
const BYTES_PER_MS = 400;

interface Saved extends Tally {
  /** The log whose commits were counted. */
  log?: LogStarted;
}

/** After a restore, the same sequences stand for other messages. */
export function belongsTo({ log: counted }: Saved, log: LogStarted | undefined): boolean {
  return !counted || (counted.logId === log?.logId && counted.epoch === log.epoch);
}

/**
 * Keeps the counts together with the stream positions that they include. A restart goes on from
 * there, so it neither loses nor repeats an event, even after CALLS has dropped its oldest ones.
 */
export class Checkpoint {
  readonly #bus: Bus;
  readonly #store: CheckpointStore;
  #savedDigest = '';
  #bytes = 0;
  #saving: Promise<unknown> = Promise.resolve();

  private constructor(bus: Bus, store: CheckpointStore) {
    this.#bus = bus;
    this.#store = store;
  }

  static async open(bus: Bus): Promise<Checkpoint> {
    return new Checkpoint(bus, await CheckpointStore.open(bus));
  }

  /** How long to wait before the next save. Each Machine with a failed call makes the checkpoint larger. */
  get restMs(): number {
    return Math.max(LEAST_REST_MS, this.#bytes / BYTES_PER_MS);
  }

  load(): Promise<Saved> {
    return persist(this.#bus, 'read the checkpoint', async () => {
      const bytes = await this.#store.read();
      const tally: Saved = { ...emptyTally(), ...(bytes && JSON.parse(Buffer.from(bytes).toString())) };
      // After a power cut, a stream can end before the checkpoint does.
      const endOf = async (stream: string) => (await streamInfo(this.#bus.manager, stream)).state.last_seq;
      return {
        ...tally,
        callsSequence: Math.min(tally.callsSequence, await endOf(CALLS)),
        logSequence: Math.min(tally.logSequence, await endOf(LOG)),
      };
    });
  }

  /** A failure costs nothing but a longer replay, so it is only logged. */
  async save(tally: Tally, log: LogStarted | undefined): Promise<void> {
    const write = async () => {
      const json = Buffer.from(JSON.stringify({ ...tally, log }));
      const digest = hash('sha256', json);
      this.#bytes = json.length;
      if (digest !== this.#savedDigest && (await this.#store.write(json))) this.#savedDigest = digest;
    };
    this.#saving = this.#saving
      .then(write)
      .catch((err: unknown) => this.#bus.log.warn({ err }, 'cannot save the checkpoint'));
    await this.#saving;
  }
}
