import { setTimeout as sleep } from 'node:timers/promises';
import { StatusError } from '../../libs/kube/status.js';
import type { Readiness } from '../../libs/service/readiness.js';

const PATIENCE_MS = 10_000;
const PROBE_EVERY_MS = 2000;
const LOG = 'the log';

interface Log {
  catchUp(): Promise<void>;
}

/** Waits until the log has been read to its end, or throws 503: a stale answer could be acted on. */
export async function catchUp(log: Log, readiness: Readiness): Promise<void> {
  const unavailable = (what: string) =>
    new StatusError('ServiceUnavailable', `the API is waiting for ${what}`);
  if (!readiness.ready) throw unavailable(readiness.awaited.join(', '));
  let timer: NodeJS.Timeout | undefined;
  const tooLate = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(unavailable(LOG)), PATIENCE_MS);
  });
  await Promise.race([log.catchUp(), tooLate]).finally(() => clearTimeout(timer));
}

/** NATS can be connected and yet not serve the log, as when its stream has no leader. */
export async function probeLog(log: Log, readiness: Readiness, stop: AbortSignal): Promise<void> {
  while (!stop.aborted) {
    const timer = setTimeout(() => readiness.set(LOG, false), PATIENCE_MS).unref();
    const isRead = await log.catchUp().then(
      () => true,
      () => false,
    );
    clearTimeout(timer);
    if (isRead === readiness.awaited.includes(LOG)) readiness.set(LOG, isRead);
    await sleep(PROBE_EVERY_MS, undefined, { ref: false });
  }
}
