import { inTime } from '../../libs/eventlog/lag.js';
import { type LogIdentity, scheduledBackups } from '../../libs/service/backup-folder.js';
import { type Family, gauge } from './family.js';

/** Read from the files themselves, so that it holds while the schedule is down. No folder means no schedule. */
export async function backupSeries(
  { backupDir, backupEvery }: { backupDir: string; backupEvery: number },
  log: LogIdentity | undefined,
  now: number,
): Promise<Family[]> {
  if (!backupDir) return [];
  const backups = log ? await inTime(() => scheduledBackups(backupDir, log, now)).catch(() => []) : [];
  const seconds = (ms: number) => [{ labels: {}, value: ms / 1000 }];
  return [
    gauge(
      'drover_backup_last_success_timestamp_seconds',
      'When the newest scheduled backup of this log was taken, or 0 if there is none',
      seconds(backups.at(-1)?.takenAt ?? 0),
    ),
    gauge('drover_backup_interval_seconds', 'How often a backup is scheduled', seconds(backupEvery)),
  ];
}
