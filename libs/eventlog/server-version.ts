import { UserError } from '../util/errors.js';

/** The first that can sync each write to disk before it acknowledges it. */
export const OLDEST_SERVER = '2.10.0';
/** Older clusters can store both of two appends that race on one expected sequence. */
export const OLDEST_CLUSTER = '2.10.27';

export function isOlder(version: string, than: string): boolean {
  return version.localeCompare(than, 'en', { numeric: true }) < 0;
}

export function refuseOldServer(version: string, replicas: number): void {
  if (replicas > 1 && isOlder(version, OLDEST_CLUSTER))
    throw new UserError(`a replicated LOG needs NATS ${OLDEST_CLUSTER} or later, and this is ${version}`);
  if (isOlder(version, OLDEST_SERVER)) {
    throw new UserError(
      `NATS ${version} cannot sync each write to disk, so a power cut would lose acknowledged changes. ` +
        `Run ${OLDEST_SERVER} or later on the same store, with "sync_interval: always"`,
    );
  }
}
