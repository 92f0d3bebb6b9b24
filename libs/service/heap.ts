// Keeps a service's memory close to what it needs.
import { Session } from 'node:inspector/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';

const LOOK_EVERY_MS = 10_000;
/** Fewer Machines leave too little behind to be worth a pause. */
const NOTABLE_FALL = 1000;
/** In looks after a fall. The later collection is for what is kept a short while, such as the API's changes. */
const COLLECT_AT = [0, 10];

/** Tells from the fleet's size, at each look, when a collection would free much. */
export class Falls {
  #peak = 0;
  #last = 0;
  #looksSinceFall = Number.POSITIVE_INFINITY;

  callsForCollection(size: number): boolean {
    const hasStopped = size >= this.#last;
    this.#last = size;
    this.#peak = Math.max(this.#peak, size);
    this.#looksSinceFall++;
    if (hasStopped && this.#peak - size >= Math.max(NOTABLE_FALL, size)) {
      this.#peak = size;
      this.#looksSinceFall = 0;
    }
    return COLLECT_AT.includes(this.#looksSinceFall);
  }
}

/** Call it after the replay, which is faster without it. */
export async function keepHeapSmall(fleetSize: () => number, stop: AbortSignal): Promise<void> {
  // Left alone, V8 lets garbage grow to three times the live data.
  setFlagsFromString('--heap-growing-percent=50');
  // And it collects only as a process allocates, so one that falls quiet keeps the heap of its busiest time.
  const falls = new Falls();
  while (!stop.aborted) {
    if (falls.callsForCollection(fleetSize())) await collect();
    await sleep(LOOK_EVERY_MS, undefined, { ref: false });
  }
}

/** Unlike `gc()`, this also compacts the heap and returns its pages. The session is in-process, and opens no port. */
async function collect(): Promise<void> {
  const session = new Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage');
  // Ending a session inside one of its own callbacks hangs the process.
  await sleep(0);
  session.disconnect();
}
