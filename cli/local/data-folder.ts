import { accessSync, constants, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensureCredential, writePrivateFile } from '../../libs/service/data-dir.js';
import { messageOf, UserError } from '../../libs/util/errors.js';

export function createDataFolder(dataDir: string): void {
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    accessSync(dataDir, constants.R_OK | constants.W_OK);
  } catch (error) {
    throw new UserError(`cannot use ${dataDir} as the data folder: ${messageOf(error)}`);
  }
}

/** Makes the credentials, and settles for good whether the folder is a demo's. */
export function initDataFolder(dataDir: string, demo: boolean): void {
  checkMode(dataDir, demo);
  writePrivateFile(modePath(dataDir), `${modeOf(demo)}\n`);
  ensureCredential(dataDir, 'nats-token');
  ensureCredential(dataDir, 'grpc-token');
}

export const modePath = (dataDir: string) => join(dataDir, 'mode');
export const modeOf = (demo: boolean) => (demo ? 'demo' : 'real');

export function recordedMode(dataDir: string): string | undefined {
  return existsSync(modePath(dataDir)) ? readFileSync(modePath(dataDir), 'utf8').trim() : undefined;
}

/** In the wrong cloud, every Machine's instance would look missing, and the pending ones would launch. */
export function checkMode(dataDir: string, demo: boolean): void {
  const mode = recordedMode(dataDir);
  if (mode === undefined || mode === modeOf(demo)) return;
  if (mode === 'demo') {
    throw new UserError(
      `${dataDir} holds a demo, whose Machines exist only in the simulator. ` +
        'Add --demo, or choose another --data-dir for a real cloud.',
    );
  }
  if (mode === 'real') {
    throw new UserError(
      `${dataDir} is used with a real cloud, whose Machines would look missing in the simulator. ` +
        'Leave out --demo, or choose another --data-dir for the demo.',
    );
  }
  throw new UserError(`${modePath(dataDir)} must hold "demo" or "real"`);
}
