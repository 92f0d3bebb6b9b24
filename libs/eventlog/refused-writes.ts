// The record of refused writes. Whoever can reach the API can cause one, so each step bounds them.
import { createHash } from 'node:crypto';
import { RefusedWrite } from '../gen/drover/v1/audit.js';
import { type MonotonicClock, monotonicClock } from '../util/clock.js';
import type { Bus } from './bus.js';
import { ensureRefusalsStream } from './streams.js';

const WINDOW_MS = 10_000;
/** Of one actor, in one window. */
const MOST_RECORDED = 30;
const LONGEST_NAME = 253;
const LONGEST_MESSAGE = 1000;

/** One of 256. Actors seldom share one, so a flood displaces only its sender's own records. */
const bucketOf = (actor: string) => createHash('sha256').update(actor).digest('hex').slice(0, 2);

/** By bytes, so that the stream's limit on messages is one on its size. */
function clipped(text: string, bytes: number): string {
  const encoded = Buffer.from(text);
  return encoded.length > bytes
    ? `${encoded
        .subarray(0, bytes)
        .toString()
        .replace(/\ufffd+$/, '')}...`
    : text;
}

function bounded({ time, actor, verb, object, message, omitted }: RefusedWrite): RefusedWrite {
  const name = (text: string) => clipped(text, LONGEST_NAME);
  return {
    time,
    actor: name(actor),
    verb: name(verb),
    object: object && {
      kind: name(object.kind),
      namespace: name(object.namespace),
      name: name(object.name),
      uid: '',
    },
    message: clipped(message, LONGEST_MESSAGE),
    omitted,
  };
}

export async function publishRefusal({ js, manager, replicas }: Bus, refusal: RefusedWrite): Promise<void> {
  // NATS may have refused it at the start.
  await ensureRefusalsStream(manager, replicas);
  await js.publish(`refusals.${bucketOf(refusal.actor)}`, RefusedWrite.encode(bounded(refusal)).finish());
}

/** A message about bad input quotes it, and a secret may have been pasted into the wrong field. */
export function withoutQuotedValues(message: string, objectName = ''): string {
  return message.replace(/(unknown field |known name is )?"(?:\\.|[^"\\])*"/g, (quoted, isField) =>
    isField || quoted === JSON.stringify(objectName) ? quoted : '"..."',
  );
}

export type RecordRefusal = (refusal: Omit<RefusedWrite, 'time' | 'omitted'>) => Promise<void>;

/** Passes an actor's first refusals in each window on to `keep`, and then one count of the rest. It never fails. */
export function refusalRecorder(
  keep: (refusal: RefusedWrite) => Promise<unknown>,
  onFailure: (error: unknown) => void,
  timers: MonotonicClock = monotonicClock,
): RecordRefusal {
  const windows = new Map<string, { count: number; others: Set<string> }>();
  const send = (refusal: Partial<RefusedWrite>) =>
    keep(bounded(RefusedWrite.create(refusal))).then(() => {}, onFailure);

  function open(bucket: string) {
    const window = { count: 0, others: new Set<string>() };
    windows.set(bucket, window);
    timers.after(WINDOW_MS, () => {
      windows.delete(bucket);
      const omitted = window.count - MOST_RECORDED;
      if (omitted > 0) void send({ actor: [...window.others].join(', '), omitted });
    });
    return window;
  }

  return async (refusal) => {
    const bucket = bucketOf(refusal.actor);
    const window = windows.get(bucket) ?? open(bucket);
    if (++window.count <= MOST_RECORDED) await send(refusal);
    else if (window.others.size < MOST_RECORDED) window.others.add(refusal.actor);
  };
}
