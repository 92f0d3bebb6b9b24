import { createHash } from 'node:crypto';
import { CallEvent } from '../gen/drover/v1/calls.js';
import { Purpose } from '../gen/drover/v1/cloud.js';
import { type Bus, persist } from './bus.js';
import { type Follower, followStream } from './follow.js';
import { scan } from './scan.js';
import { CALLS } from './streams.js';
import { escapeToken, keyOf, type ObjectName } from './subjects.js';

/** One of 256, so that the number of subjects does not grow with the names that have been used. */
const bucketOf = (name: ObjectName) => createHash('sha256').update(keyOf(name)).digest('hex').slice(0, 2);

/** The subject's last token, which lets a reader of one object's calls pass over nearly all others. */
function servedBy({ purpose, objects: [first, second] }: CallEvent): string {
  if (purpose === Purpose.RESYNC) return 'list';
  if (!first) return 'none';
  return second ? 'many' : bucketOf(first);
}

export function callSubject(event: CallEvent): string {
  const provider = escapeToken(event.account?.provider ?? '');
  return `calls.${provider}.${event.error ? 'failure' : 'success'}.${servedBy(event)}`;
}

/** Resolves once the event is stored, however long NATS is away. */
export async function publishCall(bus: Bus, event: CallEvent): Promise<void> {
  const payload = CallEvent.encode(event).finish();
  await persist(bus, 'publish a call event', () =>
    bus.js.publish(callSubject(event), payload, { msgID: event.id }),
  );
}

export function followCalls(
  bus: Bus,
  after: number,
  handle: (event: CallEvent, sequence: number) => void,
): Follower {
  return followStream(bus, CALLS, after, (message) => handle(CallEvent.decode(message.data), message.seq));
}

/** The calls that served any object of this name, oldest first, without the periodic lists. */
export async function readCallsFor(bus: Bus, name: ObjectName, since = 0): Promise<CallEvent[]> {
  const key = keyOf(name);
  const calls: CallEvent[] = [];
  const read = async (served: string) => {
    for await (const { data } of scan(bus, CALLS, { subject: `calls.*.*.${served}`, since })) {
      // Far cheaper than decoding a call for 500 others.
      if (!Buffer.from(data.buffer, data.byteOffset, data.length).includes(name.name)) continue;
      const call = CallEvent.decode(data);
      const objects = call.objects.filter((each) => each.name === name.name && keyOf(each) === key);
      if (objects.length > 0) calls.push({ ...call, objects });
    }
  };
  await Promise.all([read(bucketOf(name)), read('many')]);
  return calls.sort((a, b) => a.startedAt - b.startedAt);
}

/** The periodic lists that failed, of every account. */
export async function readFailedLists(bus: Bus, since = 0): Promise<CallEvent[]> {
  const calls: CallEvent[] = [];
  for await (const { data } of scan(bus, CALLS, { subject: 'calls.*.failure.list', since })) {
    calls.push({ ...CallEvent.decode(data), objects: [] });
  }
  return calls;
}
