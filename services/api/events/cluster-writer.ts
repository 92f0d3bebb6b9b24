import { setTimeout as sleep } from 'node:timers/promises';
import { apiPath, type KubeApi, KubeError } from '../../../libs/kube/api.js';
import type { Logger } from '../../../libs/service/logger.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { Collection } from '../collection.js';
import { EventRow } from './event-book.js';

const AT_ONCE = 4;
const IDLE_MS = 200;
const RETRY_MS = 2000;
/** A start sends the Events of this long ago again, in case it was down for them. Their names keep them single. */
const STALE_MS = 10 * 60_000;

export const EVENT_OUTCOMES = ['written', 'refused', 'failed', 'withheld'] as const;

interface WriterPorts {
  events: Collection;
  kube: KubeApi;
  observing(): boolean;
  count(outcome: (typeof EVENT_OUTCOMES)[number]): void;
  log: Logger;
  stopping: AbortSignal;
}

/** Copies Events to the cluster, where `kubectl describe` looks for them. One that falls behind skips ahead. */
export async function writeEventsToCluster(ports: WriterPorts): Promise<void> {
  const { events, kube, observing, count, log, stopping } = ports;
  let lastComplaint = '';

  async function deliver(row: EventRow): Promise<void> {
    while (!stopping.aborted && events.get(row.key) === row && Date.now() - row.lastAt < STALE_MS) {
      if (observing()) return count('withheld');
      try {
        await send(kube, row);
        lastComplaint = '';
        return count('written');
      } catch (error) {
        const refused = error instanceof KubeError && error.code < 500 && error.code !== 429;
        const complaint = error instanceof KubeError ? String(error.code) : 'unreachable';
        if (complaint !== lastComplaint)
          log.warn(`cannot write an Event to the cluster: ${messageOf(error)}`);
        lastComplaint = complaint;
        count(refused ? 'refused' : 'failed');
        if (refused) return;
        await sleep(RETRY_MS);
      }
    }
  }

  for (let index = 0; !stopping.aborted; ) {
    index = Math.max(index, events.firstIndex);
    const revisions = events.revisionsFrom(index, AT_ONCE);
    index += revisions.length;
    if (revisions.length === 0) await sleep(IDLE_MS);
    await Promise.all(revisions.map(({ after }) => after instanceof EventRow && deliver(after)));
  }
}

async function send(kube: KubeApi, { object, name, namespace }: EventRow): Promise<void> {
  try {
    const body = { ...object, metadata: { name, namespace } };
    await kube.request('POST', apiPath`/api/v1/namespaces/${namespace}/events`, { body });
  } catch (error) {
    if (!(error instanceof KubeError && error.code === 409)) throw error;
    const { count, message, lastTimestamp } = object;
    const path = apiPath`/api/v1/namespaces/${namespace}/events/${name}`;
    if (count > 1) await kube.request('PATCH', path, { body: { count, message, lastTimestamp } });
  }
}
