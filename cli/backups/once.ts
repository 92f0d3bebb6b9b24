// One scheduled backup, as a process of its own: its memory is given back, and one that hangs can be ended.
import type { Bus } from '../../libs/eventlog/bus.js';
import { readCommits } from '../../libs/eventlog/commits.js';
import { replayLog } from '../../libs/eventlog/replay.js';
import { LOG, streamInfo } from '../../libs/eventlog/streams.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { LOG_ITSELF } from '../../libs/model/oversight/state.js';
import { backupSettings } from '../../libs/service/catalog.js';
import { resolveDataDir } from '../../libs/service/data-dir.js';
import { loadSettings } from '../../libs/service/settings.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { runBackup } from '../backup-file/backup.js';
import { withLog } from '../backup-file/log-access.js';
import { backUpAndPrune } from './folder.js';

/** Reads only what names the log: the snapshot that it may begin with, and the commits of one subject. */
async function identify(bus: Bus) {
  const fleet = new Fleet();
  for await (const first of replayLog(bus)) {
    if (first.image) fleet.apply(first);
    break;
  }
  for (const stored of await readCommits(bus, LOG_ITSELF))
    if (stored.sequence > fleet.position) fleet.apply(stored);
  const log = fleet.log();
  if (!log) throw new UserError('the controller has not started the log yet');
  return { log, logBytes: (await streamInfo(bus.manager, LOG)).state.bytes };
}

// The schedule has died.
process.on('disconnect', () => process.exit(1));
try {
  const settings = loadSettings(backupSettings);
  const access = { dataDir: resolveDataDir(settings.dataDir), natsUrl: settings.natsUrl };
  const found = await withLog(access, { dataDir: access.dataDir, prepareFolder() {}, work: identify });
  await backUpAndPrune({
    ...settings,
    ...access,
    ...found,
    now: Date.now(),
    write: (path) => runBackup(path, access),
  });
  process.exit(0);
} catch (error) {
  process.stderr.write(messageOf(error), () => process.exit(1));
}
