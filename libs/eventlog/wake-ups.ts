import { AckPolicy, type ConsumerMessages, type JsMsg } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import { WakeUp } from '../gen/drover/v1/log.js';
import { type Clock, systemClock } from '../util/clock.js';
import { type Bus, persist } from './bus.js';
import { whileReliable } from './consume.js';
import { WAKE } from './streams.js';
import { keyOf } from './subjects.js';

const REDELIVERY_MS = 5000;

/** Replaces the object's pending wake-up. */
export async function scheduleWakeUp(bus: Bus, object: ObjectRef, dueAt: number): Promise<void> {
  const payload = WakeUp.encode({ object, dueAt }).finish();
  await persist(bus, 'schedule a wake-up', () => bus.js.publish(`wake.${keyOf(object)}`, payload));
}

/** Hands over each wake-up once it is due, until the bus closes. Replicas share a `durable` name. */
export async function consumeWakeUps(
  bus: Bus,
  durable: string,
  wake: (object: ObjectRef, dueAt: number) => void,
  clock: Pick<Clock, 'now'> = systemClock,
): Promise<void> {
  const handle = (message: JsMsg) => {
    const { object, dueAt } = WakeUp.decode(message.data);
    const remaining = dueAt - clock.now();
    if (remaining > 0) return message.nak(remaining);
    if (object) wake(object, dueAt);
    message.ack();
  };
  try {
    while (!bus.closed.aborted) {
      const messages = await persist(bus, 'consume wake-ups', () => open(bus, durable));
      for await (const message of whileReliable(bus, messages)) handle(message);
    }
  } catch (error) {
    if (!bus.closed.aborted) throw error;
  }
}

async function open({ manager, js }: Bus, durable: string): Promise<ConsumerMessages> {
  const info = await manager.consumers.add(WAKE, {
    durable_name: durable,
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(REDELIVERY_MS),
    // A parked wake-up counts as pending, and the default of 1,000 would block all the rest.
    max_ack_pending: -1,
  });
  return js.consumers
    .getConsumerFromInfo(info)
    .consume({ max_messages: 1000, expires: 10_000, idle_heartbeat: 2000 });
}
