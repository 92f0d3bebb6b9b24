import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { WriteRequest } from '../../../libs/gen/drover/v1/objects.js';
import { badRequest, conflict } from '../../../libs/kube/status.js';
import { writtenDigest } from '../../../libs/model/common/managers.js';
import type { Resource } from '../../../libs/model/common/resource.js';
import { KINDS, type KindName } from '../../../libs/resources/kinds.js';
import { SCALE } from '../../../libs/resources/scale.js';
import { type JsonObject, textAt } from '../../../libs/util/json.js';

/** Access was granted for what the URL names, so the body must not name anything else. */
export function checkIdentity(document: JsonObject, ref: ObjectRef, scale: boolean): void {
  const type = scale ? SCALE : KINDS[ref.kind as KindName];
  const check = (field: string, given: string, expected: string) => {
    if (given !== expected)
      throw badRequest(
        `the ${field} of the object (${given}) does not match the ${field} on the URL (${expected})`,
      );
  };
  check('kind', textAt(document, 'kind') || (scale ? type.kind : ''), type.kind);
  check('apiVersion', textAt(document, 'apiVersion') || (scale ? type.apiVersion : ''), type.apiVersion);
  if (ref.name) check('name', textAt(document, 'metadata', 'name'), ref.name);
  if (ref.namespace)
    check('namespace', textAt(document, 'metadata', 'namespace') || ref.namespace, ref.namespace);
}

export function checkUnchanged(current: Resource<unknown>, uid: string, digest: string): void {
  const { ref } = current;
  if (uid && uid !== ref.uid)
    throw conflict(ref, `Precondition failed: UID in precondition: ${uid}, UID in object meta: ${ref.uid}`);
  if (digest && digest !== writtenDigest(current)) throw conflict(ref);
}

export function checkPreconditions(
  request: WriteRequest,
  document: JsonObject,
  current: Resource<unknown>,
): void {
  if (request.foreign) return;
  checkUnchanged(current, textAt(document, 'metadata', 'uid'), request.expectedDigest);
  const version = textAt(document, 'metadata', 'resourceVersion');
  if (version && version !== request.resourceVersion) throw conflict(current.ref);
}
