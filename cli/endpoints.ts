import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { writePrivateFile } from '../libs/service/data-dir.js';
import { messageOf, UserError } from '../libs/util/errors.js';

/** Where a running `drover up` can be reached. It holds no secret. */
export interface Endpoints {
  /** The machine-controller's gRPC address, as HOST:PORT. */
  controller: string;
  /** A nats:// URL. */
  nats: string;
  /** The URL to scrape. */
  metrics: string;
  api?: string;
  /** The web console's URL. `drover console` adds a token to it. */
  console?: string;
  /** By service name, the URL of its /readyz. Its /healthz and /metrics are beside that. */
  health?: Record<string, string>;
  kubeconfig?: string;
  clusterKubeconfig?: string;
  simulator?: string;
  /** The folder of the scheduled backups. */
  backups?: string;
  /** By service name, and `nats`. */
  pids: Record<string, number>;
}

const pathIn = (dataDir: string) => join(dataDir, 'endpoints.json');

/** Gives undefined unless `drover up` has become ready. One that was killed leaves its file behind. */
export function readEndpoints(dataDir: string): Endpoints | undefined {
  const path = pathIn(dataDir);
  try {
    const endpoints: Partial<Endpoints> | null = JSON.parse(readFileSync(path, 'utf8'));
    if (typeof endpoints?.controller !== 'string') throw new Error('it names no controller');
    return endpoints as Endpoints;
  } catch (error) {
    if (!existsSync(path)) return undefined;
    throw new UserError(`cannot read ${path}, which "drover up" writes: ${messageOf(error)}`);
  }
}

export function writeEndpoints(dataDir: string, endpoints: Endpoints): void {
  writePrivateFile(pathIn(dataDir), `${JSON.stringify(endpoints, null, 2)}\n`);
}

export function removeEndpoints(dataDir: string): void {
  rmSync(pathIn(dataDir), { force: true });
}
