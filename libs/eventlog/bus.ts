import { type JetStreamClient, type JetStreamManager, jetstream, jetstreamManager } from '@nats-io/jetstream';
import { AuthorizationError, connect, createInbox, type NatsConnection } from '@nats-io/transport-node';
import type { Logger } from '../service/logger.js';
import {
  connectionOptions,
  describeCredential,
  type NatsAccess,
  type NatsSettings,
  natsAccess,
} from '../service/nats-access.js';
import type { Readiness } from '../service/readiness.js';
import type { Service } from '../service/run-service.js';
import { type MonotonicClock, monotonicClock, sleepOn } from '../util/clock.js';
import { messageOf, UserError } from '../util/errors.js';
import { warnOfSilentServers } from './redundancy.js';
import { refuseOldServer } from './server-version.js';
import { StoreHealth } from './store-health.js';
import { ensureStreams, refuseUnfinishedRestore } from './streams.js';

const RETRY_MS = 250;
const COMPLAIN_EVERY_MS = 10_000;
const REQUEST_TIMEOUT_MS = 3000;
/** A server that hangs closes no connection. It is left within 6 s, and not waited for again. */
const QUICK_FAILOVER = { pingInterval: 2000, timeout: 3000 };

/** What a service waits for, in its Readiness, while it has no connection. */
export const NATS = 'NATS';

export interface Bus {
  connection: NatsConnection;
  js: JetStreamClient;
  manager: JetStreamManager;
  log: Logger;
  /** How many servers hold a stream that is made. */
  replicas: number;
  store: StoreHealth;
  /** Aborted when the bus is closed. Retry loops end with it. */
  closed: AbortSignal;
  /** Paces the retries, in place of the host's clock. */
  timers?: MonotonicClock;
  /** A subject for replies, which this user may subscribe to. */
  newInbox(): string;
  onReconnect(listener: () => void): () => void;
  close(): Promise<void>;
}

interface BusOptions extends NatsAccess {
  replicas?: number;
  /** Without this right, it waits for another process to make them. */
  makesStreams?: boolean;
  store?: StoreHealth;
  name: string;
  log: Logger;
  onConnectivity?: (connected: boolean) => void;
}

/** Connects a service to NATS, reports the connection in its readiness, and closes it at shutdown. */
export async function joinBus(
  service: Service<NatsSettings>,
  readiness: Readiness,
  store = new StoreHealth(service.settings.natsStoreDir),
): Promise<Bus> {
  const { settings, log } = service;
  const isController = service.name === 'machine-controller';
  await store.watch(service.stopping, (fault) => {
    readiness.faults.set('store', fault);
    // Every service sees the same disk, and one of them is enough on the terminal.
    if (fault) log[isController ? 'error' : 'warn'](fault);
    else log.info('the log is no longer known to refuse writes');
  });
  const bus = await openBus({
    ...natsAccess(settings, service.dataDir),
    replicas: settings.natsReplicas,
    // The token may do anything. Of the users, only the controller's may make streams.
    makesStreams: !settings.natsUser || isController,
    store,
    name: service.name,
    log,
    onConnectivity: (connected) => readiness.set(NATS, connected),
  });
  service.onStop(() => bus.close());
  await persist(bus, 'look for a restore', () => refuseUnfinishedRestore(bus.manager));
  if (settings.natsReplicas > 1 && isController) warnOfSilentServers(bus);
  return bus;
}

/** Waits for the server as long as it takes, makes the streams, and reconnects without limit. */
export async function openBus(options: BusOptions): Promise<Bus> {
  const { name, log, onConnectivity, replicas = 1, makesStreams = true, store = new StoreHealth() } = options;
  const closing = new AbortController();
  const waiting = { log, closed: closing.signal };
  const connection = await persist(waiting, 'connect to NATS', () =>
    connect({
      ...connectionOptions(options),
      name,
      maxReconnectAttempts: -1,
      reconnectTimeWait: RETRY_MS,
      ...(replicas > 1 ? QUICK_FAILOVER : { pingInterval: 5000 }),
      noAsyncTraces: true,
    }).catch((error: unknown) => {
      // A server that waited too long for the credential has not judged it.
      throw error instanceof AuthorizationError && !/timeout/i.test(error.message)
        ? new UserError(`NATS refused ${describeCredential(options)}`)
        : error;
    }),
  );
  const manager = await jetstreamManager(connection, { checkAPI: false, timeout: REQUEST_TIMEOUT_MS });
  const setUp = { serverVersion: connection.info?.version ?? '', replicas, makesStreams, log };
  await persist(waiting, 'set up the streams', () => ensureStreams(manager, setUp)).catch(async (error) => {
    await connection.close();
    throw error;
  });
  onConnectivity?.(true);

  const { inboxPrefix } = connectionOptions(options);
  const reconnectListeners = new Set<() => void>();
  void (async () => {
    for await (const { type } of connection.status()) {
      if (type !== 'disconnect' && type !== 'reconnect') continue;
      if (type === 'reconnect' && connection.info) refuseOldServer(connection.info.version, replicas);
      if (type === 'reconnect') log.info('NATS is back');
      else log.warn('lost NATS; reconnecting');
      onConnectivity?.(type === 'reconnect');
      if (type === 'reconnect') for (const listener of reconnectListeners) listener();
    }
    if (!closing.signal.aborted) throw new UserError('NATS closed the connection for good');
  })();

  return {
    connection,
    js: jetstream(connection, { timeout: REQUEST_TIMEOUT_MS }),
    manager,
    replicas,
    store,
    ...waiting,
    newInbox: () => createInbox(inboxPrefix),
    onReconnect(listener) {
      reconnectListeners.add(listener);
      return () => reconnectListeners.delete(listener);
    },
    async close() {
      closing.abort();
      await connection.close();
    },
  };
}

/** Repeats an idempotent operation until it works, it throws a UserError, or the bus is closed. */
export async function persist<T>(
  bus: Pick<Bus, 'log' | 'closed' | 'timers'>,
  what: string,
  operation: () => Promise<T>,
): Promise<T> {
  const { timers = monotonicClock } = bus;
  let quietUntil = 0;
  for (;;) {
    bus.closed.throwIfAborted();
    try {
      return await operation();
    } catch (error) {
      if (error instanceof UserError) throw error;
      if (timers.now() >= quietUntil) {
        bus.log.warn(`cannot ${what} yet: ${messageOf(error)}`);
        quietUntil = timers.now() + COMPLAIN_EVERY_MS;
      }
      await sleepOn(timers, RETRY_MS);
    }
  }
}
