import type { StoredCommit } from '../../libs/eventlog/commits.js';
import type { Log } from './log.js';
import type { Process } from './scheduler.js';
import type { World } from './world.js';

/** Hands the log to one controller: always in order, but sometimes late. */
export class Follower {
  readonly #world: World;
  readonly #log: Log;
  readonly #reader: Process;
  readonly #handle: (stored: StoredCommit) => void;
  #waiting: { sequence: number; resolve(): void }[] = [];
  #position = 0;
  #busy = true;

  constructor(world: World, log: Log, reader: Process, handle: (stored: StoredCommit) => void) {
    this.#world = world;
    this.#log = log;
    this.#reader = reader;
    this.#handle = handle;
    const listener = () => this.#fetch();
    log.listeners.add(listener);
    reader.onDeath(() => log.listeners.delete(listener));
  }

  async replay(): Promise<void> {
    for await (const stored of this.#log.replay()) this.#take(stored);
    this.#busy = false;
  }

  reached(sequence: number): Promise<void> {
    if (sequence <= this.#position) return Promise.resolve();
    return new Promise((resolve) => this.#waiting.push({ sequence, resolve }));
  }

  async catchUp(): Promise<void> {
    await this.#reader.sleep(this.#world.latency());
    await this.reached(this.#log.last);
  }

  #fetch(): void {
    if (this.#busy) return;
    this.#busy = true;
    const world = this.#world;
    const late = world.strikes('late commit delivery', this.#reader.name);
    this.#reader.after(late ? world.random.between(100, 40_000) : world.latency(), () => {
      this.#busy = false;
      if (
        this.#log.first > this.#position + 1 &&
        this.#log.snapshots().at(-1).horizon.sequence > this.#position
      ) {
        world.count('overtaken by compaction');
        world.note(`${this.#reader.name} was overtaken by compaction, and stops`);
        return this.#reader.kill();
      }
      for (const stored of this.#log.after(this.#position)) this.#take(stored);
    });
  }

  #take(stored: StoredCommit): void {
    this.#handle(stored);
    this.#position = stored.sequence;
    const waiting = this.#waiting;
    this.#waiting = waiting.filter(({ sequence }) => sequence > this.#position);
    for (const { sequence, resolve } of waiting) if (sequence <= this.#position) resolve();
  }
}
