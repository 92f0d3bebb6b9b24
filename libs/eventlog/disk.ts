// The disk under a NATS server's store.
import { statfs } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';

/** Room for the largest commit twice over. deploy/nats/run.sh has the same number. */
const RESERVE_BYTES = 2 * 2 ** 20;
const RESERVE_FILES = 16;
export const DISK_POLL_MS = 1000;

/** How NATS words a write that failed for lack of room. */
export const NO_SPACE = /no space left on device|dis[ck] quota exceeded/;

export interface Disk {
  freeBytes: number;
  /** Says so, if it is. */
  full?: string;
}

/** Undefined if the folder cannot be looked at, which is no reason to hold up a write. */
export async function lookAtDisk(folder: string): Promise<Disk | undefined> {
  const stats = await statfs(folder).catch(() => undefined);
  // Some file systems count no blocks, and some no inodes.
  if (!stats?.blocks) return undefined;
  const freeBytes = stats.bavail * stats.bsize;
  const full = (lack: string) => ({ freeBytes, full: `the disk that holds ${folder} is full (${lack})` });
  if (freeBytes < RESERVE_BYTES) return full(`under ${RESERVE_BYTES / 2 ** 20} MiB free`);
  return stats.files > 0 && stats.ffree < RESERVE_FILES ? full('no inodes free') : { freeBytes };
}

export async function untilRoom(folder: string, signal: AbortSignal): Promise<void> {
  do await sleep(DISK_POLL_MS, undefined, { signal });
  while ((await lookAtDisk(folder))?.full);
}
