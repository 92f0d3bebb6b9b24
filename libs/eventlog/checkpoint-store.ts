import { setTimeout as sleep } from 'node:timers/promises';
import { JetStreamApiCodes } from '@nats-io/jetstream';
import { type ObjectStore, Objm } from '@nats-io/obj';
import { type Bus, persist } from './bus.js';
import { hasApiCode, streamInfo, unlessMissing } from './streams.js';

const BUCKET = 'CHECKPOINTS';
export const CHECKPOINTS = `OBJ_${BUCKET}`;
const NAME = 'metrics';
/** The client waits for ever for chunks that another replica's write has just removed. */
const READ_LIMIT_MS = 10_000;

/** The metrics' saved counters: one object in NATS, which every replica reads and replaces. */
export class CheckpointStore {
  readonly #bus: Bus;
  readonly #store: ObjectStore;

  private constructor(bus: Bus, store: ObjectStore) {
    this.#bus = bus;
    this.#store = store;
  }

  static async open(bus: Bus): Promise<CheckpointStore> {
    const create = () => new Objm(bus.js).create(BUCKET, { replicas: bus.replicas });
    return new CheckpointStore(bus, await persist(bus, 'open the checkpoints', create));
  }

  /** For a reader that may not make it. */
  static async existing(bus: Bus): Promise<CheckpointStore | undefined> {
    const found = await streamInfo(bus.manager, CHECKPOINTS).catch(unlessMissing);
    return found && new CheckpointStore(bus, await new Objm(bus.js).open(BUCKET));
  }

  /** Gives null if there is none. A failure is worth another try. */
  async read(): Promise<Uint8Array | null> {
    const info = await this.#store.info(NAME);
    if (!info) return null;
    const subjects_filter = `$O.${BUCKET}.C.${info.nuid}`;
    const { state } = await streamInfo(this.#bus.manager, CHECKPOINTS, { subjects_filter });
    if ((state.subjects?.[subjects_filter] ?? 0) < info.chunks) {
      if ((await this.#revision()) !== info.revision) throw new Error('another replica has just replaced it');
      // The client removes the chunks of a write that times out, though it may have been stored.
      this.#bus.log.warn('the checkpoint is incomplete; counting what the streams hold instead');
      return null;
    }
    const bytes = await Promise.race([
      this.#store.getBlob(NAME),
      sleep(READ_LIMIT_MS, undefined, { ref: false }),
    ]);
    if (bytes === undefined) throw new Error('it did not arrive');
    return bytes;
  }

  /** Gives false if another replica wrote at the same time, whose checkpoint is as good. */
  async write(bytes: Uint8Array): Promise<boolean> {
    const previousRevision = await this.#revision();
    try {
      await this.#store.putBlob({ name: NAME }, bytes, { previousRevision });
    } catch (error) {
      if (hasApiCode(error, JetStreamApiCodes.StreamWrongLastSequence)) return false;
      throw error;
    }
    // Chunks that a crash left. No write that began so early can succeed now.
    if (previousRevision > 0)
      await this.#bus.manager.streams.purge(CHECKPOINTS, { seq: previousRevision + 1 });
    return true;
  }

  async #revision(): Promise<number> {
    return (await this.#store.info(NAME))?.revision ?? 0;
  }
}
