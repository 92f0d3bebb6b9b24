// Whether the log would outlive a power cut, a lost server and a lost disk.
import { readFile, statfs } from 'node:fs/promises';
import { StorageType } from '@nats-io/jetstream';
import type { Bus } from '../../../libs/eventlog/bus.js';
import { lookAtDisk } from '../../../libs/eventlog/disk.js';
import { isSilent } from '../../../libs/eventlog/redundancy.js';
import { LOG, streamInfo } from '../../../libs/eventlog/streams.js';
import type { Check } from '../../../libs/gen/drover/v1/check.js';
import {
  checkOf,
  failedCheck,
  notChecked,
  passed,
  type Verdict,
  warned,
} from '../../../libs/providers/aspects.js';
import { type LogIdentity, scheduledBackups } from '../../../libs/service/backup-folder.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { World } from '../shell/decision.js';

export interface StorageSetUp {
  natsStoreDir: string;
  natsConfigFile: string;
  backupDir: string;
  backupEvery: number;
}

/** Linux's numbers for tmpfs and ramfs. */
const IN_MEMORY = [0x01021994, 0x858458f6];
const LITTLE_ROOM = 256 * 2 ** 20;
const SYNCS = /(?:^|[\s{,])"?sync(?:_interval)?"?\s*[:=\s]\s*["']?always\b/im;
const SET_SYNC = 'Set "sync_interval: always" in its jetstream block.';
/** A backup takes a while, and a new log has none at first. */
const GRACE_MS = 60_000;

export async function checkStorage(world: World, bus: Bus, setUp: StorageSetUp): Promise<Check[]> {
  const { report } = world.fleet.losses;
  const { config, cluster } = await streamInfo(bus.manager, LOG);
  const silent = cluster?.replicas?.filter(isSilent).map(({ name }) => name) ?? [];
  const replicas =
    silent.length > 0
      ? failedCheck(
          `the log's copy on ${silent.join(', ')} is not being kept`,
          'Start or restart that NATS server.',
        )
      : passed(`${config.num_replicas} NATS servers keep the log`);
  const durability =
    config.storage === StorageType.Memory
      ? failedCheck(
          'NATS holds the log in memory',
          'Back it up, and restore it into a stream with file storage.',
        )
      : await checkSync(setUp);
  return [
    checkOf(
      'log',
      report
        ? failedCheck(report, 'See "drover restore --review".')
        : passed('no commit is missing or damaged'),
    ),
    checkOf('disk', await checkDisk(bus, setUp.natsStoreDir)),
    checkOf('durability', durability),
    ...(config.num_replicas > 1 ? [checkOf('replicas', replicas)] : []),
    checkOf('backup', await checkBackup(world.fleet.log(), setUp, Date.now())),
  ];
}

async function checkDisk({ store }: Bus, folder: string): Promise<Verdict> {
  const fault = (await store.checkDisk()) ?? store.fault;
  if (fault) return failedCheck(fault, 'Make room on the disk of the NATS server, or read its log.');
  const disk = folder ? await lookAtDisk(folder) : undefined;
  if (!disk)
    return notChecked(
      "the controller cannot see NATS's disk",
      'Set DROVER_NATS_STORE_DIR, where they share it.',
    );
  const found = `${Math.floor(disk.freeBytes / 2 ** 20)} MiB are free for the log`;
  return disk.freeBytes < LITTLE_ROOM
    ? warned(`only ${found}`, `Make room on the disk that holds ${folder}.`)
    : passed(found);
}

/** NATS tells no ordinary client how it syncs, so this reads its configuration. */
export async function checkSync({ natsConfigFile: file, natsStoreDir }: StorageSetUp): Promise<Verdict> {
  const disk = natsStoreDir ? await statfs(natsStoreDir).catch(() => undefined) : undefined;
  if (disk && IN_MEMORY.includes(disk.type))
    return failedCheck(
      `${natsStoreDir} is in memory, so a reboot loses the log`,
      'Move the data folder to a disk.',
    );
  if (!file)
    return notChecked(
      'NATS does not tell a client whether it syncs each write',
      "Name the server's configuration in DROVER_NATS_CONFIG_FILE.",
    );
  try {
    const settings = (await readFile(file, 'utf8')).replace(/(?:^|\s)(?:#|\/\/).*/g, '');
    if (SYNCS.test(settings)) return passed(`${file} has NATS sync each write before it acknowledges it`);
    if (!/jetstream"?\s*[:=]?\s*\{/i.test(settings) && /^\s*include\s/m.test(settings))
      return notChecked(
        `${file} leaves JetStream to a file that it includes`,
        'Name that one in DROVER_NATS_CONFIG_FILE.',
      );
    return failedCheck(
      `${file} does not have NATS sync each write, so a power cut loses acknowledged changes`,
      SET_SYNC,
    );
  } catch (error) {
    return notChecked(`NATS's configuration cannot be read: ${messageOf(error)}`);
  }
}

/** The files are named by the host's clock, so `now` is that one. */
export async function checkBackup(
  log: LogIdentity | undefined,
  { backupDir, backupEvery }: StorageSetUp,
  now: number,
): Promise<Verdict> {
  if (!backupDir || !log)
    return notChecked(
      'no backups are scheduled, and Drover keeps no record of those made by hand',
      'Run "drover backup" on a schedule.',
    );
  const remedy = 'Read the log of the process "backups", and run "drover backup" meanwhile.';
  try {
    const last = (await scheduledBackups(backupDir, log, now)).at(-1);
    if (last) {
      const found = `the last is from ${new Date(last.takenAt).toISOString()}, in ${backupDir}`;
      return now - last.takenAt > 2 * backupEvery + GRACE_MS
        ? failedCheck(`${found}, and two have been due since`, remedy)
        : passed(found);
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT')
      return notChecked(`the backups cannot be listed: ${messageOf(error)}`);
  }
  return process.uptime() * 1000 < GRACE_MS
    ? warned(
        `${backupDir} has no backup of this log yet, and Drover has only just started`,
        'Look again in a minute.',
      )
    : failedCheck(`${backupDir} has no backup of this log`, remedy);
}
