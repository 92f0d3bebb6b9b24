import { setTimeout as delay, setImmediate } from 'node:timers/promises';

/** The time of day as a port, so that a test or a simulation can supply its own. */
export interface Clock {
  /** Milliseconds since the Unix epoch. */
  now(): number;
  sleep(ms: number): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (ms) => (ms > 0 ? delay(ms) : setImmediate()),
};

/** For rate limits and caches, which must not notice when the time of day is set. */
export interface MonotonicClock {
  /** Milliseconds from an arbitrary start. Never goes back. */
  now(): number;
  /** Returns a function that cancels the timer. */
  after(ms: number, run: () => void): () => void;
}

export const monotonicClock: MonotonicClock = {
  now: () => performance.now(),
  after(ms, run) {
    const timer = setTimeout(run, ms);
    return () => clearTimeout(timer);
  },
};

export const sleepOn = (timers: MonotonicClock, ms: number) =>
  new Promise<void>((resolve) => timers.after(ms, resolve));
