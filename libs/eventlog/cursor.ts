import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { AckPolicy, type ConsumerConfig } from '@nats-io/jetstream';
import { type Msg, type MsgHdrs, nanos, type Subscription } from '@nats-io/transport-node';
import type { Bus } from './bus.js';

/** Other work gets its turn between pulls. */
const PULL_MESSAGES = 1000;
/** Beyond one message of the largest size. NATS drops a client that has 64 MiB waiting. */
const PULL_BYTES = 2 ** 20;
const PULL_MS = 2000;
const SILENCE_MS = PULL_MS + 3000;
const NO_RESPONDERS = 503;
const MOST_EARLY_PULLS = 3;
const EARLY_PAUSE_MS = 100;

/** Why a pull ended. After `broken`, the cursor is of no more use. */
type Ending = 'finished' | 'silence' | 'broken';

/** A consumer of its own, pulled by count and by bytes at once. The NATS client offers only one or the other. */
export class Cursor {
  readonly #bus: Bus;
  readonly #stream: string;
  readonly #name: string;
  #subscription: Subscription | undefined;
  #delivered = 0;
  #earlyPulls = 0;
  #ending: Ending = 'finished';

  private constructor(bus: Bus, stream: string, name: string) {
    this.#bus = bus;
    this.#stream = stream;
    this.#name = name;
  }

  static async open(
    bus: Bus,
    stream: string,
    purpose: 'follow' | 'scan',
    { idleMs, ...start }: Partial<ConsumerConfig> & { idleMs: number },
  ): Promise<Cursor> {
    const { name } = await bus.manager.consumers.add(stream, {
      ...start,
      name: `${purpose}-${randomUUID()}`,
      ack_policy: AckPolicy.None,
      inactive_threshold: nanos(idleMs),
      mem_storage: true,
      num_replicas: 1,
    });
    return new Cursor(bus, stream, name);
  }

  /** Of the last pull. */
  get ending(): Ending {
    return this.#ending;
  }

  async *pull(): AsyncGenerator<Delivery> {
    if (this.#ending === 'broken') return;
    const { connection, newInbox } = this.#bus;
    const reply = newInbox();
    const subscription = connection.subscribe(reply);
    this.#subscription = subscription;
    this.#ending = 'silence';
    const timer = setTimeout(() => subscription.unsubscribe(), SILENCE_MS);
    const max_bytes = (connection.info?.max_payload ?? 0) + PULL_BYTES;
    const request = JSON.stringify({ batch: PULL_MESSAGES, max_bytes, expires: nanos(PULL_MS) });
    connection.publish(`$JS.API.CONSUMER.MSG.NEXT.${this.#stream}.${this.#name}`, request, { reply });
    const last = this.#delivered + PULL_MESSAGES;
    try {
      for await (const message of subscription) {
        if (!message.reply && this.#isEarly(message)) {
          await sleep(EARLY_PAUSE_MS);
          return this.#end('finished');
        }
        if (!message.reply) return this.#end(isRoutine(message) ? 'finished' : 'broken');
        const delivery = new Delivery(message);
        if (delivery.count !== ++this.#delivered) return this.#end('broken');
        yield delivery;
        if (delivery.count === last) return this.#end('finished');
      }
    } finally {
      clearTimeout(timer);
      subscription.unsubscribe();
    }
  }

  /** How far the server has got, or undefined if something that it sent did not arrive. */
  async serverPosition(): Promise<number | undefined> {
    const { delivered } = await this.#bus.manager.consumers.info(this.#stream, this.#name);
    return delivered.consumer_seq === this.#delivered ? delivered.stream_seq : undefined;
  }

  /** Also ends a pull that is waiting. */
  close(): void {
    if (!this.#subscription && this.#ending === 'broken') return;
    this.#ending = 'broken';
    this.#subscription?.unsubscribe();
    this.#subscription = undefined;
    this.#bus.manager.consumers
      .delete(this.#stream, this.#name)
      .catch(() => 'the server drops an idle one anyway');
  }

  /** In a cluster, the first pull can leave before our server has heard which other one holds the new consumer. */
  #isEarly({ headers }: Msg): boolean {
    return headers?.code === NO_RESPONDERS && this.#delivered === 0 && ++this.#earlyPulls <= MOST_EARLY_PULLS;
  }

  #end(ending: Ending): void {
    if (this.#ending !== 'broken') this.#ending = ending;
  }
}

/** The pull has used up its time or its bytes. */
function isRoutine({ headers }: Msg): boolean {
  return headers?.code === 408 || /exceeds maxbytes/i.test(headers?.description ?? '');
}

export class Delivery {
  readonly #message: Msg;
  readonly subject: string;
  readonly data: Uint8Array;
  readonly seq: number;
  /** How many its consumer has delivered with it. */
  readonly count: number;
  /** By the server's clock. */
  readonly storedAt: number;

  constructor(message: Msg) {
    // $JS.ACK[.DOMAIN.ACCOUNT].STREAM.CONSUMER.TRY.SEQUENCE.COUNT.NANOSECONDS.PENDING
    const tokens = (message.reply ?? '').split('.');
    const at = tokens.length === 9 ? 5 : 7;
    this.#message = message;
    this.subject = message.subject;
    this.data = message.data;
    this.seq = Number(tokens[at]);
    this.count = Number(tokens[at + 1]);
    this.storedAt = Math.ceil(Number(tokens[at + 2]) / 1e6);
  }

  /** They are parsed on first use, and hardly any reader needs them. */
  get headers(): MsgHdrs | undefined {
    return this.#message.headers;
  }
}
