// The controller's part: it removes the checkpoints that are of no use, and adds those that the past lacks.
import type { Bus } from '../eventlog/bus.js';
import { type Extent, holes, obsolete } from '../eventlog/checkpoint-list.js';
import {
  hasRoomFor,
  listCheckpoints,
  purgeCheckpoints,
  writeCheckpoint,
} from '../eventlog/fleet-checkpoints.js';
import { Fleet } from '../model/fleet/fleet.js';
import { Bookmark, seriesOf } from './bookmark.js';
import { replayPast } from './read.js';

interface UpkeepPorts {
  bus: Bus;
  /** The live one. */
  fleet: Fleet;
  catchUp(): Promise<void>;
  now(): number;
  every?: number;
}

/** Each step finds its work in the list, so a crash needs no recovery and a second controller no lock. */
export class CheckpointUpkeep {
  readonly #ports: UpkeepPorts;
  /** By their ends. Some cannot be filled, as among commits of format 1. */
  readonly #filled = new Set<number>();

  constructor(ports: UpkeepPorts) {
    this.#ports = ports;
  }

  async prune(): Promise<void> {
    const { bus, now } = this.#ports;
    const [all, log] = await this.#look();
    if (all.length === 0) return;
    if (!(await hasRoomFor(bus, 0))) {
      bus.log.warn('removing the checkpoints, since the disk is nearly full');
      return purgeCheckpoints(bus);
    }
    for (const subject of obsolete(all, log, now())) await purgeCheckpoints(bus, subject);
  }

  async fillHistory(): Promise<void> {
    for (const { after, before } of holes(...(await this.#look()))) {
      if (this.#filled.has(before) || this.#ports.fleet.losses.report) continue;
      await this.#fill(after, before);
      this.#filled.add(before);
    }
  }

  async #fill(after: number, before: number): Promise<void> {
    const { bus, fleet, now, every } = this.#ports;
    const series = seriesOf(fleet);
    const past = new Fleet();
    const bookmark = new Bookmark(past, now, every);
    bookmark.savedUpTo = after;
    for await (const stored of replayPast(bus, fleet, ({ sequence }) => sequence <= after)) {
      past.apply(stored);
      bookmark.note(stored);
      if (before - past.position < bookmark.interval / 2) return;
      if (!bookmark.isDue) continue;
      const [name, content] = bookmark.take('machine-controller');
      // It is the past as today's log tells it, whatever the epoch was then.
      await writeCheckpoint(bus, { ...name, ...series }, content);
      bookmark.savedUpTo = name.sequence;
    }
  }

  async #look() {
    const { bus, fleet, catchUp, every } = this.#ports;
    const all = await listCheckpoints(bus);
    if (all.length > 0) await catchUp();
    const log: Extent = { ...seriesOf(fleet), horizon: fleet.horizon.sequence, end: fleet.position, every };
    return [all, log] as const;
  }
}
