import { JetStreamApiCodes, JetStreamApiError } from '@nats-io/jetstream';
import { TimeoutError } from '@nats-io/transport-node';
import { Commit } from '../gen/drover/v1/log.js';
import { UserError } from '../util/errors.js';
import { type Bus, persist } from './bus.js';
import { commitAfter, subjectOf } from './commits.js';
import { NO_SPACE } from './disk.js';
import { hasApiCode, LOG, streamInfo } from './streams.js';
import type { ObjectName } from './subjects.js';

const TRY_AGAIN = [
  // JetStream is starting up or electing a leader.
  10008,
  // An earlier append on the subject is still being replicated. It may be this very commit, and it may yet fail.
  10164,
  // The stream's queue is full.
  10167,
];
/** The account's limit, and the server's. A stream's own limit has no code of its own. */
const OUT_OF_RESOURCES = [10002, 10023];
/** Room for the header that carries the expected sequence. */
const HEADER_BYTES = 1024;

/** Resolves to the commit's sequence, or to "conflict" if the subject has moved on. */
export type Append = (commit: Commit, object: ObjectName, expected: number) => Promise<number | 'conflict'>;

/** The server is there but will not store the commit, as when its disk is full. */
export class AppendRefused extends UserError {}

/** Keeps trying through an outage, until it knows whether the commit was stored. */
export function appender(bus: Bus): Append {
  return (commit, object, expected) => {
    const payload = Commit.encode(commit).finish();
    return persist(bus, 'append to the log', async () => {
      if (payload.length + HEADER_BYTES > (bus.connection.info?.max_payload ?? Number.POSITIVE_INFINITY)) {
        throw new AppendRefused(`the change takes ${payload.length} bytes, more than one NATS message holds`);
      }
      const full = await bus.store.checkDisk();
      if (full) throw new AppendRefused(full);
      const sequence = await publish(bus, object, payload, expected);
      if (sequence !== 'conflict') return sequence;

      // What is in the way may be this very commit, from a try whose answer was lost.
      const seen = Math.max(expected, commit.basis ?? 0);
      const next = await commitAfter(bus, object, seen);
      if (next) return next.commit.id === commit.id ? next.sequence : 'conflict';

      const head = await harmlessHead(bus, object, expected, seen);
      const again = head === undefined ? 'conflict' : await publish(bus, object, payload, head);
      if (again !== 'conflict') return again;
      const winner = await commitAfter(bus, object, seen);
      return winner?.commit.id === commit.id ? winner.sequence : 'conflict';
    });
  };
}

async function publish(bus: Bus, object: ObjectName, payload: Uint8Array, expected: number) {
  try {
    // No Nats-Msg-Id: a cluster acknowledges a rejected append as a duplicate when it is sent again.
    const ack = await bus.js.publish(subjectOf(object), payload, {
      expect: { lastSubjectSequence: expected },
    });
    bus.store.stored();
    return ack.seq;
  } catch (error) {
    if (hasApiCode(error, JetStreamApiCodes.StreamWrongLastSequence)) return 'conflict' as const;
    if (error instanceof TimeoutError) bus.store.unanswered();
    if (!(error instanceof JetStreamApiError) || TRY_AGAIN.includes(error.code)) throw error;
    if (!isOutOfRoom(error)) throw new AppendRefused(`the log refused the change: ${error.message}`);
    const fault = `the log is full (${error.message}). Make room in NATS's store, or raise its limit`;
    bus.store.refused(fault);
    throw new AppendRefused((await bus.store.checkDisk()) ?? fault);
  }
}

/**
 * The subject's real last sequence, where the writer has missed nothing on it although that is not the
 * expected one. Either it ends with a commit that the writer has read and let go, or compaction or
 * damage has taken its last commits. A log that ends before the expected commit is another matter.
 */
async function harmlessHead(bus: Bus, object: ObjectName, expected: number, seen: number) {
  const last = await bus.manager.streams.getMessage(LOG, { last_by_subj: subjectOf(object) });
  const head = last?.seq ?? 0;
  if (head > expected) return head <= seen ? head : undefined;
  return expected <= (await streamInfo(bus.manager, LOG)).state.last_seq ? head : undefined;
}

function isOutOfRoom({ code, message }: JetStreamApiError): boolean {
  return (
    OUT_OF_RESOURCES.includes(code) ||
    /maximum (bytes|messages) exceeded/.test(message) ||
    NO_SPACE.test(message)
  );
}
