// One turn of the schedule, as its folder sees it.
import { mkdir, readdir, rm, stat, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import {
  type LogIdentity,
  scheduledBackupNamed,
  scheduledBackups,
  scheduledName,
} from '../../libs/service/backup-folder.js';
import { UserError } from '../../libs/util/errors.js';
import { type Retention, surplusBackups } from './retention.js';

const MIB = 2 ** 20;
const LEFT_FOR_THE_LOG = 32 * MIB;
/** What follows a backup's name while it is being written. */
const DRAFT = /\.\d+\.tmp$/;

interface Turn extends Retention {
  backupDir: string;
  dataDir: string;
  log: LogIdentity;
  logBytes: number;
  now: number;
  /** Leaves a whole backup at the path, or throws. */
  write(path: string): Promise<void>;
}

/** No backup is removed unless a new one is whole. */
export async function backUpAndPrune(turn: Turn): Promise<void> {
  const { backupDir, log, now } = turn;
  await mkdir(backupDir, { recursive: true, mode: 0o700 });
  for (const name of await readdir(backupDir)) {
    if (DRAFT.test(name) && scheduledBackupNamed(name.replace(DRAFT, ''), log))
      await rm(join(backupDir, name));
  }
  await requireRoom(turn);
  await turn.write(join(backupDir, scheduledName(log, now)));
  for (const { name } of surplusBackups(await scheduledBackups(backupDir, log, now), turn))
    await rm(join(backupDir, name), { force: true });
}

/** A backup that filled the log's own disk would stop Drover. */
async function requireRoom({ backupDir, dataDir, logBytes }: Turn): Promise<void> {
  const [ofBackups, ofData, { bavail, bsize }] = await Promise.all([
    stat(backupDir),
    stat(dataDir),
    statfs(backupDir),
  ]);
  const [free, needed] = [bavail * bsize, logBytes + LEFT_FOR_THE_LOG];
  if (ofBackups.dev !== ofData.dev || free >= needed) return;
  throw new UserError(
    `the disk that ${backupDir} shares with the log is nearly full: ` +
      `${Math.floor(free / MIB)} MiB are free, and a backup needs ${Math.ceil(needed / MIB)} MiB`,
  );
}
