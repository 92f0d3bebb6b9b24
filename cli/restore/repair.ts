// NATS leaves a bad record in its file, and at a later start drops all that follows it there. So a
// damaged log is written anew, with every commit that can still be read.
import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { exposeDamage } from '../../libs/checkpoints/hidden-damage.js';
import type { Bus } from '../../libs/eventlog/bus.js';
import { lostEnd, readLogEnd } from '../../libs/eventlog/log-end.js';
import { FLEET_CHECKPOINTS, LOG, refuseUnfinishedRestore, streamInfo } from '../../libs/eventlog/streams.js';
import { resolveDataDir } from '../../libs/service/data-dir.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import {
  decodeBackup,
  encodeBackup,
  measureBackup,
  stampOf,
  writeBackup,
} from '../backup-file/backup-file.js';
import { copyLog } from '../backup-file/copy-log.js';
import { type LogOptions, onBus, ownServer, requireLogFolder, withLog } from '../backup-file/log-access.js';
import { keepHeapSmall } from '../backup-file/small-heap.js';
import { recordedMode } from '../local/data-folder.js';
import { natsStoreDir } from '../local/nats.js';
import { streamsDir } from '../local/nats-store.js';
import { note } from '../terminal.js';
import { markRestoring, refuseReaders, replaceLog } from './replace-log.js';
import { foldBackup, repairedEntries } from './restored-log.js';

export function runRepair(options: LogOptions): Promise<void> {
  keepHeapSmall();
  const dataDir = resolveDataDir(options.dataDir);
  return withLog(options, {
    dataDir,
    prepareFolder: () => requireLogFolder(dataDir, 'repair'),
    work: (bus) => repair(bus, dataDir),
  });
}

/** For `drover up`, before it starts the services. Damage that they found only later would go unrepaired. */
export async function checkRunningLog(dataDir: string, natsUrl: string): Promise<void> {
  if (existsSync(join(streamsDir(natsStoreDir(dataDir)), FLEET_CHECKPOINTS)))
    await onBus(ownServer(natsUrl), { dataDir, work: exposeDamage });
}

/** For `drover up`, once it has stopped the services. */
export const repairRunningLog = (dataDir: string, natsUrl: string) =>
  onBus(ownServer(natsUrl), { dataDir, work: (bus) => repair(bus, dataDir) });

async function repair(bus: Bus, dataDir: string): Promise<void> {
  await refuseUnfinishedRestore(bus.manager);
  await refuseReaders(bus);
  const end = await readLogEnd(bus);
  const lost = end && (await lostEnd(bus, end));
  const copy = await copyLog(bus, recordedMode(dataDir));
  const path = join(dataDir, `replaced-${stampOf(copy.takenAt)}.backup`);
  await writeBackup(path, encodeBackup(copy, await measureBackup(copy)));
  const file = await open(path);
  try {
    const folded = await foldBackup(await decodeBackup(file), copy.lastSequence);
    const entries = repairedEntries(folded, lost ? [lost] : [], Date.now());
    const { config } = await streamInfo(bus.manager, LOG);
    await markRestoring(bus, { config, epoch: 0 });
    note(`Writing the log anew. If this is cut off, run "drover restore ${path}".`);
    await replaceLog(bus, config, entries).catch((error: unknown) => {
      throw new UserError(`the repair is unfinished, so restore ${path}: ${messageOf(error)}`);
    });
    note('The log is in sound files again, with every commit that could be read.');
  } finally {
    await file.close();
  }
}
