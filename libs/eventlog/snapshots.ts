// A snapshot's form in the log: cut into parts, and put together again.
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import { Commit } from '../gen/drover/v1/log.js';
import type { Horizon, SequenceRange, Snapshot, SnapshotPart } from '../gen/drover/v1/snapshot.js';
import { messageOf, UserError } from '../util/errors.js';
import type { StoredCommit } from './commits.js';

export const SNAPSHOT = 'Snapshot';
export const SNAPSHOT_HORIZON: ObjectRef = { kind: SNAPSHOT, namespace: '', name: 'horizon', uid: 'horizon' };
export const SNAPSHOT_DATA: ObjectRef = { kind: SNAPSHOT, namespace: '', name: 'data', uid: 'data' };

/** Well under the 1 MiB of a message. */
const PART_BYTES = 512 * 1024;

export type StoredImage = NonNullable<StoredCommit['image']>;

export interface CompleteSnapshot {
  horizon: Horizon;
  /** Of its first part. */
  sequence: number;
  finishedAt: number;
  formatVersion: number;
  parts: SnapshotPart[];
}

export async function partsOf(
  { version, data }: StoredImage,
  dispensable: SequenceRange[],
  partBytes = PART_BYTES,
): Promise<SnapshotPart[]> {
  const packed = await promisify(gzip)(data);
  const count = Math.ceil(packed.length / partBytes);
  return Array.from({ length: count }, (_, index) => ({
    index,
    count,
    imageVersion: version,
    data: packed.subarray(index * partBytes, (index + 1) * partBytes),
    dispensable: index === 0 ? dispensable : [],
  }));
}

export function snapshotIn({ events: [first] }: Commit): Snapshot | undefined {
  return first?.kind?.$case === 'snapshot' ? first.kind.value : undefined;
}

/** Oldest first, from the commits of the parts' subject. A crash leaves a snapshot unfinished. */
export function completeSnapshots(commits: StoredCommit[]): CompleteSnapshot[] {
  const complete: CompleteSnapshot[] = [];
  let open: Omit<CompleteSnapshot, 'finishedAt'> | undefined;
  for (const { commit, sequence } of commits) {
    const { horizon, part } = snapshotIn(commit) ?? {};
    if (!horizon || !part) continue;
    if (part.index === 0) open = { horizon, sequence, formatVersion: commit.formatVersion, parts: [] };
    if (open?.parts.length !== part.index || open.horizon.sequence !== horizon.sequence) continue;
    open.parts.push(part);
    if (open.parts.length === part.count) complete.push({ ...open, finishedAt: commit.time });
  }
  return complete;
}

/** What a reader gets in place of the commits up to the horizon. */
export async function standInFor({ horizon, parts, sequence }: CompleteSnapshot): Promise<StoredCommit> {
  const packed = Buffer.concat(parts.map(({ data }) => data));
  const data = await promisify(gunzip)(packed).catch((error: unknown) => {
    throw new UserError(`the snapshot at commit ${sequence} in the log is damaged: ${messageOf(error)}`);
  });
  return {
    commit: Commit.create({ object: SNAPSHOT_DATA, time: horizon.time }),
    sequence: horizon.sequence,
    image: { version: parts[0]?.imageVersion ?? 0, data },
  };
}
