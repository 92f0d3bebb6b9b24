import { randomUUID } from 'node:crypto';
import { AckPolicy, DeliverPolicy, type JsMsg } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Bus } from './bus.js';

/** Other work gets its turn between batches. */
const BATCH_SIZE = 500;
const BATCH_WAIT_MS = 2000;
const IDLE_CONSUMER_MS = 30_000;

export interface ScanRange {
  subject?: string;
  /** By the server's clock. */
  since?: number;
}

/** Reads what a stream holds now, in order. Unlike a Follower, it gives up in an outage. */
export async function* scan(
  bus: Bus,
  stream: string,
  { subject, since }: ScanRange = {},
): AsyncGenerator<JsMsg> {
  const info = await bus.manager.consumers.add(stream, {
    name: `scan-${randomUUID()}`,
    filter_subject: subject,
    ...(since && { deliver_policy: DeliverPolicy.StartTime, opt_start_time: new Date(since).toISOString() }),
    ack_policy: AckPolicy.None,
    inactive_threshold: nanos(IDLE_CONSUMER_MS),
    mem_storage: true,
    num_replicas: 1,
  });
  const consumer = bus.js.consumers.getConsumerFromInfo(info);
  try {
    for (let delivered = 0; delivered < info.num_pending; ) {
      const wanted = Math.min(BATCH_SIZE, info.num_pending - delivered);
      const batch: JsMsg[] = [];
      for await (const message of await consumer.fetch({ max_messages: wanted, expires: BATCH_WAIT_MS })) {
        if (message.info.deliverySequence !== ++delivered)
          throw new Error(`a message of ${stream} was lost on the way`);
        batch.push(message);
      }
      yield* batch;
      if (batch.length === wanted) continue;
      // The rest may have been purged meanwhile.
      const now = await consumer.info();
      if (now.delivered.consumer_seq !== delivered)
        throw new Error(`a message of ${stream} was lost on the way`);
      if (now.num_pending === 0) return;
    }
  } finally {
    consumer.delete().catch(() => 'the server drops an idle one anyway');
  }
}
