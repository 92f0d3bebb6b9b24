import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { NO_SPACE, untilRoom } from '../../libs/eventlog/disk.js';
import type { NatsServer } from '../../libs/programs/nats-server.js';
import { readCredential, writePrivateFile } from '../../libs/service/data-dir.js';
import type { ChildSpec } from './child.js';
import { makeStoreReadable } from './nats-store.js';
import { LOOPBACK } from './ports.js';

export const natsStoreDir = (dataDir: string): string => join(dataDir, 'nats');

export const natsConfigFile = (dataDir: string): string => join(natsStoreDir(dataDir), 'server.conf');

export const natsUrl = (port: number): string => `nats://${LOOPBACK}:${port}`;

export const natsAuthorization = (token: string): string =>
  `authorization { token: ${JSON.stringify(token)} }`;

export function natsConfig(options: { listen: string; token: string }): string {
  return [
    '# Written anew at every start.',
    `listen: ${JSON.stringify(options.listen)}`,
    natsAuthorization(options.token),
    // Left to itself, NATS limits the whole store to three quarters of what was free when it started.
    'jetstream { sync_interval: always, max_file_store: 1024TB }',
    '',
  ].join('\n');
}

/** Writes the server's configuration into the data folder, which keeps the token off the command line. */
export function prepareNats(server: NatsServer, dataDir: string, port: number): ChildSpec {
  const folder = natsStoreDir(dataDir);
  const config = natsConfigFile(dataDir);
  const token = readCredential(dataDir, 'nats-token');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  makeStoreReadable(folder);
  writePrivateFile(config, natsConfig({ listen: `${LOOPBACK}:${port}`, token }));
  return {
    name: 'nats',
    run: { program: server.path, args: ['--config', config, '--store_dir', folder] },
    env: { PATH: process.env.PATH },
    probe: natsProbe(port, token),
    // After a write has failed, newer servers take no other.
    stuck: {
      shownBy: NO_SPACE,
      mendable: (signal) => untilRoom(folder, signal),
      reason: 'had met a full disk, which has room again',
    },
  };
}

/** The server takes clients only once JetStream has recovered its streams. */
export function natsProbe(port: number, token: string): ChildSpec['probe'] {
  return async () => {
    const connection = await connect({ servers: natsUrl(port), token, reconnect: false, timeout: 2000 });
    await connection.close();
  };
}
