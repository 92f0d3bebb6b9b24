import { STEP_LASTS_MS } from '../../libs/timekeeping/timekeeper.js';
import { Process } from './scheduler.js';
import type { World } from './world.js';

/** With these a service ends itself, so as to be started again. */
const EXITS = ['Overtaken', 'ClockWasSet'];

/** Starts each service, and again whenever it dies. */
export class Supervisor {
  readonly #world: World;
  readonly #running = new Set<Process>();
  /** The starts that wait while Drover is stopped. */
  #held: (() => void)[] | undefined;

  constructor(world: World) {
    this.#world = world;
  }

  keepRunning(name: string, live: (process: Process) => Promise<void> | void): void {
    const world = this.#world;
    const startSoon = (ms: number) => world.scheduler.after(ms, start);
    const start = async () => {
      if (this.#held) return void this.#held.push(() => startSoon(world.random.between(0, 3000)));
      const process = new Process(world.scheduler, name);
      this.#running.add(process);
      process.onDeath(() => {
        this.#running.delete(process);
        startSoon(this.#held ? 0 : world.random.between(500, 20_000));
      });
      world.note(`${name} starts`);
      if (world.staleSince() - STEP_LASTS_MS < world.steppedAt) world.startedAheadAt = world.now;
      try {
        await live(process);
      } catch (error) {
        uncaught(world, process, error);
      }
    };
    startSoon(0);
  }

  /** Stops Drover, and gives a function that starts it again. */
  stop(): () => void {
    const held = [];
    this.#held = held;
    for (const process of [...this.#running]) process.kill();
    return () => {
      this.#held = undefined;
      for (const start of held) start();
    };
  }
}

export function uncaught(world: World, process: Process, error: Error): void {
  if (!EXITS.includes(error.constructor.name)) {
    world.violate(`${process.name} threw: ${error.stack}`);
    return;
  }
  world.count(`exit with ${error.constructor.name}`);
  world.note(`${process.name} stops: ${error.message}`);
  process.kill();
}
