import { StatusError } from '../../libs/kube/status.js';
import type { Readiness } from '../../libs/service/readiness.js';

const PATIENCE_MS = 10_000;

/** Waits until the log has been read to its end, or throws 503: a stale answer could be acted on. */
export async function catchUp(log: { catchUp(): Promise<void> }, readiness: Readiness): Promise<void> {
  const unavailable = (what: string) =>
    new StatusError('ServiceUnavailable', `the API is waiting for ${what}`);
  if (!readiness.ready) throw unavailable(readiness.awaited.join(', '));
  let timer: NodeJS.Timeout | undefined;
  const tooLate = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(unavailable('the log')), PATIENCE_MS);
  });
  await Promise.race([log.catchUp(), tooLate]).finally(() => clearTimeout(timer));
}
