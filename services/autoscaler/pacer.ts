// When the next decision is made.
import type { Clock } from '../../libs/util/clock.js';

/** Lets the commits of one change arrive together. */
const SOON_MS = 20;
/** A steady stream of pods puts a decision off by at most this many settling windows. */
const MAX_WINDOWS = 3;

/** Runs one pass at a time, and rests after each for as long as it kept the CPU busy. */
export class Pacer {
  readonly #pass: () => Promise<void>;
  readonly #settleMs: number;
  readonly #clock: Pick<Clock, 'now'>;
  readonly #stop: AbortSignal;
  #dueAt = Number.POSITIVE_INFINITY;
  #restUntil = 0;
  #gathering: { until: number; limit: number } | undefined;
  #running = false;
  #timer: NodeJS.Timeout | undefined;

  /** `pass` must not throw. */
  constructor(pass: () => Promise<void>, settleMs: number, clock: Pick<Clock, 'now'>, stop: AbortSignal) {
    this.#pass = pass;
    this.#settleMs = settleMs;
    this.#clock = clock;
    this.#stop = stop;
  }

  soon(): void {
    this.at(this.#clock.now() + SOON_MS);
  }

  at(time: number): void {
    if (time >= this.#dueAt) return;
    this.#dueAt = time;
    this.#arm();
  }

  /** A pod has turned unschedulable, and others may be about to. */
  afterSettling(): void {
    const now = this.#clock.now();
    const limit = this.#gathering?.limit ?? now + this.#settleMs * MAX_WINDOWS;
    this.#gathering = { until: Math.min(now + this.#settleMs, limit), limit };
    this.at(now);
  }

  #arm(): void {
    clearTimeout(this.#timer);
    if (this.#running || this.#stop.aborted || this.#dueAt === Number.POSITIVE_INFINITY) return;
    const wait = Math.max(this.#dueAt, this.#restUntil, this.#gathering?.until ?? 0) - this.#clock.now();
    if (wait > 0) this.#timer = setTimeout(() => this.#arm(), wait);
    else void this.#run();
  }

  async #run(): Promise<void> {
    this.#running = true;
    this.#dueAt = Number.POSITIVE_INFINITY;
    this.#gathering = undefined;
    const before = process.cpuUsage();
    await this.#pass();
    const { user, system } = process.cpuUsage(before);
    this.#restUntil = this.#clock.now() + (user + system) / 1000;
    this.#running = false;
    this.#arm();
  }
}
