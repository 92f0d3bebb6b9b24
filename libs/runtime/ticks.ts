import type { Clock } from '../util/clock.js';

/** Ticks fall on multiples of the period, so that a restart neither adds one nor puts one off. */
export async function everyTick(
  clock: Clock,
  periodMs: number,
  stopping: AbortSignal,
  work: () => void,
): Promise<void> {
  for (let tick = 0; ; ) {
    tick = Math.max(tick + 1, Math.floor(clock.now() / periodMs) + 1);
    await clock.sleep(Math.min(periodMs, tick * periodMs - clock.now()));
    if (stopping.aborted) return;
    work();
  }
}
