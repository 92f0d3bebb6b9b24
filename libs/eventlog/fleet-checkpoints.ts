// Checkpoints in NATS: copies of what a process had folded. They are only a cache, and none is trusted
// until its checksums and the log have confirmed it.
import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { createGzip, gunzip } from 'node:zlib';
import { Commit } from '../gen/drover/v1/log.js';
import type { Bus } from './bus.js';
import {
  CHECKPOINT_SUBJECTS,
  type CheckpointName,
  type Listed,
  listed,
  subjectFor,
} from './checkpoint-list.js';
import { decodeCommit, type StoredCommit } from './commits.js';
import { SNAPSHOT_DATA } from './snapshots.js';
import { ensureCheckpointStream, FLEET_CHECKPOINTS, LOG, streamInfo, unlessMissing } from './streams.js';

/** Well under the 1 MiB of a message. */
const PART_BYTES = 512 * 1024;
const PUBLISH_TIMEOUT_MS = 30_000;
/** A cache must never take the log's last room. */
const SPARE_DISK_BYTES = 64 * 2 ** 20;
const ZLIB = { chunkSize: 2 ** 20 };

const SECTIONS = {
  image: { piece: 'fleet', gzipped: true },
  progress: { piece: 'fleet', gzipped: true },
  shelf: { piece: 'rest', gzipped: false },
  own: { piece: 'rest', gzipped: true },
} as const;
type Section = keyof typeof SECTIONS;

interface Facts {
  /** Of the last commit. Being random, it ties the checkpoint to one history of one log. */
  commitId: string;
  /** The latest time that any commit states, even a wrong one. */
  latestTime: number;
  imageVersion: number;
}

/** Without `shelf` and `own`, it shows the past, but no process can start from it. */
export interface Content<Data> extends Facts {
  sections: Record<'image' | 'progress', Data> & Partial<Record<Section, Data>>;
}

type Head = Content<{ parts: number[]; digest: string }>;

export function standInOf({ sequence, time }: CheckpointName, content: Content<Uint8Array>): StoredCommit {
  const { commitId, latestTime, imageVersion, sections } = content;
  const { image, own, ...fleet } = sections;
  return {
    commit: Commit.create({ object: SNAPSHOT_DATA, time }),
    sequence,
    image: { version: imageVersion, data: image },
    checkpoint: { commitId, latestTime, fleet, own },
  };
}

export async function listCheckpoints({ manager }: Bus): Promise<Listed[]> {
  const info = await streamInfo(manager, FLEET_CHECKPOINTS, { subjects_filter: CHECKPOINT_SUBJECTS }).catch(
    unlessMissing,
  );
  return listed(Object.keys(info?.state.subjects ?? {}));
}

export async function hasRoomFor(bus: Bus, bytes: number): Promise<boolean> {
  if (await bus.store.checkDisk()) return false;
  return (bus.store.freeBytes ?? Number.POSITIVE_INFINITY) > bytes + SPARE_DISK_BYTES;
}

/** Other work gets its turn between the pieces of a section. */
export async function writeCheckpoint(
  bus: Bus,
  name: CheckpointName,
  { sections, ...facts }: Content<Iterable<Uint8Array>>,
): Promise<void> {
  if (name.owner === 'machine-controller') await ensureCheckpointStream(bus.manager, bus.replicas);
  const publish = async (subject: string, data: Uint8Array | string) => {
    if (!(await hasRoomFor(bus, data.length))) throw new Error('the disk is nearly full');
    return (await bus.js.publish(subject, data, { timeout: PUBLISH_TIMEOUT_MS })).seq;
  };
  const written: Partial<Head['sections']> = {};
  for (const [section, pieces] of Object.entries(sections) as [Section, Iterable<Uint8Array>][]) {
    const { piece, gzipped } = SECTIONS[section];
    const source = Readable.from(pieces, { objectMode: false });
    const data = await buffer(gzipped ? source.compose(createGzip(ZLIB)) : source);
    const parts: number[] = [];
    for (let start = 0; start < data.length; start += PART_BYTES)
      parts.push(await publish(subjectFor(name, piece), data.subarray(start, start + PART_BYTES)));
    written[section] = { parts, digest: digestOf(name, facts, data) };
  }
  await publish(subjectFor(name, 'head'), JSON.stringify({ ...facts, sections: written }));
}

/** Throws unless it is intact, and its last commit is the log's. */
export async function readCheckpoint(bus: Bus, name: CheckpointName, whole: boolean): Promise<StoredCommit> {
  const { streams } = bus.manager;
  const [head, last] = await Promise.all([
    streams.getMessage(FLEET_CHECKPOINTS, { last_by_subj: subjectFor(name, 'head') }),
    streams.getMessage(LOG, { seq: name.sequence }),
  ]);
  if (!head) throw new Error('it has just been removed');
  const { sections, ...facts } = head.json<Head>();
  if (!last || decodeCommit(last.data, last.seq).commit.id !== facts.commitId)
    throw new Error('the log does not have its last commit');

  const read = async (section: Section) => {
    const { parts, digest } = sections[section] ?? { parts: [] };
    const received: Uint8Array[] = [];
    for (const seq of parts) {
      const part = await streams.getMessage(FLEET_CHECKPOINTS, { seq });
      if (!part) throw new Error(`a part of its ${section} is missing`);
      received.push(part.data);
    }
    const data = Buffer.concat(received);
    if (digestOf(name, facts, data) !== digest) throw new Error(`the checksum of its ${section} is wrong`);
    return SECTIONS[section].gzipped ? promisify(gunzip)(data, ZLIB) : data;
  };
  const [image, progress, shelf, own] = await Promise.all([
    read('image'),
    read('progress'),
    whole ? read('shelf') : undefined,
    whole ? read('own') : undefined,
  ]);
  return standInOf(name, { ...facts, sections: { image, progress, shelf, own } });
}

/** All of them, unless a subject is given. */
export async function purgeCheckpoints({ manager }: Bus, filter?: string): Promise<void> {
  await manager.streams.purge(FLEET_CHECKPOINTS, filter ? { filter } : undefined).catch(unlessMissing);
}

function digestOf(name: CheckpointName, facts: Facts, data: Uint8Array): string {
  const about = JSON.stringify([subjectFor(name, '*'), facts.commitId, facts.latestTime, facts.imageVersion]);
  return createHash('sha256').update(about).update(data).digest('base64');
}
