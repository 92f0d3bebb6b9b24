import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import type { NatsServer } from '../../libs/programs/nats-server.js';
import { readCredential, writePrivateFile } from '../../libs/service/data-dir.js';
import type { ChildSpec } from './child.js';
import { dropMisleadingIndexes } from './nats-index.js';
import { LOOPBACK } from './ports.js';

export const natsUrl = (port: number): string => `nats://${LOOPBACK}:${port}`;

export const natsAuthorization = (token: string): string =>
  `authorization { token: ${JSON.stringify(token)} }`;

export function natsConfig(options: { listen: string; token: string }): string {
  return [
    '# Written anew at every start.',
    `listen: ${JSON.stringify(options.listen)}`,
    natsAuthorization(options.token),
    'jetstream { sync_interval: always }',
    '',
  ].join('\n');
}

/** Writes the server's configuration into the data folder, which keeps the token off the command line. */
export function prepareNats(server: NatsServer, dataDir: string, port: number): ChildSpec {
  const folder = join(dataDir, 'nats');
  const config = join(folder, 'server.conf');
  const token = readCredential(dataDir, 'nats-token');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  dropMisleadingIndexes(folder);
  writePrivateFile(config, natsConfig({ listen: `${LOOPBACK}:${port}`, token }));
  return {
    name: 'nats',
    run: { program: server.path, args: ['--config', config, '--store_dir', folder] },
    env: { PATH: process.env.PATH },
    probe: natsProbe(port, token),
  };
}

/** The server takes clients only once JetStream has recovered its streams. */
export function natsProbe(port: number, token: string): ChildSpec['probe'] {
  return async () => {
    const connection = await connect({ servers: natsUrl(port), token, reconnect: false, timeout: 2000 });
    await connection.close();
  };
}
