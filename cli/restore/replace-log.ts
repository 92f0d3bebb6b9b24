// Swaps the log's content. From the first step to the last, a marker stream keeps every service from starting.
import { setTimeout as sleep } from 'node:timers/promises';
import { StorageType, type StreamConfig } from '@nats-io/jetstream';
import type { Bus } from '../../libs/eventlog/bus.js';
import { CHECKPOINTS } from '../../libs/eventlog/checkpoint-store.js';
import {
  FLEET_CHECKPOINTS,
  LOG,
  LOG_END,
  RESTORING,
  streamInfo,
  unlessMissing,
  WAKE,
} from '../../libs/eventlog/streams.js';
import type { Backup_Entry } from '../../libs/gen/drover/v1/oversight.js';
import { UserError } from '../../libs/util/errors.js';

/** Takes up the sequences that compaction has emptied, since a stream cannot skip any. No object has it. */
const FILLER = 'log.filler';
const IN_FLIGHT = { messages: 256, bytes: 4 * 2 ** 20 };
const PUBLISH_TIMEOUT_MS = 30_000;
/** A service is always waiting for commits, but for the moments between two of its requests. */
const READER_CHECKS = { count: 3, gapMs: 150 };

/** Kept in the marker, so that a restore which was cut off loses none of it. */
export interface Predecessor {
  config: StreamConfig;
  epoch: number;
}

export async function unfinishedRestore({ manager }: Bus): Promise<Predecessor | undefined> {
  const marker = await manager.streams.info(RESTORING).catch(unlessMissing);
  return marker && JSON.parse(marker.config.description ?? '');
}

export async function refuseReaders({ manager }: Bus): Promise<void> {
  for (let check = 0; check < READER_CHECKS.count; check++) {
    if (check > 0) await sleep(READER_CHECKS.gapMs);
    for await (const { name, num_waiting } of manager.consumers.list(LOG)) {
      if (name.startsWith('follow-') && num_waiting > 0)
        throw new UserError("Drover's services are running on this log; stop them first");
    }
  }
}

export async function markRestoring({ manager }: Bus, predecessor: Predecessor): Promise<void> {
  await manager.streams.add({
    name: RESTORING,
    subjects: ['restoring'],
    description: JSON.stringify(predecessor),
    storage: StorageType.File,
    num_replicas: predecessor.config.num_replicas,
  });
}

/** Each entry gets the sequence that it names. Safe to repeat while the marker is there. */
export async function replaceLog(
  bus: Bus,
  config: StreamConfig,
  entries: AsyncIterable<Backup_Entry>,
): Promise<void> {
  const { streams } = bus.manager;
  await streams.delete(LOG).catch(unlessMissing);
  await streams.delete(CHECKPOINTS).catch(unlessMissing);
  await streams.delete(FLEET_CHECKPOINTS).catch(unlessMissing);
  await streams.purge(WAKE);
  await streams.purge(LOG_END);
  await streams.add(config);

  let batch: Backup_Entry[] = [];
  let [count, last, bytes] = [0, 0, 0];
  const flush = async () => {
    await Promise.all(batch.map((entry) => store(bus, entry)));
    [batch, bytes] = [[], 0];
  };
  const add = async (entry: Backup_Entry) => {
    bytes += entry.data.length;
    if (batch.push(entry) === IN_FLIGHT.messages || bytes > IN_FLIGHT.bytes) await flush();
  };
  for await (const entry of entries) {
    if (count++ === 0 && entry.sequence > 1) await streams.purge(LOG, { seq: entry.sequence });
    else
      while (++last < entry.sequence) await add({ sequence: last, subject: FILLER, data: new Uint8Array() });
    await add(entry);
    last = entry.sequence;
  }
  await flush();
  if ((await streamInfo(bus.manager, LOG)).state.messages > count)
    await streams.purge(LOG, { filter: FILLER });

  const { state } = await streamInfo(bus.manager, LOG);
  if (state.messages !== count || state.last_seq !== last)
    throw new Error(`the log holds ${state.messages} commits in place of ${count}`);
  await streams.delete(RESTORING);
}

async function store({ js }: Bus, { sequence, subject, data }: Backup_Entry): Promise<void> {
  const { seq } = await js.publish(subject, data, { timeout: PUBLISH_TIMEOUT_MS });
  if (seq !== sequence) throw new Error(`commit ${sequence} was stored as ${seq}`);
}
