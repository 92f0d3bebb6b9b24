import { setFlagsFromString } from 'node:v8';

/** V8 lets a busy heap grow to four times what is live, and a log's worth of garbage passes through this one. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=20');
}
