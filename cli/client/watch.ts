import { setTimeout as sleep } from 'node:timers/promises';
import { outputClosed, warn } from '../terminal.js';
import { describeFailure, isOutage } from './controller.js';

/** Polling a large fleet must leave the controller most of its time. */
export const PAUSE_PER_READ = 3;

/**
 * Looks again and again, until Ctrl-C or until nobody reads the output. It outlasts a restart of the
 * controller, but a first look that fails is an error.
 */
export async function keepLooking(
  pauseMs: number,
  look: () => Promise<void>,
  onOutage = (reason: string) => warn(`${reason}; still watching`),
): Promise<void> {
  await look();
  for (let [isAway, took] = [false, 0]; ; ) {
    await sleep(Math.max(pauseMs, took * PAUSE_PER_READ));
    if (outputClosed()) return;
    const started = performance.now();
    try {
      await look();
      [isAway, took] = [false, performance.now() - started];
    } catch (error) {
      if (!isOutage(error)) throw error;
      if (!isAway) onOutage(describeFailure(error));
      [isAway, took] = [true, 0];
    }
  }
}
