import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Change, Fleet } from '../../../libs/model/fleet/fleet.js';
import { KINDS, type KindName } from '../../../libs/resources/kinds.js';
import { intern } from '../../../libs/util/intern.js';
import { printable } from '../../../libs/util/printable.js';
import { timestamp } from '../../../libs/views/metadata.js';
import { Collection, nameInKey, type Row, rowKey } from '../collection.js';
import type { Notice } from './notice.js';
import { noticesOf } from './notices.js';

export const EVENTS_PER_OBJECT = 40;
const OUTLIVE_MS = 3_600_000;
/** Of the deleted objects, only this many keep their Events. */
export const OUTLIVING_OBJECTS = 2000;
/** Leaves room in a name for the suffix. */
const LONGEST_STEM = 220;

/** A core Event. There are many, so its JSON is made only when it is asked for. */
export class EventRow implements Row {
  readonly key: string;

  constructor(
    readonly notice: Notice,
    name: string,
    readonly sequence: number,
    readonly actor: string,
    readonly lastAt: number,
    readonly firstAt = lastAt,
    readonly count = 1,
  ) {
    this.key = rowKey({ namespace: this.namespace, name });
  }

  get name(): string {
    return nameInKey(this.key).name;
  }

  get namespace(): string {
    return this.notice.about.namespace || 'default';
  }

  get object() {
    const { about, type, reason, message } = this.notice;
    const { kind, namespace, name, uid } = about;
    const component = printable(this.actor);
    return {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: {
        name: this.name,
        namespace: this.namespace,
        uid: `${uid}${this.name.slice(this.name.lastIndexOf('.'))}`,
        creationTimestamp: timestamp(this.firstAt),
      },
      involvedObject: {
        apiVersion: KINDS[kind as KindName].apiVersion,
        kind,
        namespace: namespace || undefined,
        name,
        uid,
      },
      type,
      reason: printable(reason),
      message: printable(message),
      source: { component },
      reportingComponent: component,
      firstTimestamp: timestamp(this.firstAt),
      lastTimestamp: timestamp(this.lastAt),
      count: this.count,
    };
  }
}

type RowFields = ConstructorParameters<typeof EventRow>;

/** The fields of a row, without the object that it is about. */
const savedRow = ({ notice, name, sequence, actor, lastAt, firstAt, count }: EventRow) =>
  [notice.type, notice.reason, notice.message, name, sequence, actor, lastAt, firstAt, count] as const;

export interface SavedEvents {
  events: [about: ObjectRef, rows: ReturnType<typeof savedRow>[]][];
  removedAt: [string, number][];
}

/** The Events that the log gives rise to. They go by the log's clock, so a replay gives the same ones. */
export class EventBook {
  readonly collection = new Collection();
  readonly #byUid = new Map<string, EventRow[]>();
  /** Oldest first. */
  readonly #removedAt = new Map<string, number>();

  constructor(private readonly fleet: Fleet) {}

  about(uid: string): Row[] {
    return this.#byUid.get(uid) ?? [];
  }

  /** For a checkpoint. An object's rows get their saved form only as they are written. */
  save(): Record<keyof SavedEvents, unknown[]> {
    const events = [...this.#byUid.values()].map((rows) => ({
      toJSON: () => [rows[0]?.notice.about, rows.map(savedRow)],
    }));
    return { events, removedAt: [...this.#removedAt] };
  }

  load({ events, removedAt }: SavedEvents): void {
    for (const [about, saved] of events) {
      const rows = saved.map(([type, reason, message, ...rest]) =>
        this.#leanRow({ about, type, reason, message }, ...rest),
      );
      this.#byUid.set(about.uid, rows);
      for (const row of rows) this.collection.put(row.key, row, 0);
    }
    for (const [uid, at] of removedAt) this.#removedAt.set(uid, at);
  }

  record(change: Change): void {
    const { commit, sequence, object, after } = change;
    for (const [index, notice] of noticesOf(change, this.fleet).entries()) this.#add(notice, index, change);
    if (!after && this.#byUid.has(object.uid)) this.#removedAt.set(object.uid, commit.time);
    for (const [uid, at] of this.#removedAt) {
      if (commit.time - at < OUTLIVE_MS && this.#removedAt.size <= OUTLIVING_OBJECTS) break;
      for (const { key } of this.about(uid)) this.collection.put(key, undefined, sequence);
      this.#byUid.delete(uid);
      this.#removedAt.delete(uid);
    }
  }

  /** Each commit, and each row of a checkpoint, brings its own copies of what many rows have. */
  #leanRow(...[{ about, type, reason, message }, name, sequence, actor, ...times]: RowFields): EventRow {
    const notice = {
      about: this.fleet.withUid(about.uid)?.state.ref ?? about,
      type,
      reason: intern(reason),
      message,
    };
    return new EventRow(notice, name, sequence, intern(actor), ...times);
  }

  #add(notice: Notice, index: number, { commit: { actor, time }, sequence }: Change): void {
    const { about, reason, type } = notice;
    const rows = this.#byUid.get(about.uid) ?? [];
    const repeated = rows.findLast((row) => row.notice.reason === reason);
    // Retries would push the rest of the story out.
    const first =
      type === 'Warning' && repeated && gistOf(repeated.notice) === gistOf(notice) ? repeated : undefined;
    const stem = about.name.slice(0, LONGEST_STEM).replace(/[.-]+$/, '');
    const name = first?.name ?? `${stem}.${hex(time, 11)}${hex(sequence, 8)}${hex(index, 3)}`;
    const row = this.#leanRow(notice, name, sequence, actor, time, first?.firstAt, (first?.count ?? 0) + 1);

    const kept = rows.filter((each) => each !== first).concat(row);
    for (const { key } of kept.splice(0, kept.length - EVENTS_PER_OBJECT))
      this.collection.put(key, undefined, sequence);
    this.#byUid.set(about.uid, kept);
    this.collection.put(row.key, row, sequence);
  }
}

const hex = (value: number, digits: number) => value.toString(16).padStart(digits, '0');

/** The message without its times, counts and request ids. */
const gistOf = ({ message }: Notice) => message.replace(/[\w-]*\d[\w-]*/g, '');
