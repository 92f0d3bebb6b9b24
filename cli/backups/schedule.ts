import { messageOf } from '../../libs/util/errors.js';

const LONGEST_TICK_MS = 10_000;
const FIRST_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 300_000;

export interface SchedulePorts {
  backUp(): Promise<void>;
  report(problem: string): void;
  /** The time of day, which may jump. */
  now(): number;
  /** Ends early when `stop` is aborted. */
  sleep(ms: number): Promise<unknown>;
  stop: AbortSignal;
}

/** Backs up at once, and then at each interval. A failure is reported and tried again sooner. */
export async function keepBackingUp(everyMs: number, ports: SchedulePorts): Promise<void> {
  let failures = 0;
  while (!ports.stop.aborted) {
    let delay = everyMs;
    try {
      await ports.backUp();
      failures = 0;
    } catch (error) {
      if (ports.stop.aborted) return;
      delay = Math.min(FIRST_RETRY_MS * 2 ** failures++, LONGEST_RETRY_MS, everyMs);
      ports.report(`the backup failed, and is tried again in ${delay / 1000} s: ${messageOf(error)}`);
    }
    await wait(delay, ports);
  }
}

/** A timer stands still while the machine sleeps, and the time of day may jump. Either one can end the wait. */
async function wait(delay: number, { now, sleep, stop }: SchedulePorts): Promise<void> {
  const since = now();
  for (let left = delay; left > 0 && !stop.aborted; left -= LONGEST_TICK_MS) {
    await sleep(Math.min(left, LONGEST_TICK_MS));
    if (now() < since || now() >= since + delay) return;
  }
}
