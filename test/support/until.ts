import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../libs/util/errors.js';

type Falsy = false | 0 | '' | null | undefined;

/** Polls until `check` gives a truthy value, and returns it. A check that throws is tried again. */
export async function until<T>(
  what: string,
  check: () => T | Promise<T>,
  { timeoutMs = 30_000, intervalMs = 50 } = {},
): Promise<Exclude<T, Falsy>> {
  const began = Date.now();
  const deadline = began + timeoutMs;
  let lastError: unknown;
  do {
    let timer: NodeJS.Timeout | undefined;
    const outOfTime = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), deadline - Date.now());
    });
    try {
      const value = await Promise.race([check(), outOfTime]);
      if (value) return value as Exclude<T, Falsy>;
    } catch (error) {
      lastError = error;
    } finally {
      clearTimeout(timer);
    }
    // A long wait polls less often, which adds a twentieth to it at most.
    await sleep(Math.max(intervalMs, Math.min((Date.now() - began) / 20, intervalMs * 4)));
  } while (Date.now() < deadline);
  const detail = lastError === undefined ? '' : `; the last error was: ${messageOf(lastError)}`;
  throw new Error(`waited ${timeoutMs} ms for ${what}${detail}`, { cause: lastError });
}
