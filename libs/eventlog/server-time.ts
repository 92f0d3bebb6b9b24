import { randomUUID } from 'node:crypto';
import { AckPolicy, DeliverPolicy } from '@nats-io/jetstream';
import type { Bus } from './bus.js';
import { LOG } from './streams.js';

/** The NATS server's clock. Version 2.9 tells it only as the time at which something was made. */
export async function serverTime({ manager }: Bus): Promise<number> {
  const { name, created } = await manager.consumers.add(LOG, {
    name: `clock-${randomUUID()}`,
    deliver_policy: DeliverPolicy.New,
    ack_policy: AckPolicy.None,
    mem_storage: true,
    num_replicas: 1,
  });
  manager.consumers.delete(LOG, name).catch(() => 'the server drops an idle one anyway');
  return Date.parse(created);
}
