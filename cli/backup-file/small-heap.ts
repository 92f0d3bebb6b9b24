import { setFlagsFromString } from 'node:v8';

/** V8 lets a busy heap grow to four times what is live, and a log's worth of garbage passes through this one. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=20');
  // The young generation would grow to 48 MB, and nearly all that is read is garbage at once.
  setFlagsFromString('--semi-space-growth-factor=1');
}
