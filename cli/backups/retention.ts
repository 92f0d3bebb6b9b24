import type { ScheduledBackup } from '../../libs/service/backup-folder.js';
import { groupBy } from '../../libs/util/collections.js';

const DAY_MS = 86_400_000;
const RECENT_INTERVALS = 24;

export interface Retention {
  backupEvery: number;
  backupKeepDays: number;
}

/**
 * Takes backups oldest first. Only periods that have a backup count, so neither a long stop nor a clock
 * that jumps ahead ages any out. A period keeps its first, which a run of restarts cannot displace.
 */
export function surplusBackups(backups: ScheduledBackup[], retention: Retention): ScheduledBackup[] {
  const firstOfEach = (periodMs: number, periods: number) =>
    [...groupBy(backups, ({ takenAt }) => Math.floor(takenAt / periodMs)).values()]
      .slice(-periods)
      .map(([first]) => first);
  const kept = new Set([
    backups.at(-1),
    ...firstOfEach(retention.backupEvery, RECENT_INTERVALS),
    ...firstOfEach(DAY_MS, retention.backupKeepDays),
  ]);
  return backups.filter((backup) => !kept.has(backup));
}
