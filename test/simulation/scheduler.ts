import { setImmediate } from 'node:timers';

interface Timer {
  at: number;
  run(): void;
}

/** Virtual time. A step is one timer, and all the promises that it sets off. */
export class Scheduler {
  now = Date.UTC(2026, 0, 1);
  /** The next is last. Timers for one instant run in the order in which they were set. */
  readonly #timers: Timer[] = [];
  #holds = 0;

  /** Returns a function that cancels the timer. */
  after(ms: number, run: () => void): () => void {
    const timer = { at: this.now + Math.max(0, Math.ceil(ms)), run };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => {
      const index = this.#timers.indexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** No virtual time passes until the function that this gives is called. */
  hold(): () => void {
    this.#holds++;
    return () => this.#holds--;
  }

  /** For work that needs the thread pool, as zlib does. It must not wait for virtual time. */
  outsideTime<T>(work: () => Promise<T>): Promise<T> {
    const release = this.hold();
    return work().finally(release);
  }

  async step(): Promise<void> {
    const timer = this.#timers.pop();
    if (!timer) throw new Error('the simulation has nothing left to do');
    this.now = timer.at;
    timer.run();
    do await new Promise((resolve) => setImmediate(resolve));
    while (this.#holds > 0 || isReadingFile());
  }
}

/** As an SDK does on first use. No virtual time may pass meanwhile. */
const isReadingFile = () => process.getActiveResourcesInfo().some((type) => /^(?:FS|Close)Req/.test(type));

/** One life of a service. While it is paused nothing reaches it, and once it has died nothing ever does. */
export class Process {
  readonly name: string;
  alive = true;
  readonly #scheduler: Scheduler;
  readonly #mourners = new Set<() => void>();
  #pausedUntil = 0;

  constructor(scheduler: Scheduler, name: string) {
    this.#scheduler = scheduler;
    this.name = name;
  }

  now = () => this.#scheduler.now;

  after = (ms: number, run: () => void): (() => void) => {
    const fire = () => {
      if (!this.alive) return;
      const wait = this.#pausedUntil - this.now();
      if (wait > 0) cancel = this.#scheduler.after(wait, fire);
      else run();
    };
    let cancel = this.#scheduler.after(ms, fire);
    return () => cancel();
  };

  sleep = (ms: number) => new Promise<void>((resolve) => this.after(ms, resolve));

  pause(ms: number): void {
    this.#pausedUntil = this.now() + ms;
  }

  /** Returns a function that takes the listener off. */
  onDeath(listener: () => void): () => void {
    this.#mourners.add(listener);
    return () => this.#mourners.delete(listener);
  }

  kill(): void {
    if (!this.alive) return;
    this.alive = false;
    for (const listener of this.#mourners) listener();
  }
}
