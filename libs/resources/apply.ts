import { Annotation, MACHINE_FINALIZER } from '../schema/well-known.js';
import {
  canonicalJson,
  isJsonObject,
  type JsonObject,
  listAt,
  nestsDeeperThan,
  objectAt,
  valueAt,
  withValueAt,
} from '../util/json.js';
import { KINDS } from './kinds.js';
import { MAX_DEPTH } from './limits.js';
import type { Manifest } from './manifest.js';
import { restrictTo, threeWayMerge, withoutNulls } from './merge.js';
import { withoutServerFields } from './metadata.js';

export const LAST_APPLIED = ['metadata', 'annotations', Annotation.lastApplied];

const FINALIZERS = ['metadata', 'finalizers'];

/** Others change these too, so a file that stops naming one leaves it as it is. */
const NEVER_REMOVED = [
  ['spec', 'replicas'],
  ['spec', 'providerID'],
];

const PROVIDER_SPECS = [
  ['spec', 'providerSpec', 'value'],
  ['spec', 'template', 'spec', 'providerSpec', 'value'],
];

/** What a file asks for: no nulls, no fields of the server's, no record of an earlier apply. */
export function intentOf(applied: JsonObject): JsonObject {
  return withValueAt(withoutNulls(withoutServerFields(applied)), LAST_APPLIED, undefined);
}

/** What a server-side apply asks for. A null in a providerSpec stays, as in any free-form field. */
export function serverSideIntentOf(applied: JsonObject): JsonObject {
  return PROVIDER_SPECS.reduce(
    (intent, path) => {
      const value = valueAt(applied, ...path);
      return isJsonObject(value) ? withValueAt(intent, path, value) : intent;
    },
    withoutNulls(withoutServerFields(applied)),
  );
}

/** The whole object that results from applying `intent`, not yet validated. */
export function mergeIntent(intent: JsonObject, current: Manifest | undefined): JsonObject {
  if (!current) return intent;
  const previous = NEVER_REMOVED.reduce(
    (object, path) => withValueAt(object, path, undefined),
    lastApplied(current),
  );
  const stored = baseFor(intent, withValueAt(asObject(current), LAST_APPLIED, undefined));
  const merged = threeWayMerge(previous, withMetadataMaps(intent), stored);

  const lost = current.metadata.finalizers.includes(MACHINE_FINALIZER) && !namesFinalizer(merged);
  if (!lost || dropsFinalizer(previous, intent)) return merged;
  return withValueAt(merged, FINALIZERS, [...listAt(merged, ...FINALIZERS), MACHINE_FINALIZER]);
}

function namesFinalizer(object: JsonObject): boolean {
  return listAt(object, ...FINALIZERS).includes(MACHINE_FINALIZER);
}

/**
 * Without its finalizer a deleting Machine vanishes and leaves its VM, so dropping it takes a deliberate
 * edit: a file that is applied again, or that only changes other finalizers, does not.
 */
function dropsFinalizer(previous: JsonObject, intent: JsonObject): boolean {
  const given = valueAt(intent, ...FINALIZERS);
  if (!Array.isArray(given)) return given !== undefined;
  return namesFinalizer(previous) || (given.length === 0 && valueAt(previous, ...FINALIZERS) === undefined);
}

/** Records the intent for the next merge. Pruned fields are left out, so nothing of them is stored. */
export function withLastApplied(manifest: Manifest, intent: JsonObject): Manifest {
  const record = `${canonicalJson(restrictTo(intent, asObject(manifest)))}\n`;
  const annotations = { ...manifest.metadata.annotations, [Annotation.lastApplied]: record };
  return { ...manifest, metadata: { ...manifest.metadata, annotations } };
}

export function asObject({ kind, metadata, spec, status }: Manifest): JsonObject {
  const ownerReferences = metadata.ownerReferences.map((owner) => withoutNulls({ ...owner }));
  const { apiVersion } = KINDS[kind];
  return { apiVersion, kind, metadata: { ...metadata, ownerReferences }, spec, ...(status && { status }) };
}

export function lastApplied({
  metadata,
}: {
  metadata: Pick<Manifest['metadata'], 'annotations'>;
}): JsonObject {
  try {
    const record: unknown = JSON.parse(metadata.annotations[Annotation.lastApplied] ?? '{}');
    return isJsonObject(record) && !nestsDeeperThan(record, MAX_DEPTH) ? record : {};
  } catch {
    return {};
  }
}

/** A file that drops its `labels` removes its own, not those that others added. */
function withMetadataMaps(intent: JsonObject): JsonObject {
  return { ...intent, metadata: { labels: {}, annotations: {}, ...objectAt(intent, 'metadata') } };
}

/** What of the stored object a file is merged into. */
export function baseFor(intent: JsonObject, stored: JsonObject): JsonObject {
  return PROVIDER_SPECS.reduce((object, path) => withoutStaleDefaults(object, intent, path), stored);
}

/** Another cloud's defaults, or a default image, would clash with what the file now gives. */
function withoutStaleDefaults(stored: JsonObject, intent: JsonObject, path: string[]): JsonObject {
  const { kind, image } = objectAt(intent, ...path);
  if (kind && kind !== valueAt(stored, ...path, 'kind')) return withValueAt(stored, path, undefined);
  return image ? withValueAt(stored, [...path, 'image'], undefined) : stored;
}
