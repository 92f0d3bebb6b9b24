// The folder of scheduled backups. A file's name is all that is known of it: drover-TIME-log-TAG.backup.
import { createHash } from 'node:crypto';
import { readdir } from 'node:fs/promises';

const NAME = /^drover-(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\d\.\d{3}Z)-log-[0-9a-f]{12}\.backup$/;

/** A new data folder has another id, and a restore raises the epoch. */
export interface LogIdentity {
  logId: string;
  epoch: number;
}

export interface ScheduledBackup {
  name: string;
  takenAt: number;
}

export function scheduledName({ logId, epoch }: LogIdentity, time: number): string {
  const tag = createHash('sha256').update(`${logId}/${epoch}`).digest('hex').slice(0, 12);
  return `drover-${new Date(time).toISOString().replace(/[-:]/g, '')}-log-${tag}.backup`;
}

/** Gives nothing unless the schedule would give a backup of this log just that name. */
export function scheduledBackupNamed(name: string, log: LogIdentity): ScheduledBackup | undefined {
  const takenAt = NAME.test(name) ? Date.parse(name.replace(NAME, '$1-$2-$3:$4:$5')) : Number.NaN;
  return Number.isFinite(takenAt) && scheduledName(log, takenAt) === name ? { name, takenAt } : undefined;
}

/** Those of this log, oldest first. One dated after `now` is left out: a wrong clock named it, or reads it. */
export async function scheduledBackups(
  folder: string,
  log: LogIdentity,
  now: number,
): Promise<ScheduledBackup[]> {
  return (await readdir(folder, { withFileTypes: true }))
    .flatMap((entry) => (entry.isFile() && scheduledBackupNamed(entry.name, log)) || [])
    .filter(({ takenAt }) => takenAt <= now)
    .sort((a, b) => a.takenAt - b.takenAt);
}
