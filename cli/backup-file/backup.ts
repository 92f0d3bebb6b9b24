import { refuseUnfinishedRestore } from '../../libs/eventlog/streams.js';
import { resolveDataDir } from '../../libs/service/data-dir.js';
import { UserError } from '../../libs/util/errors.js';
import { recordedMode } from '../local/data-folder.js';
import { note } from '../terminal.js';
import { encodeBackup, stampOf, writeBackup } from './backup-file.js';
import { copyWholeLog } from './copy-log.js';
import { type LogOptions, noLog, requireLogFolder, withLog } from './log-access.js';
import { keepHeapSmall } from './small-heap.js';

export async function runBackup(file: string | undefined, options: LogOptions): Promise<void> {
  if (file === '-' && process.stdout.isTTY)
    throw new UserError('a backup is binary; redirect it into a file');
  keepHeapSmall();
  const dataDir = resolveDataDir(options.dataDir);
  await withLog(options, {
    dataDir,
    prepareFolder: () => requireLogFolder(dataDir, 'back up'),
    async work(bus) {
      await refuseUnfinishedRestore(bus.manager);
      const { copy, header, commits } = await copyWholeLog(bus, recordedMode(dataDir));
      if (commits === 0) throw noLog(dataDir, 'back up');
      const path = file ?? `drover-${stampOf(copy.takenAt)}.backup`;
      const bytes = encodeBackup(copy, header);
      if (path === '-') for await (const chunk of bytes) await writeOut(chunk);
      else await writeBackup(path, bytes);
      note(`Backed up ${commits} commits to ${path === '-' ? 'standard output' : path}.`);
    },
  });
}

/** A reader that leaves early has no backup, so here that is a failure. */
function writeOut(bytes: Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(bytes, (error) =>
      error ? reject(new UserError(`cannot write the backup: ${error.message}`)) : resolve(),
    );
  });
}
