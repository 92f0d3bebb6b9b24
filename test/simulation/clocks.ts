import type { World } from './world.js';

export const NATS = 'NATS';

const HOUR_MS = 3_600_000;
const EVERY_MS = 10_000;

/** The time of day on each host. The cloud's and the cluster's is right, and no monotonic clock jumps. */
export class Clocks {
  readonly #world: World;
  readonly #offsets = new Map<string, number>();

  constructor(world: World) {
    this.#world = world;
    if (world.features.clocks) void this.#keepJumping();
  }

  timeOn(host: string): number {
    const { features, random, now } = this.#world;
    const errors = host === NATS ? [0, 3000, -20_000] : [0, 4000, -90_000, 2 * HOUR_MS];
    if (!this.#offsets.has(host)) this.#offsets.set(host, features.clocks ? random.pick(errors) : 0);
    return now + this.#offsets.get(host);
  }

  async #keepJumping(): Promise<void> {
    const world = this.#world;
    const move = (host: string, ms: number) => {
      world.note(`the clock of ${host} jumps by ${ms / 1000} s`);
      this.#offsets.set(host, this.#offsets.get(host) + ms);
      if (host === NATS && ms > 0) world.steppedAt = world.now;
    };
    while (world.faulty) {
      await world.scheduler.sleep(EVERY_MS);
      const hosts = [...this.#offsets.keys()];
      // Under `drover up` they all share one.
      const jumping = world.random.pick([hosts, [NATS], [world.random.pick(hosts)]]);
      if (!world.strikes('clock jump', `${jumping}`)) continue;
      const ms = world.random.pick([20_000, 600_000, 2 * HOUR_MS]) * world.random.pick([1, -1]);
      for (const host of jumping) move(host, ms);
      const setRight = () => {
        for (const host of jumping) move(host, -ms);
      };
      world.straggle(setRight, world.random.pick([15_000, world.random.between(1000, 180_000)]));
    }
  }
}
