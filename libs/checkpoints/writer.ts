import { setTimeout as sleep } from 'node:timers/promises';
import type { Bus } from '../eventlog/bus.js';
import { isOf, isWhole, type Owner } from '../eventlog/checkpoint-list.js';
import type { StoredCommit } from '../eventlog/commits.js';
import { hasRoomFor, listCheckpoints, writeCheckpoint } from '../eventlog/fleet-checkpoints.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { messageOf } from '../util/errors.js';
import { Bookmark, seriesOf } from './bookmark.js';

const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 600_000;

interface WriterPorts {
  bus: Bus;
  fleet: Fleet;
  owner: Owner;
  now(): number;
  /** What the process has folded besides the fleet, as it is at the time of the call. */
  saveOwn(): Iterable<Uint8Array>;
  /** In commits. */
  every?: number;
}

/** Keeps a checkpoint close behind the log. A failure costs nothing but a longer start, so it is only logged. */
export class CheckpointWriter {
  readonly #ports: WriterPorts;
  readonly #bookmark: Bookmark;
  #startedAt: number | undefined;
  #writing = false;
  #onWritten = () => {};

  constructor(ports: WriterPorts) {
    this.#ports = ports;
    this.#bookmark = new Bookmark(ports.fleet, ports.now, ports.every);
  }

  /** Takes every commit, those of the replay too. */
  saw(stored: StoredCommit): void {
    this.#bookmark.note(stored);
    if (!this.#writing && this.#isDue()) void this.#keepWriting();
  }

  /** Call it once the log has been replayed. */
  start(onWritten = () => {}): void {
    this.#startedAt = this.#ports.fleet.position;
    this.#onWritten = onWritten;
    void this.#keepWriting();
  }

  #isDue(): boolean {
    return this.#startedAt !== undefined && this.#bookmark.isDue && !this.#ports.fleet.losses.report;
  }

  async #keepWriting(): Promise<void> {
    const { log, closed } = this.#ports.bus;
    this.#writing = true;
    for (let pause = FIRST_RETRY_MS; this.#isDue() && !closed.aborted; ) {
      try {
        await this.#write();
      } catch (error) {
        // The API's first try may come before the controller has made the stream.
        log[pause > FIRST_RETRY_MS ? 'warn' : 'debug'](`cannot save a checkpoint: ${messageOf(error)}`);
        await sleep(pause, undefined, { ref: false });
        pause = Math.min(pause * 4, LAST_RETRY_MS);
      }
    }
    this.#writing = false;
  }

  async #write(): Promise<void> {
    const { bus, fleet, owner, saveOwn } = this.#ports;
    const bookmark = this.#bookmark;
    if (!(await hasRoomFor(bus, 0))) throw new Error('the disk is nearly full');
    // Another replica's will do, unless this one's start has already found it wanting.
    const ofOther = (await listCheckpoints(bus)).findLast(
      (each) => each.owner === owner && isWhole(each) && isOf(seriesOf(fleet))(each),
    );
    if (ofOther && ofOther.sequence > (this.#startedAt ?? 0) && ofOther.sequence <= fleet.position)
      bookmark.savedUpTo = Math.max(bookmark.savedUpTo, ofOther.sequence);
    if (!this.#isDue()) return;
    const [name, content] = bookmark.take(owner, saveOwn());
    await writeCheckpoint(bus, name, content);
    bookmark.savedUpTo = name.sequence;
    bus.log.debug(`saved a checkpoint at commit ${name.sequence}`);
    this.#onWritten();
  }
}
