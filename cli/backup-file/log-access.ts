// Reaches the log wherever it is: in a running Drover, in a NATS server of its own, or in a stopped data folder.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { pino } from 'pino';
import { type Bus, openBus } from '../../libs/eventlog/bus.js';
import { obtainNatsServer } from '../../libs/programs/nats-server.js';
import { natsSettings } from '../../libs/service/catalog.js';
import { connectionOptions, type NatsSettings, natsAccess } from '../../libs/service/nats-access.js';
import { loadSettings } from '../../libs/service/settings.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { readEndpoints } from '../endpoints.js';
import { Child } from '../local/child.js';
import { Claims } from '../local/claims.js';
import { natsUrl, prepareNats } from '../local/nats.js';
import { Ports } from '../local/ports.js';
import type { GlobalOptions } from '../options.js';
import { note } from '../terminal.js';

const CONNECT_MS = 5000;
/** The server reads a long log before it takes clients. */
const START_MS = 300_000;

export interface LogOptions extends GlobalOptions {
  natsUrl?: string;
}

interface Access<T> {
  dataDir: string;
  /** Runs only where no server is running, before one is started on the data folder. */
  prepareFolder(): void;
  work(bus: Bus): Promise<T>;
}

export const noLog = (dataDir: string, verb: string) =>
  new UserError(`there is no log to ${verb} for the data folder ${dataDir}`);

export function requireLogFolder(dataDir: string, verb: string): void {
  if (!existsSync(join(dataDir, 'nats'))) throw noLog(dataDir, verb);
}

export async function withLog<T>(options: LogOptions, access: Access<T>): Promise<T> {
  const { dataDir } = access;
  if (options.controller)
    throw new UserError('the log is reached through NATS; give --nats-url, not --controller');
  const ofUp = options.natsUrl ? undefined : readEndpoints(dataDir)?.nats;
  // One that was killed leaves its endpoints behind.
  if (ofUp && (await whyUnreachable(ownServer(ofUp), dataDir)) === undefined)
    return onBus(ownServer(ofUp), access);

  const url = options.natsUrl || process.env.DROVER_NATS_URL;
  if (!url) return onOwnServer(access);
  const server = { ...loadSettings(natsSettings, []), natsUrl: url };
  const reason = await whyUnreachable(server, dataDir);
  if (reason !== undefined) throw new UserError(`cannot reach NATS: ${reason}`);
  return onBus(server, access);
}

/** The data folder's server takes the token, whatever the variables say of another. */
export const ownServer = (url: string): NatsSettings => ({
  ...loadSettings(natsSettings, [], {}),
  natsUrl: url,
});

async function whyUnreachable(server: NatsSettings, dataDir: string): Promise<string | undefined> {
  try {
    const options = connectionOptions(natsAccess(server, dataDir));
    await (await connect({ ...options, reconnect: false, timeout: CONNECT_MS })).close();
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export async function onBus<T>(
  server: NatsSettings,
  { dataDir, work }: Omit<Access<T>, 'prepareFolder'>,
): Promise<T> {
  const log = pino({ level: 'silent' });
  const bus = await openBus({
    ...natsAccess(server, dataDir),
    replicas: server.natsReplicas,
    name: 'drover',
    log,
  });
  try {
    return await work(bus);
  } finally {
    await bus.close();
  }
}

/** Holds the folder as `drover up` does, so that two servers never share its files. */
async function onOwnServer<T>(access: Access<T>): Promise<T> {
  const { dataDir } = access;
  access.prepareFolder();
  const claims = new Claims(dataDir);
  await claims.lock();
  const ports = new Ports();
  let server: Child | undefined;
  try {
    const program = await obtainNatsServer({ env: process.env, say: note });
    await claims.endLeftovers(note);
    const port = await ports.reserve();
    server = new Child(prepareNats(program, dataDir, port), () => {});
    if (server.pid) claims.add('nats', server.pid);
    await server.ready(START_MS);
    return await onBus(ownServer(natsUrl(port)), access);
  } finally {
    await server?.stop();
    if (server?.pid) claims.remove('nats', server.pid);
    ports.release();
    claims.unlock();
  }
}
