import { JetStreamApiCodes, JetStreamApiError } from '@nats-io/jetstream';
import { decodeCommit, type StoredCommit, subjectOf } from '../../libs/eventlog/commits.js';
import { completeSnapshots, SNAPSHOT_DATA, standInFor } from '../../libs/eventlog/snapshots.js';
import { StoreHealth } from '../../libs/eventlog/store-health.js';
import type { Process } from './scheduler.js';
import type { World } from './world.js';

const PUBLISH_TIMEOUT_MS = 5000;

interface Message extends StoredCommit {
  subject: string;
  seq: number;
  data: Uint8Array;
}

/** The LOG stream, with as much of JetStream as the real `appender` and `purgeBelow` use. */
export class Log {
  last = 0;
  readonly listeners = new Set<(stored: StoredCommit) => void>();
  readonly #world: World;
  #messages: Message[] = [];

  constructor(world: World) {
    this.#world = world;
  }

  get first(): number {
    return this.#messages[0]?.seq ?? this.last + 1;
  }

  after(position: number): StoredCommit[] {
    return this.#messages.slice(this.#messages.findLastIndex(({ seq }) => seq <= position) + 1);
  }

  snapshots() {
    return completeSnapshots(this.#messages.filter(({ subject }) => subject === subjectOf(SNAPSHOT_DATA)));
  }

  /** As `replayLog`. */
  async *replay(): AsyncGenerator<StoredCommit> {
    const snapshot = this.first > 1 ? this.snapshots().at(-1) : undefined;
    const rest = this.after(snapshot?.horizon.sequence ?? 0);
    if (snapshot) yield await standInFor(snapshot);
    yield* rest;
  }

  /** One controller's connection. */
  busOf(client: Process) {
    const ask = async <T>(answer: () => T) => {
      await client.sleep(this.#world.latency());
      return answer();
    };
    const streams = {
      info: () => ask(() => ({ state: { first_seq: this.first, last_seq: this.last } })),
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
      store: new StoreHealth(),
      closed: new AbortController().signal,
      log: this.#world.logger(client.name),
    };
  }

  #publish(client: Process, subject: string, data: Uint8Array, { lastSubjectSequence }) {
    const world = this.#world;
    return new Promise((resolve, reject) => {
      if (!client.alive) return;
      const answered = client.after(PUBLISH_TIMEOUT_MS, () => reject(new Error('timeout')));
      const arrive = () => {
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
    const seq = ++this.last;
    const message = { ...decodeCommit(data, seq), subject, seq, data, storedAt: this.#world.now };
    this.#messages.push(message);
    const events = message.commit.events.map(({ kind }) => kind.$case);
    this.#world.note(`${writer.name} commits ${seq} on ${subject}: ${events.join(', ')}`);
    for (const listener of this.listeners) listener(message);
    return seq;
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
