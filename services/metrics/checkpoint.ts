import { type Bus, persist } from '../../libs/eventlog/bus.js';
import { CheckpointStore } from '../../libs/eventlog/checkpoint-store.js';
import { CALLS, LOG, streamInfo } from '../../libs/eventlog/streams.js';
import type { LogStarted } from '../../libs/gen/drover/v1/log.js';
import { emptyTally, type Tally } from './tally.js';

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
  #saved = '';
  #saving: Promise<unknown> = Promise.resolve();

  private constructor(bus: Bus, store: CheckpointStore) {
    this.#bus = bus;
    this.#store = store;
  }

  static async open(bus: Bus): Promise<Checkpoint> {
    return new Checkpoint(bus, await CheckpointStore.open(bus));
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
      const json = JSON.stringify({ ...tally, log });
      if (json === this.#saved) return;
      if (await this.#store.write(Buffer.from(json))) this.#saved = json;
    };
    this.#saving = this.#saving
      .then(write)
      .catch((err: unknown) => this.#bus.log.warn({ err }, 'cannot save the checkpoint'));
    await this.#saving;
  }
}
