// The process `backups`. It lives in the CLI, since each backup is the one that `drover backup` makes.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { backupSettings } from '../../libs/service/catalog.js';
import { serveHttp } from '../../libs/service/http.js';
import { Readiness } from '../../libs/service/readiness.js';
import { runService } from '../../libs/service/run-service.js';
import { messageOf, required, UserError } from '../../libs/util/errors.js';
import { PACKAGE_ROOT } from '../../libs/util/package-root.js';
import { describeExit } from '../local/child.js';
import { keepBackingUp } from './schedule.js';

const ONCE = join(PACKAGE_ROOT, 'dist/cli/backups/once.js');
const LONGEST_BACKUP_MS = 30 * 60_000;
/** Within the time that a service has to stop. */
const LAST_BACKUP_MS = 7000;

/** Gives what the backup printed. */
async function backUpOnce(limitMs: number, stop?: AbortSignal): Promise<string> {
  const child = fork(ONCE, process.argv.slice(2), {
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    signal: stop,
    timeout: limitMs,
    killSignal: 'SIGKILL',
  });
  const [printed, [code, signal]] = await Promise.all([
    text(required(child.stderr ?? undefined, 'stderr')),
    once(child, 'exit'),
  ]);
  if (code === 0) return printed.trim();
  if (child.killed) throw new Error(`it did not end within ${limitMs / 1000} s`);
  throw new Error(printed.trim() || `it ${describeExit({ code, signal })}`);
}

runService('backups', backupSettings, async (service) => {
  const { settings, log, stopping } = service;
  if (!settings.backupDir) throw new UserError('DROVER_BACKUP_DIR (--backup-dir) must name a folder');
  // Always ready: a backup that fails must not keep Drover from starting.
  await serveHttp(service, { readiness: new Readiness() });
  void keepBackingUp(settings.backupEvery, {
    backUp: async () => log.info(await backUpOnce(LONGEST_BACKUP_MS, stopping)),
    report: (problem) => log.error(problem),
    now: Date.now,
    sleep: (ms) => sleep(ms, undefined, { signal: stopping }).catch(() => 'stopping'),
    stop: stopping,
  });
  // What stops Drover may go on to remove the log, as "docker compose down --volumes" does.
  service.onStop(() =>
    backUpOnce(LAST_BACKUP_MS).then(
      (printed) => log.info(printed),
      (error: unknown) => log.warn(`the last backup failed: ${messageOf(error)}`),
    ),
  );
});
