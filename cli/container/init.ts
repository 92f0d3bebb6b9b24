import { mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ensureCredential, readCredential, writePrivateFile } from '../../libs/service/data-dir.js';
import { UserError } from '../../libs/util/errors.js';
import { initDataFolder, modeOf, modePath, recordedMode } from '../local/data-folder.js';
import { natsAuthorization } from '../local/nats.js';
import { DEMO_AWS_PROFILE, ensureDemoSecrets } from '../up/demo.js';

interface Volumes {
  dataDir: string;
  /** Apart from the data folder, so that Grafana never sees Drover's tokens. */
  grafanaDir: string;
  demo: boolean;
}

/** Runs at every start, and keeps what an earlier one generated. */
export function initVolumes({ dataDir, grafanaDir, demo }: Volumes): void {
  checkOwner(dataDir);
  checkStack(dataDir, demo);
  initDataFolder(dataDir, demo);
  ensureCredential(grafanaDir, 'admin-password');

  mkdirSync(join(dataDir, 'nats'), { recursive: true, mode: 0o700 });
  const authorization = natsAuthorization(readCredential(dataDir, 'nats-token'));
  writePrivateFile(join(dataDir, 'nats/authorization.conf'), `${authorization}\n`);

  if (demo) {
    ensureDemoSecrets(dataDir);
    writePrivateFile(join(dataDir, 'demo-aws-credentials'), DEMO_AWS_PROFILE);
  }
}

function checkOwner(dataDir: string): void {
  const owner = statSync(modePath(dataDir), { throwIfNoEntry: false })?.uid;
  if (owner !== undefined && owner !== process.getuid?.()) {
    throw new UserError(`this project's volumes belong to uid ${owner}. Set DROVER_UID=${owner}.`);
  }
}

/** The two stacks have their own project names, but -p or COMPOSE_PROJECT_NAME can give both the same. */
function checkStack(dataDir: string, demo: boolean): void {
  const mode = recordedMode(dataDir);
  if (mode !== modeOf(!demo)) return;
  throw new UserError(
    `this project's volumes hold the log of a ${mode} fleet, whose instances would all look missing. ` +
      `${demo ? 'Add' : 'Leave out'} docker-compose.real.yml, or choose another project name.`,
  );
}
