import { apiSettings } from '../../libs/service/catalog.js';
import { consoleToken } from '../../libs/service/console-token.js';
import { readCredential, resolveDataDir } from '../../libs/service/data-dir.js';
import { UserError } from '../../libs/util/errors.js';
import { readEndpoints } from '../endpoints.js';
import type { GlobalOptions } from '../options.js';
import { note, print } from '../terminal.js';

const USUAL_LIFE_MS = 12 * 3_600_000;

export function printLink(options: GlobalOptions & { url?: string; validFor?: number }): void {
  const dataDir = resolveDataDir(options.dataDir);
  const given = options.url || process.env.DROVER_CONSOLE_URL || readEndpoints(dataDir)?.console;
  if (!given) {
    throw new UserError(
      `Drover is not running on the data folder ${dataDir}; start it with "drover up", or give --url`,
    );
  }
  const { parse, expected } = apiSettings.consoleUrl;
  const url = parse(given);
  if (!url) throw new UserError(`the console's address must be ${expected}, not "${given}"`);
  const until = Date.now() + (options.validFor ?? USUAL_LIFE_MS);
  // A browser sends no fragment, so the token reaches no log of requests.
  print(`${url}/#token=${consoleToken(readCredential(dataDir, 'api-viewer-token'), until)}`);
  note(`Anyone with this link can read the fleet until ${new Date(until).toISOString().slice(0, 19)}Z.`);
}
