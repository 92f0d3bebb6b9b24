// The whole object that a request asks for, before validation.
import { WriteMethod, type WriteRequest } from '../../../libs/gen/drover/v1/objects.js';
import { badRequest } from '../../../libs/kube/status.js';
import { baseFor, LAST_APPLIED } from '../../../libs/resources/apply.js';
import { MAX_DEPTH } from '../../../libs/resources/limits.js';
import type { Manager, Writer } from '../../../libs/resources/managers/entries.js';
import { leavesOf, mergeFields, withoutFields } from '../../../libs/resources/managers/fields.js';
import { abandonedBy } from '../../../libs/resources/managers/ownership.js';
import {
  canonicalJson,
  isJsonObject,
  type Json,
  type JsonObject,
  nestsDeeperThan,
  valueAt,
  withValueAt,
} from '../../../libs/util/json.js';
import { jsonPatch, mergePatch } from './patches.js';

/** The manager that takes over from client-side apply. */
export const KUBECTL = 'kubectl';

/** The body, or for a patch what it makes of `served`. */
export function documentOf({ method }: WriteRequest, body: Json, served: JsonObject = {}): JsonObject {
  checkDepth(body);
  let document = body;
  if (method === WriteMethod.MERGE_PATCH) document = mergePatch(served, body);
  if (method === WriteMethod.JSON_PATCH) document = jsonPatch(served, body);
  checkDepth(document);
  if (!isJsonObject(document))
    throw badRequest('the body must be an object with apiVersion, kind and metadata');
  return document;
}

function checkDepth(value: Json): void {
  if (nestsDeeperThan(value, MAX_DEPTH))
    throw badRequest(`the object nests more than ${MAX_DEPTH} levels deep`);
}

export function mergeApplied(applied: JsonObject, stored: JsonObject, managers: Manager[], writer: Writer) {
  const abandoned = abandonedBy(managers, writer, leavesOf(applied));
  const merged = mergeFields(withoutFields(baseFor(applied, stored), abandoned), applied) as JsonObject;
  // As Kubernetes does, so that going back to client-side apply still removes the right fields.
  const keepsRecord = writer.manager === KUBECTL && valueAt(merged, ...LAST_APPLIED) !== undefined;
  const record = `${canonicalJson(withValueAt(applied, LAST_APPLIED, undefined))}\n`;
  return keepsRecord ? withValueAt(merged, LAST_APPLIED, record) : merged;
}
