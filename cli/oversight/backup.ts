import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { refuseUnfinishedRestore } from '../../libs/eventlog/streams.js';
import { resolveDataDir } from '../../libs/service/data-dir.js';
import { UserError } from '../../libs/util/errors.js';
import { note } from '../output/terminal.js';
import { recordedMode } from '../up/data-folder.js';
import { encodeBackup, stampOf, writeBackup } from './backup-file.js';
import { copyLog } from './copy-log.js';
import { type LogOptions, withLog } from './log-access.js';

export async function runBackup(file: string | undefined, options: LogOptions): Promise<void> {
  if (file === '-' && process.stdout.isTTY)
    throw new UserError('a backup is binary; redirect it into a file');
  const dataDir = resolveDataDir(options.dataDir);
  const noLog = new UserError(`there is no log to back up for the data folder ${dataDir}`);
  const backup = await withLog(options, {
    dataDir,
    prepareFolder() {
      if (!existsSync(join(dataDir, 'nats'))) throw noLog;
    },
    async work(bus) {
      await refuseUnfinishedRestore(bus.manager);
      return copyLog(bus, recordedMode(dataDir));
    },
  });
  if (backup.entries.length === 0) throw noLog;

  const path = file ?? `drover-${stampOf(backup.takenAt)}.backup`;
  if (path === '-') await writeOut(encodeBackup(backup));
  else await writeBackup(path, backup);
  note(`Backed up ${backup.entries.length} commits to ${path === '-' ? 'standard output' : path}.`);
}

/** A reader that leaves early has no backup, so here that is a failure. */
function writeOut(bytes: Buffer): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(bytes, (error) =>
      error ? reject(new UserError(`cannot write the backup: ${error.message}`)) : resolve(),
    );
  });
}
