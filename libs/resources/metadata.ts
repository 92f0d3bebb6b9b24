import { z } from 'zod';
import { annotations, labels, optionalText, ownerReference, qualifiedName } from '../schema/fields.js';
import { read } from '../schema/read.js';
import type { Report } from '../schema/report.js';
import { isJsonObject, type JsonObject, withoutKeys } from '../util/json.js';
import type { Identity } from './identify.js';
import type { AdmissionContext, Manifest } from './manifest.js';

/** Every export has these, and only Drover may set them. */
const SERVER_FIELDS = [
  'uid',
  'resourceVersion',
  'creationTimestamp',
  'generation',
  'selfLink',
  'managedFields',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
];

export const metadataSchema = z.object({
  name: optionalText,
  generateName: optionalText,
  namespace: optionalText,
  labels: labels.optional(),
  annotations: annotations.optional(),
  finalizers: z.array(qualifiedName).optional(),
  ownerReferences: z.array(ownerReference).optional(),
});

export function withoutServerFields(object: JsonObject): JsonObject {
  const input = object.kind === 'Infrastructure' ? object : withoutKeys(object, ['status']);
  return isJsonObject(input.metadata)
    ? { ...input, metadata: withoutKeys(input.metadata, SERVER_FIELDS) }
    : input;
}

export function admitMetadata(
  object: JsonObject,
  { name, generateName, namespace }: Identity,
  { current, deleting }: AdmissionContext,
  report: Report,
): Manifest['metadata'] | undefined {
  const metadata = read(metadataSchema, object.metadata, report);
  if (!metadata) return undefined;
  const { labels = {}, annotations = {}, finalizers = [], ownerReferences = [] } = metadata;

  if (ownerReferences.filter((owner) => owner.controller).length > 1) {
    report.at('ownerReferences').error('must have at most one entry with controller: true');
  }
  finalizers.forEach((finalizer, index) => {
    if (!deleting || current?.metadata.finalizers.includes(finalizer)) return;
    report.at('finalizers', index).error('cannot be added while the object is being deleted');
  });
  return {
    name,
    generateName,
    namespace,
    labels,
    annotations,
    finalizers: [...new Set(finalizers)],
    ownerReferences,
  };
}
