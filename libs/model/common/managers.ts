import { createHash } from 'node:crypto';
import { KINDS, type KindName } from '../../resources/kinds.js';
import { type Manager, readManagers } from '../../resources/managers/entries.js';
import { type Fields, fieldsOf } from '../../resources/managers/fields.js';
import { afterUpdate } from '../../resources/managers/ownership.js';
import { canonicalJson, type JsonObject } from '../../util/json.js';
import { type Resource, type Written, writtenOf } from './resource.js';

/** Owns what the CLI, the autoscaler or the controller has changed. */
const DROVER = 'drover';

export function writtenFields(written: Written | undefined): Fields {
  if (!written) return new Map();
  const { labels, annotations, finalizers, owners: ownerReferences, spec, status } = written;
  const object: unknown = { metadata: { labels, annotations, finalizers, ownerReferences }, spec, status };
  return fieldsOf(object as JsonObject);
}

/** Other writers record no managers, so what differs from the record is theirs. */
export function managersOf(resource: Resource<unknown> | undefined): Manager[] {
  if (!resource?.managers) return [];
  const { json, of } = resource.managers;
  const { apiVersion } = KINDS[resource.ref.kind as KindName];
  return afterUpdate(
    readManagers(JSON.parse(json)) ?? [],
    { manager: DROVER, operation: 'Update', apiVersion },
    writtenFields(of),
    writtenFields(resource),
  );
}

/** Changes with all that a write can change, and not with the status that Drover derives. */
export function writtenDigest(resource: Resource<unknown>): string {
  const { ref, deletion, managers } = resource;
  const parts = [ref.uid, writtenOf(resource), deletion, managers?.json];
  return createHash('sha256').update(canonicalJson(parts)).digest('base64');
}

/** Whether a commit has changed the digest. */
export function wasWritten(before: Resource<unknown> | undefined, after: Resource<unknown>): boolean {
  const parts = [
    'labels',
    'annotations',
    'finalizers',
    'owners',
    'spec',
    'status',
    'deletion',
    'managers',
  ] as const;
  return parts.some((part) => before?.[part] !== after[part]);
}
