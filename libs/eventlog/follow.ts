import { DeliverPolicy } from '@nats-io/jetstream';
import { UserError } from '../util/errors.js';
import { type Bus, persist } from './bus.js';
import { Cursor, type Delivery } from './cursor.js';
import { messageAfter } from './scan.js';
import { streamInfo } from './streams.js';

const IDLE_CONSUMER_MS = 30_000;
const STALL_MS = 250;

/** What a Follower hands a stream to. */
export interface Reader {
  /** The sequence up to which all has been handled. */
  readonly position: number;
  /** Runs before each subscription, and throws a UserError if the stream has lost what was read from it. */
  verify(): Promise<void>;
  /** Moves the position to `last` or beyond, over sequences that were not delivered. */
  bridge(last: number): Promise<void>;
  /** The message directly follows the position. */
  take(message: Delivery): void;
}

/**
 * Hands each message of a stream to the reader once and in order, through any outage. If the reader
 * throws, the process ends: what it has folded can no longer be trusted.
 */
export class Follower {
  readonly #bus: Bus;
  readonly #stream: string;
  readonly #reader: Reader;
  readonly #waiters = new Map<number, (() => void)[]>();
  readonly #verified: Promise<void>;
  /** The waiters up to here have been told. */
  #announced: number;
  /** The highest sequence that the stream is known to have had. */
  #end = 0;
  /** Set by a stall: no message up to it can be read. */
  #unreadableUpTo = 0;
  #cursor: Cursor | undefined;

  constructor(bus: Bus, stream: string, reader: Reader) {
    this.#bus = bus;
    this.#stream = stream;
    this.#reader = reader;
    this.#announced = reader.position;
    this.#verified = new Promise((resolve) => void this.#run(resolve));
    this.#watchForStalls();
  }

  get position(): number {
    return this.#reader.position;
  }

  reached(sequence: number): Promise<void> {
    if (sequence <= this.position) return Promise.resolve();
    this.#end = Math.max(this.#end, sequence);
    return new Promise((resolve) => {
      this.#waiters.set(sequence, [...(this.#waiters.get(sequence) ?? []), resolve]);
    });
  }

  /** Resolves once all that the stream held at the time of this call has been handled. */
  async catchUp(): Promise<void> {
    await this.#verified;
    const { state } = await persist(this.#bus, `read the end of ${this.#stream}`, () =>
      streamInfo(this.#bus.manager, this.#stream),
    );
    await this.reached(state.last_seq);
  }

  async #run(onVerified: () => void): Promise<void> {
    const bus = this.#bus;
    try {
      while (!bus.closed.aborted) {
        if (this.#unreadableUpTo > this.position) await this.#reader.bridge(this.#unreadableUpTo);
        this.#announce();
        const cursor = await persist(bus, `follow ${this.#stream}`, () => this.#open());
        onVerified();
        await this.#drain(cursor);
      }
    } catch (error) {
      if (!bus.closed.aborted) throw error;
    }
  }

  async #open(): Promise<Cursor> {
    await this.#reader.verify();
    return Cursor.open(this.#bus, this.#stream, 'follow', {
      idleMs: IDLE_CONSUMER_MS,
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: this.position + 1,
    });
  }

  /** Ends once the cursor is in doubt, so that a new one is opened. */
  async #drain(cursor: Cursor): Promise<void> {
    const forget = this.#bus.onReconnect(() => cursor.close());
    this.#cursor = cursor;
    while (cursor.ending === 'finished') {
      for await (const message of cursor.pull()) {
        if (message.seq > this.position + 1) await this.#reader.bridge(message.seq - 1);
        if (message.seq > this.position) this.#reader.take(message);
        this.#announce();
      }
    }
    this.#cursor = undefined;
    forget();
    cursor.close();
  }

  #announce(): void {
    const { position } = this;
    const contiguous = position === this.#announced + 1;
    this.#announced = position;
    for (const awaited of contiguous ? [position] : [...this.#waiters.keys()].filter((s) => s <= position)) {
      for (const resolve of this.#waiters.get(awaited) ?? []) resolve();
      this.#waiters.delete(awaited);
    }
  }

  /** No later message shows a gap at the stream's end, so it is looked for when a wait makes no progress. */
  #watchForStalls(): void {
    let [before, asking] = [-1, false];
    const timer = setInterval(async () => {
      const [position, end] = [this.position, this.#end];
      const stalled = position === before && position < end;
      before = position;
      if (!stalled || asking || !this.#cursor) return;
      asking = true;
      const next = await messageAfter(this.#bus, this.#stream, position).catch(() => 'unknown');
      asking = false;
      if (next) return;
      this.#unreadableUpTo = end;
      this.#cursor?.close();
    }, STALL_MS).unref();
    this.#bus.closed.addEventListener('abort', () => clearInterval(timer));
  }
}

/** Follows a stream that drops messages by design, from the one after the sequence `after`. */
export function followStream(
  bus: Bus,
  stream: string,
  after: number,
  handle: (message: Delivery) => void,
): Follower {
  const reader = {
    position: after,
    async verify() {
      const { last_seq } = (await streamInfo(bus.manager, stream)).state;
      if (last_seq < reader.position)
        throw new UserError(`${stream} ends at ${last_seq}, but ${reader.position} was read from it`);
    },
    async bridge(last: number) {
      reader.position = last;
    },
    take(message: Delivery) {
      handle(message);
      reader.position = message.seq;
    },
  };
  return new Follower(bus, stream, reader);
}
