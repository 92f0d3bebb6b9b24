import { DeliverPolicy, type StoredMsg } from '@nats-io/jetstream';
import type { Bus } from './bus.js';
import { Cursor, type Delivery } from './cursor.js';
import { streamInfo } from './streams.js';

/** Empty pulls in a row, after which the server is not going to deliver what it has. */
const PATIENCE = 5;
/** A backup is read only as fast as its pipe takes it. */
const IDLE_CONSUMER_MS = 300_000;

export interface ScanRange {
  subject?: string;
  /** By the server's clock. */
  since?: number;
  /** A sequence, in place of a time. */
  after?: number;
  /** NATS still reads each message and checks its checksum, but sends no data. */
  headersOnly?: boolean;
}

/** Reads what a stream holds now, in order. Unlike a Follower, it gives up in an outage. */
export async function* scan(bus: Bus, stream: string, range: ScanRange = {}): AsyncGenerator<Delivery> {
  const { subject, since, after = 0, headersOnly } = range;
  const end = await lastSequence(bus, stream, range);
  if (end <= after) return;
  const cursor = await Cursor.open(bus, stream, 'scan', {
    idleMs: IDLE_CONSUMER_MS,
    filter_subject: subject,
    headers_only: headersOnly,
    ...(since && { deliver_policy: DeliverPolicy.StartTime, opt_start_time: new Date(since).toISOString() }),
    ...(after > 0 && { deliver_policy: DeliverPolicy.StartSequence, opt_start_seq: after + 1 }),
  });
  const lost = () => new Error(`a message of ${stream} was lost on the way`);
  try {
    for (let position = after, empty = 0; ; ) {
      empty++;
      for await (const message of cursor.pull()) {
        [position, empty] = [message.seq, 0];
        yield message;
        if (position >= end) return;
      }
      if (cursor.ending === 'broken') throw lost();
      if (empty === 0) continue;
      const reached = await cursor.serverPosition();
      if (reached === undefined) throw lost();
      // The rest may have been purged meanwhile, or be unreadable.
      if (!(await messageAfter(bus, stream, Math.max(position, reached), subject))) return;
      if (empty === PATIENCE) throw lost();
    }
  } finally {
    cursor.close();
  }
}

/** Asks the stream's leader, never a replica that may be behind. */
export function messageAfter(
  { manager }: Pick<Bus, 'manager'>,
  stream: string,
  sequence: number,
  subject = '>',
): Promise<StoredMsg | null> {
  const query = { seq: sequence + 1, next_by_subj: subject };
  return manager.streams.getMessage(stream, query);
}

/** 0 if there is none. */
async function lastSequence({ manager }: Bus, stream: string, { subject, since = 0 }: ScanRange) {
  if (!subject) {
    const { messages, last_seq, last_ts } = (await streamInfo(manager, stream)).state;
    return messages > 0 && Date.parse(last_ts) >= since ? last_seq : 0;
  }
  const last = await manager.streams.getMessage(stream, { last_by_subj: subject });
  return last && last.time.getTime() >= since ? last.seq : 0;
}
