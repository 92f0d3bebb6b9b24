// resourceVersions, to and from sequences of the log.
import { badRequest, StatusError } from '../../../libs/kube/status.js';
import { versionBase } from '../../../libs/model/fleet/mode.js';
import { type Collection, type Row, withVersion } from '../collection.js';
import type { Projection } from './projection.js';

export const versionOf = ({ fleet }: Projection, sequence: number) => String(versionBase(fleet) + sequence);

export const render = (projection: Projection, { object, sequence }: Row) =>
  withVersion(object, versionOf(projection, sequence));

/** Negative or beyond the log's end for a version from before a restore. */
export function sequenceOf({ fleet }: Projection, version: string): number {
  if (!/^\d{1,20}$/.test(version)) throw badRequest(`invalid resourceVersion ${JSON.stringify(version)}`);
  return Number(version) - versionBase(fleet);
}

/**
 * The version of a list or a bookmark. The objects that one commit changes share a version, so a watch
 * that resumes from it may have seen only some, and gets them all again. A leading 0 says that it has all.
 */
export function completeVersionOf(projection: Projection, collection: Collection, sequence: number): string {
  return `${collection.isShared(sequence) ? '0' : ''}${versionOf(projection, sequence)}`;
}

const isComplete = (version: string) => version.startsWith('0');

export function resumeIndex(projection: Projection, collection: Collection, version: string): number {
  const sequence = keptSequenceOf(projection, collection, version);
  const again = !isComplete(version) && collection.isShared(sequence);
  return collection.indexAfter(again ? sequence - 1 : sequence);
}

/** Throws 410 unless the state at that version, and all changes since, are known. */
export function keptSequenceOf(projection: Projection, collection: Collection, version: string): number {
  const [sequence, position] = [sequenceOf(projection, version), projection.settle()];
  if (sequence > position) throw expired(`resource version ${version} is not of this log`);
  // Whoever has all of a commit needs only the changes after it.
  const oldest = Math.max(
    collection.oldest - (isComplete(version) ? 1 : 0),
    projection.fleet.horizon.sequence,
  );
  if (sequence < oldest)
    throw expired(`too old resource version: ${version} (${versionOf(projection, oldest)})`);
  return sequence;
}

export const expired = (message: string) => new StatusError('Expired', message);
