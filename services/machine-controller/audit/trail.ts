// Reads the log, the failed calls and the refused writes side by side, from a time or a position.
import { ServerError, Status } from 'nice-grpc';
import { decodeCommit } from '../../../libs/eventlog/commits.js';
import type { ScanRange } from '../../../libs/eventlog/scan.js';
import { CALLS, LOG, REFUSALS } from '../../../libs/eventlog/streams.js';
import {
  type ListEventsRequest,
  type ListEventsResponse,
  RefusedWrite,
  TrailPosition,
} from '../../../libs/gen/drover/v1/audit.js';
import { CallEvent } from '../../../libs/gen/drover/v1/calls.js';
import type { HistoryResponse } from '../../../libs/gen/drover/v1/controller.js';
import { messageOf, UserError } from '../../../libs/util/errors.js';
import { compactionEntry } from '../archive/entries.js';
import { Lineage, type LineageSources } from '../archive/lineage.js';
import { filterOf } from './filter.js';
import { Reader } from './reader.js';

/** Streams are searched by the server's clock, and what they hold has its writer's. */
const CLOCK_TOLERANCE_MS = 60_000;
const PAGE_SIZE = 200;

export interface TrailSources extends LineageSources {
  scan(stream: string, range: ScanRange): AsyncIterable<{ seq: number; data: Uint8Array }>;
  /** The stream's last sequence. */
  endOf(stream: string): Promise<number>;
}

/** One message. Its entries are made in its turn, since a call is judged by the labels of that moment. */
interface Step {
  stream: keyof TrailPosition;
  sequence: number;
  time: number;
  entries(): Promise<HistoryResponse[]>;
}

export async function* listEvents(
  request: ListEventsRequest,
  sources: TrailSources,
): AsyncGenerator<ListEventsResponse> {
  try {
    yield* pagesOf(request, sources);
  } catch (error) {
    if (error instanceof UserError) throw error;
    // A watch outlasts an outage, so NATS going away in the middle of a read must count as one.
    throw new ServerError(Status.UNAVAILABLE, `cannot read the events: ${messageOf(error)}`);
  }
}

async function* pagesOf(
  request: ListEventsRequest,
  sources: TrailSources,
): AsyncGenerator<ListEventsResponse> {
  const { since, until, after } = request;
  const { fleet } = sources;
  const readUpTo = fleet.position;
  const filter = filterOf(request);
  const position = TrailPosition.create(after);
  const reader = new Reader(filter, new Lineage(sources), fleet);

  async function* steps(
    stream: keyof TrailPosition,
    name: string,
    subject: string | undefined,
    read: (data: Uint8Array, sequence: number) => Pick<Step, 'time' | 'entries'> | undefined,
  ): AsyncGenerator<Step> {
    // A restored log uses sequences again.
    if (position[stream] > 0) position[stream] = Math.min(position[stream], await sources.endOf(name));
    const start =
      position[stream] > 0 ? { after: position[stream] } : { since: Math.max(0, since - CLOCK_TOLERANCE_MS) };
    for await (const { data, seq: sequence } of sources.scan(name, { subject, ...start })) {
      const step = read(data, sequence);
      if (!step) return;
      yield { stream, sequence, ...step };
    }
  }

  let unread = '';
  /** Drover runs without this stream where NATS refuses it. */
  async function* refusals(): AsyncGenerator<Step> {
    try {
      yield* steps('refusals', REFUSALS, undefined, (data) => {
        const refusal = RefusedWrite.decode(data);
        return { time: refusal.time, entries: () => reader.ofRefusal(refusal) };
      });
    } catch (error) {
      unread = `the refused writes in ${REFUSALS} cannot be read (${messageOf(error)})`;
    }
  }

  const [onlyKind, otherKind] = filter.kinds;
  const all = inOrderOfTime([
    steps('log', LOG, onlyKind && !otherKind ? `log.${onlyKind}.>` : undefined, (data, sequence) => {
      // Whether a commit is void is known only once the fleet has it.
      if (sequence > fleet.position) return undefined;
      const stored = decodeCommit(data, sequence);
      return { time: stored.commit.time, entries: () => reader.ofCommit(stored) };
    }),
    steps('calls', CALLS, 'calls.*.failure.>', (data) => {
      const call = CallEvent.decode(data);
      const time = Math.round(call.startedAt + call.durationMs);
      return { time, entries: () => reader.ofCall(call, time) };
    }),
    refusals(),
  ]);

  const isCutShort =
    (after?.log || Number.POSITIVE_INFINITY) < fleet.horizon.sequence ||
    (!after && since < fleet.horizon.time);
  const events = isCutShort ? [compactionEntry(fleet)] : [];
  const page = () => ({
    events: events.splice(0),
    position: { ...position },
    damage: [fleet.losses.report, unread].filter(Boolean).join('; '),
  });
  for await (const { stream, sequence, time, entries } of all) {
    if (until > 0 && time > until + CLOCK_TOLERANCE_MS) break;
    events.push(...(await entries()));
    position[stream] = sequence;
    if (events.length >= PAGE_SIZE) yield page();
  }
  // Or a watch of a quiet kind would seem to have fallen behind the horizon.
  if (until === 0) position.log = Math.max(position.log, readUpTo);
  yield page();
}

/** Each source keeps its own order. */
async function* inOrderOfTime(sources: AsyncGenerator<Step>[]): AsyncGenerator<Step> {
  try {
    const heads = await Promise.all(sources.map(async (source) => ({ source, next: await source.next() })));
    for (;;) {
      let first: (typeof heads)[number] | undefined;
      for (const head of heads)
        if (!head.next.done && (!first || head.next.value.time < first.next.value.time)) first = head;
      if (!first) return;
      yield first.next.value;
      first.next = await first.source.next();
    }
  } finally {
    await Promise.all(sources.map((source) => source.return(undefined)));
  }
}
