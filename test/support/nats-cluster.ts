import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { pino } from 'pino';
import { LOOPBACK, Ports } from '../../cli/local/ports.js';
import { issue, newAuthority } from '../../cli/up/cluster/certificates.js';
import { SERVICE_NAMES } from '../../cli/up/services.js';
import { openBus } from '../../libs/eventlog/bus.js';
import { OLDEST_CLUSTER } from '../../libs/eventlog/server-version.js';
import { obtainNatsServer } from '../../libs/programs/nats-server.js';
import { thisHost } from '../../libs/programs/run.js';
import { connectionOptions } from '../../libs/service/nats-access.js';
import { recordOutput } from './output.js';
import { makeTempDir, ROOT, removeDir, testProcess } from './processes.js';

const NAMES = ['nats-0', 'nats-1', 'nats-2'];
const USERS = [...SERVICE_NAMES, 'admin'];

export const obtainNatsClusterServer = () => obtainNatsServer(thisHost, OLDEST_CLUSTER);

export const passwordOf = (user: string) => `secret-of-${user}`;

/** A new authority, and its certificate for loopback. */
export async function writeTlsFiles(folder: string, name: string) {
  const authority = await newAuthority(`${name}-ca`);
  const { cert, key } = await issue(authority, { user: name }, [LOOPBACK, 'localhost']);
  const write = (file: string, pem: string) => {
    writeFileSync(join(folder, file), pem, { mode: 0o600 });
    return join(folder, file);
  };
  return {
    caFile: write(`${name}-ca.crt`, authority.cert),
    certFile: write(`${name}.crt`, cert),
    keyFile: write(`${name}.key`, key),
  };
}

/** Three servers on loopback, which run deploy/nats/cluster.conf as it is shipped. */
export async function startNatsCluster() {
  const { path: program } = await obtainNatsClusterServer();
  const folder = makeTempDir();
  const { caFile, certFile, keyFile } = await writeTlsFiles(folder, 'nats');
  const ports = new Ports();
  const reserve = () => Promise.all(NAMES.map(async () => `${LOOPBACK}:${await ports.reserve()}`));
  const [listens, routes] = [await reserve(), await reserve()];
  const urls = listens.map((address) => `nats://${address}`);
  const access = (user: string, url = urls.join(',')) => ({ url, caFile, user, password: passwordOf(user) });
  const passwords = USERS.map((user) => [
    `NATS_PASSWORD_${user.toUpperCase().replaceAll('-', '_')}`,
    passwordOf(user),
  ]);

  const node = (name: string, index: number) => ({
    name,
    url: urls[index],
    ...testProcess({
      name,
      run: { program, args: ['--config', join(ROOT, 'deploy/nats/cluster.conf')] },
      // A paused server would not heed the SIGTERM that follows the death of the test.
      stateless: true,
      env: {
        PATH: process.env.PATH,
        // With more, 2.10.27 can lose a race as it starts, and then never speaks to its peers.
        GOMAXPROCS: '1',
        NATS_NAME: name,
        NATS_LISTEN: listens[index],
        NATS_CLUSTER_LISTEN: routes[index],
        NATS_ROUTES: JSON.stringify(routes.map((address) => `nats://${address}`)),
        NATS_STORE_DIR: join(folder, name),
        NATS_CERT_FILE: certFile,
        NATS_KEY_FILE: keyFile,
        NATS_CA_FILE: caFile,
        ...Object.fromEntries(passwords),
      },
      async probe() {
        const options = connectionOptions(access('admin', urls[index]));
        await (await connect({ ...options, reconnect: false, timeout: 2000 })).close();
      },
    }),
  });
  const nodes = NAMES.map(node);
  const buses = [];
  const output = recordOutput('nats-clients');
  const stop = async () => {
    await Promise.all(buses.map((bus) => bus.close()));
    await Promise.all(nodes.map(({ dispose }) => dispose()));
    output.finished = true;
    ports.release();
    removeDir(folder);
  };
  try {
    for (const { start } of nodes) await start();
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    nodes,
    url: urls.join(','),
    caFile,
    access,
    stop,
    /** It is closed with the cluster. */
    async openBus(user: string, options = {}) {
      const log = pino({ level: 'warn' }, { write: (line) => output.lines.push(line) });
      const bus = await openBus({ ...access(user), replicas: 3, name: 'test', log, ...options });
      buses.push(bus);
      return bus;
    },
  };
}

export type NatsCluster = Awaited<ReturnType<typeof startNatsCluster>>;
