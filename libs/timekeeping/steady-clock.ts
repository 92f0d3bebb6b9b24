import { type Clock, monotonicClock, systemClock } from '../util/clock.js';

/** Times that differ by no more than this count as read from one clock. */
export const TOLERANCE_MS = 5000;

/** What a steady clock needs of its host. */
interface HostClocks extends Clock {
  /** Milliseconds from an arbitrary start, which setting the time of day does not move. */
  elapsed(): number;
}

const HOST: HostClocks = { ...systemClock, elapsed: monotonicClock.now };

/** The time of day, carried forward by the monotonic clock. No step of the host's clock moves it. */
export class SteadyClock implements Clock {
  readonly #host: HostClocks;
  #origin: number;
  #last = 0;
  /** How far the host's clock was behind when this one was last known to be right. */
  #hostLag = 0;

  constructor(host: HostClocks = HOST) {
    this.#host = host;
    this.#origin = host.now() - host.elapsed();
  }

  now(): number {
    this.#last = Math.max(this.#last, Math.floor(this.#origin + this.#host.elapsed()));
    return this.#last;
  }

  /** The latest that it can be. The monotonic clock stands still while a host is suspended. */
  latest(): number {
    return Math.max(this.now(), this.#host.now() + this.#hostLag);
  }

  sleep(ms: number): Promise<void> {
    return this.#host.sleep(ms);
  }

  /** Only before any time has been handed out. */
  set(byMs: number): void {
    this.#origin += byMs;
    this.#last = 0;
    this.confirm(0);
  }

  /** The clock has been found right, but for a drift. */
  confirm(driftMs: number): void {
    this.#origin += driftMs;
    this.#hostLag = this.now() - this.#host.now();
  }
}
