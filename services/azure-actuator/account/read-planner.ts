import type { MonotonicClock } from '../../../libs/util/clock.js';

/** Up to here, reading each VM and its NIC costs about as much as the lists. */
const MOST_READ_SINGLY = 5;
const SINGLE_READS = { capacity: 10, perSecond: 0.2 };
const LIST_GAP_MS = { least: 2000, perVm: 10, most: 15_000 };

/**
 * Chooses between single reads and lists. Machines come due one by one, so a small batch alone does
 * not show that few are pending: single reads have a budget, and lists are spaced so that batches grow.
 */
export class ReadPlanner {
  readonly #scale: number;
  readonly #clock: MonotonicClock;
  #budget = SINGLE_READS.capacity;
  #refilledAt: number;
  #nextListAt = 0;

  constructor(scale: number, clock: MonotonicClock) {
    this.#scale = scale;
    this.#clock = clock;
    this.#refilledAt = clock.now();
  }

  /** Spends the budget if the answer is yes. */
  mayReadSingly(count: number): boolean {
    const now = this.#clock.now();
    const earned = ((now - this.#refilledAt) / 1000) * SINGLE_READS.perSecond * this.#scale;
    this.#budget = Math.min(SINGLE_READS.capacity, this.#budget + earned);
    this.#refilledAt = now;
    if (count > Math.min(MOST_READ_SINGLY, this.#budget)) return false;
    this.#budget -= count;
    return true;
  }

  /** Ends early if the signal is aborted. */
  async waitToList(signal: AbortSignal): Promise<void> {
    const waitMs = this.#nextListAt - this.#clock.now();
    if (waitMs <= 0 || signal.aborted) return;
    await new Promise<void>((resolve) => {
      const cancel = this.#clock.after(waitMs, resolve);
      signal.addEventListener('abort', () => resolve(cancel()), { once: true });
    });
  }

  listed(vms: number): void {
    const { least, perVm, most } = LIST_GAP_MS;
    this.#nextListAt = this.#clock.now() + Math.min(most, Math.max(least, vms * perVm)) / this.#scale;
  }
}
