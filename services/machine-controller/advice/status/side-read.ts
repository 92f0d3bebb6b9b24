import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 300;
const REUSE_MS = 5000;

/**
 * For a read that the status can do without, and that must not fail. Watchers share one, and a slow
 * one holds nobody up: they get the answer before it, if there is any.
 */
export function sideRead<T>(read: () => Promise<T | undefined>): () => Promise<T | undefined> {
  let current: Promise<unknown> | undefined;
  let last: T | undefined;
  return async () => {
    current ??= read().then((answer) => {
      last = answer;
      setTimeout(() => {
        current = undefined;
      }, REUSE_MS).unref();
    });
    await Promise.race([current, sleep(PATIENCE_MS)]);
    return last;
  };
}
