import type { StoredCommit } from '../../libs/eventlog/commits.js';
import { LogReader } from '../../libs/eventlog/log-reader.js';
import type { Log } from './log.js';
import type { Process } from './scheduler.js';
import { uncaught } from './supervisor.js';
import type { World } from './world.js';

/** Hands the log to one service through the real reader: always in order, but sometimes late. */
export class Follower {
  readonly #world: World;
  readonly #log: Log;
  readonly #process: Process;
  readonly #reader: LogReader;
  #waiting: { sequence: number; resolve(): void }[] = [];
  #fetching = false;

  constructor(world: World, log: Log, process: Process, handle: (stored: StoredCommit) => void) {
    this.#world = world;
    this.#log = log;
    this.#process = process;
    this.#reader = new LogReader(log.source, (stored) => process.alive && handle(stored));
    const listener = () => this.#fetch();
    log.listeners.add(listener);
    process.onDeath(() => log.listeners.delete(listener));
    this.#fetch();
  }

  reached(sequence: number): Promise<void> {
    if (sequence <= this.#reader.position) return Promise.resolve();
    return new Promise((resolve) => this.#waiting.push({ sequence, resolve }));
  }

  async catchUp(): Promise<void> {
    await this.#process.sleep(this.#world.latency());
    await this.reached(this.#log.last);
  }

  #fetch(): void {
    if (this.#fetching) return;
    this.#fetching = true;
    const world = this.#world;
    const late = world.strikes('late commit delivery', this.#process.name);
    this.#process.after(late ? world.delays(world.random.between(100, 40_000)) : world.latency(), () => {
      this.#fetching = false;
      this.#log.feed(this.#reader).then(
        () => this.#announce(),
        (error) => uncaught(world, this.#process, error),
      );
    });
  }

  #announce(): void {
    const [waiting, { position }] = [this.#waiting, this.#reader];
    this.#waiting = waiting.filter(({ sequence }) => sequence > position);
    for (const { sequence, resolve } of waiting) if (sequence <= position && this.#process.alive) resolve();
  }
}
