import {
  DiscardPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamManager,
  PersistMode,
  RetentionPolicy,
  StorageType,
  type StreamConfig,
  type StreamInfo,
  type StreamInfoRequestOptions,
} from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Logger } from '../service/logger.js';
import { messageOf, UserError } from '../util/errors.js';
import { CHECKPOINT_SUBJECTS } from './checkpoint-list.js';
import { refuseOldServer } from './server-version.js';

export const LOG = 'LOG';
export const LOG_END = 'LOG_END';
export const LOG_END_SUBJECT = 'end.log';
export const WAKE = 'WAKE';
export const CALLS = 'CALLS';
export const REFUSALS = 'REFUSALS';
/** A cache, which the controller makes once the log is long enough to need it. */
export const FLEET_CHECKPOINTS = 'FLEET_CHECKPOINTS';
/** Exists only from the start of a restore to its end. */
export const RESTORING = 'RESTORING';

/** A commit or call event names at most this many objects, since a message is capped at 1 MiB. */
export const MAX_OBJECTS_PER_MESSAGE = 500;

const NO_PEERS = 10005;
const NOT_CLUSTERED = 10074;
const HOUR_MS = 3_600_000;

const STREAMS = [
  // If the store fills up, refuse new commits rather than drop old ones.
  { name: LOG, subjects: ['log.>'], discard: DiscardPolicy.New, deny_delete: true },
  { name: LOG_END, subjects: [LOG_END_SUBJECT], max_msgs: 1 },
  // One pending wake-up per object: a newer one replaces the older.
  { name: WAKE, subjects: ['wake.>'], retention: RetentionPolicy.Workqueue, max_msgs_per_subject: 1 },
  {
    name: CALLS,
    subjects: ['calls.>'],
    max_age: nanos(30 * 24 * HOUR_MS),
    max_msgs: 2_000_000,
    duplicate_window: nanos(HOUR_MS),
  },
];

/** A message has under 2.5 kB. A limit in bytes would have NATS reserve them. */
const REFUSALS_STREAM = {
  name: REFUSALS,
  subjects: ['refusals.*'],
  max_age: nanos(30 * 24 * HOUR_MS),
  max_msgs: 20_000,
  max_msgs_per_subject: 2000,
};

interface StreamSetUp {
  serverVersion: string;
  replicas: number;
  makesStreams: boolean;
  log: Logger;
}

/** Makes the streams that are missing. One that exists keeps its operator's settings. */
export async function ensureStreams(manager: JetStreamManager, setUp: StreamSetUp): Promise<void> {
  const { serverVersion, replicas, makesStreams, log } = setUp;
  refuseOldServer(serverVersion, replicas);
  const warnIfTooFew = ({ config: { name, num_replicas: held } }: StreamInfo) => {
    if (held < replicas)
      log.warn(`${name} was made with ${held} of the ${replicas} replicas wanted; raise that in NATS`);
  };
  for (const config of STREAMS) {
    const info = await manager.streams.info(config.name).catch((error: unknown) => {
      if (!hasApiCode(error, JetStreamApiCodes.StreamNotFound)) throw error;
      if (!makesStreams) throw new Error(`the machine-controller has not made ${config.name}`);
      return make(manager, config, replicas);
    });
    if (config.name === LOG) {
      refuseOldServer(serverVersion, info.config.num_replicas);
      refuseVolatileLog(info.config);
    }
    warnIfTooFew(info);
  }
  // No decision needs it, so a server that will not have it must not stop the fleet.
  if (makesStreams)
    await ensureRefusalsStream(manager, replicas).then(warnIfTooFew, (error: unknown) =>
      log.warn(`cannot make ${REFUSALS}, so "drover events" will lack refused writes: ${messageOf(error)}`),
    );
}

export async function ensureRefusalsStream(manager: JetStreamManager, replicas: number): Promise<StreamInfo> {
  return (
    (await manager.streams.info(REFUSALS).catch(unlessMissing)) ?? make(manager, REFUSALS_STREAM, replicas)
  );
}

export async function ensureCheckpointStream(manager: JetStreamManager, replicas: number): Promise<void> {
  if (await manager.streams.info(FLEET_CHECKPOINTS).catch(unlessMissing)) return;
  await make(manager, { name: FLEET_CHECKPOINTS, subjects: [CHECKPOINT_SUBJECTS] }, replicas);
}

function make(manager: JetStreamManager, config: Partial<StreamConfig> & { name: string }, replicas: number) {
  return manager.streams
    .add({ ...config, storage: StorageType.File, num_replicas: replicas })
    .catch((error) => {
      throw explainRefusal(error, replicas);
    });
}

function explainRefusal(error: unknown, replicas: number): unknown {
  if (hasApiCode(error, NOT_CLUSTERED))
    return new UserError(`DROVER_NATS_REPLICAS is ${replicas}, but this NATS server is not in a cluster`);
  if (!hasApiCode(error, NO_PEERS)) return error;
  // Worth another try, as in a cluster's first seconds. But NATS 2.10.27 can start a server that never joins.
  return new Error(
    `fewer than ${replicas} NATS servers can take a stream (${messageOf(error)}). If this lasts while all run and have room, restart them`,
  );
}

/** A stream's settings can undo the server's syncing. NATS tells no client whether the server itself syncs. */
function refuseVolatileLog({ storage, persist_mode }: StreamConfig): void {
  if (storage === StorageType.File && persist_mode !== PersistMode.Async) return;
  const setting = storage === StorageType.File ? `persist_mode: ${persist_mode}` : `storage: ${storage}`;
  throw new UserError(
    `${LOG} was made with "${setting}", so NATS acknowledges changes that are not on disk. ` +
      'NATS cannot change that on a stream: move the log to one that is stored in files and written at once',
  );
}

/** The leader's word. While a stream has none, any server answers from its own copy, which may be behind. */
export async function streamInfo(
  manager: JetStreamManager,
  stream: string,
  options?: Partial<StreamInfoRequestOptions>,
): Promise<StreamInfo> {
  const info = await manager.streams.info(stream, options);
  if (info.cluster?.replicas?.length && !info.cluster.leader)
    throw new Error(`${stream} has no leader, which needs a majority of the NATS servers`);
  return info;
}

export async function refuseUnfinishedRestore(manager: JetStreamManager): Promise<void> {
  if (!(await manager.streams.info(RESTORING).catch(unlessMissing))) return;
  throw new UserError('a restore is under way or was interrupted; run "drover restore" again to finish it');
}

export function unlessMissing(error: unknown): undefined {
  if (hasApiCode(error, JetStreamApiCodes.StreamNotFound)) return undefined;
  throw error;
}

export function hasApiCode(error: unknown, code: number): boolean {
  return error instanceof JetStreamApiError && error.code === code;
}
