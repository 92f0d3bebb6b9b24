import { JetStreamApiCodes, JetStreamApiError } from '@nats-io/jetstream';
import { decodeCommit, type StoredCommit, subjectOf } from '../../libs/eventlog/commits.js';
import { LogReader, type LogSource } from '../../libs/eventlog/log-reader.js';
import { completeSnapshots, SNAPSHOT, SNAPSHOT_DATA } from '../../libs/eventlog/snapshots.js';
import { StoreHealth } from '../../libs/eventlog/store-health.js';
import { type Clocks, NATS } from './clocks.js';
import type { Process } from './scheduler.js';
import type { World } from './world.js';

const PUBLISH_TIMEOUT_MS = 5000;

interface Message extends StoredCommit {
  subject: string;
  seq: number;
  data: Uint8Array;
}

/** The LOG stream, with as much of JetStream as the real `appender`, `LogReader` and `purgeBelow` use. */
export class Log {
  last = 0;
  /** `decidedAt` is when the commit was first sent. */
  readonly listeners = new Set<(stored: StoredCommit, decidedAt: number) => void>();
  readonly source: LogSource = {
    firstSequence: async () => this.first,
    snapshotParts: async () => this.#snapshotParts(),
    messageAfter: async (sequence) => this.#messages.find(({ seq }) => seq > sequence),
  };
  readonly #world: World;
  readonly #clocks: Clocks;
  #messages: Message[] = [];
  /** Rises as the server restarts, which ends the appends that are on their way. */
  #life = 0;
  readonly #firstSentAt = new WeakMap<Uint8Array, number>();

  constructor(world: World, clocks: Clocks) {
    this.#clocks = clocks;
    this.#world = world;
  }

  get first(): number {
    return this.#messages[0]?.seq ?? this.last + 1;
  }

  snapshots() {
    return completeSnapshots(this.#snapshotParts());
  }

  /** Hands the reader all that it lacks, as a consumer would. */
  feed(reader: LogReader): Promise<void> {
    return this.#world.scheduler.outsideTime(async () => {
      const from = this.#messages.findLastIndex(({ seq }) => seq <= reader.position) + 1;
      for (const message of this.#messages.slice(from)) {
        if (message.seq > reader.position + 1) await reader.bridge(message.seq - 1);
        if (message.seq > reader.position) reader.take(message);
      }
    });
  }

  /** What a service that started now would be handed. */
  async read(): Promise<StoredCommit[]> {
    const commits = [];
    await this.feed(new LogReader(this.source, (stored) => commits.push(stored)));
    return commits;
  }

  async *replay(): AsyncGenerator<StoredCommit> {
    yield* await this.read();
  }

  backUp() {
    const entries = this.#messages.map(({ seq, subject, data }) => ({ sequence: seq, subject, data }));
    return {
      takenAt: this.#world.now,
      mode: '',
      async *entries() {
        yield* entries;
      },
    };
  }

  async replaceWith(entries): Promise<void> {
    this.#life++;
    this.#messages = [];
    for await (const { sequence, subject, data } of entries) this.#keep(sequence, subject, data);
  }

  /** Takes a run of commits, short of the last. Tells whether a reader now lacks any that it needs. */
  async damage(): Promise<boolean> {
    const { random } = this.#world;
    this.#life++;
    const from = random.between(0, this.#messages.length - 2);
    const count = Math.min(random.pick([1, 1, 2, 20]), this.#messages.length - 1 - from);
    const coveredBefore = this.snapshots().at(-1)?.horizon.sequence ?? 0;
    const lost = this.#messages.splice(from, count);
    this.#world.note(`damage takes commits ${lost.map(({ seq }) => seq)}`);
    const covered = this.snapshots().at(-1)?.horizon.sequence ?? 0;
    // A start that earlier damage took has been confirmed already.
    const lacksStart = covered < coveredBefore && this.first > covered + 1;
    return lacksStart || lost.some(({ seq, commit }) => seq > covered && commit.object.kind !== SNAPSHOT);
  }

  async readServer(client: Process) {
    await client.sleep(this.#world.latency());
    const lastStoredAt = this.#messages.at(-1)?.storedAt ?? 0;
    return { time: this.#clocks.timeOn(NATS), lastSequence: this.last, lastStoredAt };
  }

  /** One service's connection. */
  busOf(client: Process) {
    const ask = async <T>(answer: () => T) => {
      await client.sleep(this.#world.latency());
      return answer();
    };
    const streams = {
      info: () =>
        ask(() => ({
          created: new Date(0).toISOString(),
          state: { first_seq: this.first, last_seq: this.last },
        })),
      getMessage: (_, { last_by_subj, next_by_subj, seq }) =>
        ask(() =>
          last_by_subj
            ? this.#lastOn(last_by_subj)
            : this.#messages.find((each) => each.subject === next_by_subj && each.seq >= seq),
        ),
      purge: (_, { filter, seq }) =>
        ask(() => {
          this.#world.count('purge');
          this.#world.note(`${client.name} purges ${filter ?? 'all'} below ${seq}`);
          this.#messages = this.#messages.filter(
            (each) => each.seq >= seq || (filter && each.subject !== filter),
          );
        }),
    };
    return {
      js: { publish: (subject, data, { expect }) => this.#publish(client, subject, data, expect) },
      // With no reader to spare, a purge overtakes the slow ones.
      manager: { streams, consumers: { list: () => [] } },
      connection: {},
      store: new StoreHealth('', client.now),
      timers: client,
      closed: new AbortController().signal,
      log: this.#world.logger(client.name),
    };
  }

  #publish(client: Process, subject: string, data: Uint8Array, { lastSubjectSequence }) {
    const world = this.#world;
    return new Promise((resolve, reject) => {
      if (!client.alive) return;
      const life = this.#life;
      if (!this.#firstSentAt.has(data)) this.#firstSentAt.set(data, world.now);
      const answered = client.after(PUBLISH_TIMEOUT_MS, () => {
        world.delays(0);
        reject(new Error('timeout'));
      });
      const arrive = () => {
        if (life !== this.#life) return;
        const fits = (this.#lastOn(subject)?.seq ?? 0) === lastSubjectSequence;
        const seq = fits ? this.#store(client, subject, data) : undefined;
        if (world.strikes('lost acknowledgement', subject)) return;
        client.after(world.latency(), () => {
          answered();
          if (seq) resolve({ seq });
          else reject(conflict);
        });
      };
      if (world.strikes('late append', subject)) world.straggle(arrive);
      else if (!world.strikes('lost append', subject)) world.scheduler.after(world.latency(), arrive);
      world.endanger(client);
    });
  }

  #store(writer: Process, subject: string, data: Uint8Array): number {
    const message = this.#keep(this.last + 1, subject, data);
    const { seq } = message;
    const events = message.commit.events.map(({ kind }) => kind.value.kind?.$case ?? kind.$case);
    this.#world.note(`${writer.name} commits ${seq} on ${subject}: ${events.join(', ')}`);
    for (const listener of this.listeners) listener(message, this.#firstSentAt.get(data));
    return seq;
  }

  #keep(seq: number, subject: string, data: Uint8Array): Message {
    const message = { ...decodeCommit(data, seq), subject, seq, data, storedAt: this.#clocks.timeOn(NATS) };
    this.#messages.push(message);
    this.last = seq;
    return message;
  }

  #snapshotParts(): Message[] {
    const subject = subjectOf(SNAPSHOT_DATA);
    return this.#messages.filter((each) => each.subject === subject);
  }

  #lastOn(subject: string): Message | undefined {
    return this.#messages.findLast((each) => each.subject === subject);
  }
}

const conflict = new JetStreamApiError({
  code: 400,
  err_code: JetStreamApiCodes.StreamWrongLastSequence,
  description: 'wrong last sequence',
});
