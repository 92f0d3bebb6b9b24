import type { FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import type { Bus } from '../../libs/eventlog/bus.js';
import { LOG, streamInfo } from '../../libs/eventlog/streams.js';
import { nextEpoch } from '../../libs/model/oversight/state.js';
import { ensureCredential, resolveDataDir } from '../../libs/service/data-dir.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import {
  decodeBackup,
  encodeBackup,
  measureBackup,
  stampOf,
  writeBackup,
} from '../backup-file/backup-file.js';
import { copyLog } from '../backup-file/copy-log.js';
import { type LogOptions, withLog } from '../backup-file/log-access.js';
import { keepHeapSmall } from '../backup-file/small-heap.js';
import { createDataFolder, initDataFolder, recordedMode } from '../local/data-folder.js';
import { note, print, printLines } from '../terminal.js';
import { openBackup } from './open-backup.js';
import {
  markRestoring,
  type Predecessor,
  refuseReaders,
  replaceLog,
  unfinishedRestore,
} from './replace-log.js';
import { epochIn, type Replayed, replayBackup, restoredEntries } from './restored-log.js';

const NEXT_STEPS = `Start Drover. It writes to no cloud and no cluster until you confirm:
  drover restore --review     shows how the cloud differs from the backup
  drover restore --confirm    accepts that`;

interface RestoreOptions extends LogOptions {
  replace?: boolean;
}

export async function runRestore(file: string, options: RestoreOptions): Promise<void> {
  keepHeapSmall();
  const dataDir = resolveDataDir(options.dataDir);
  const name = file === '-' ? 'standard input' : file;
  const handle = await openBackup(file, dataDir).catch((error: unknown) => {
    throw new UserError(`cannot read ${name}: ${messageOf(error)}`);
  });
  try {
    await restore(await readBackup(handle, name), dataDir, options);
  } finally {
    await handle.close();
  }
}

async function restore(replayed: Replayed, dataDir: string, options: RestoreOptions): Promise<void> {
  const { mode, takenAt } = replayed.backup;
  const recorded = recordedMode(dataDir);
  if (mode && recorded && mode !== recorded)
    throw new UserError(`the backup is of a ${mode} fleet, and ${dataDir} is used for a ${recorded} one`);

  await withLog(options, {
    dataDir,
    prepareFolder() {
      createDataFolder(dataDir);
      if (mode) initDataFolder(dataDir, mode === 'demo');
      else ensureCredential(dataDir, 'nats-token');
    },
    async work(bus) {
      await refuseReaders(bus);
      const predecessor = (await unfinishedRestore(bus)) ?? (await begin(bus, dataDir, options));
      const epoch = nextEpoch([replayed.epoch, predecessor.epoch], Date.now());
      await replaceLog(bus, predecessor.config, restoredEntries(replayed, epoch, Date.now())).catch(
        (error) => {
          throw new UserError(`the restore is unfinished, so run it again: ${messageOf(error)}`);
        },
      );
    },
  });
  const counts = `${replayed.machineSets} MachineSets and ${replayed.machines} Machines`;
  print(`Restored ${counts}, as they were at ${new Date(takenAt).toISOString()}.`);
  if (replayed.damage) note(`Warning: in this backup, ${replayed.damage}.`);
  printLines(NEXT_STEPS);
}

async function readBackup(file: FileHandle, name: string): Promise<Replayed> {
  const backup = await decodeBackup(file).catch((error: unknown) => {
    throw new UserError(`${name} ${messageOf(error)}`);
  });
  return replayBackup(backup).catch((error: unknown) => {
    throw new UserError(`${name} cannot be restored: ${messageOf(error)}`);
  });
}

/** The log that is there is safe on disk before anything is done to it. */
async function begin(bus: Bus, dataDir: string, { replace }: RestoreOptions): Promise<Predecessor> {
  const { config, state } = await streamInfo(bus.manager, LOG);
  const predecessor = { config, epoch: 0 };
  if (state.messages > 0) {
    if (!replace)
      throw new UserError(
        `there is a log of ${state.messages} commits already; give --replace to set it aside`,
      );
    const existing = await copyLog(bus, recordedMode(dataDir));
    const path = join(dataDir, `replaced-${stampOf(existing.takenAt)}.backup`);
    await writeBackup(path, encodeBackup(existing, await measureBackup(existing)));
    print(`Set the existing log aside as ${path}.`);
    // It may be damaged, which is a reason to restore.
    predecessor.epoch = await epochIn(existing).catch(() => 0);
  }
  await markRestoring(bus, predecessor);
  return predecessor;
}
