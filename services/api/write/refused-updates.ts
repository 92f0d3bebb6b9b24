// With `force`, kubectl, Argo CD and Flux answer a 409 or 422 by deleting the object, so a typo would end its VMs.
import { WriteMethod } from '../../../libs/gen/drover/v1/objects.js';
import { StatusError } from '../../../libs/kube/status.js';
import type { Resource } from '../../../libs/model/common/resource.js';
import { lastApplied } from '../../../libs/resources/apply.js';
import { KINDS_IN_THE_CLOUD } from '../../../libs/resources/kinds.js';
import { objectAt, textAt } from '../../../libs/util/json.js';
import { methodOf, readBody } from '../http/body.js';
import type { Call } from '../http/exchange.js';
import { isOn } from '../http/target.js';

/** Flux also deletes on "is immutable" and "immutable field", which a message may quote from the file. */
const WITHIN_FLUX_CUE = /(?<=is)\s(?=immutable)|(?<=immutable)\s(?=field)/g;

/** The error to answer a write with. `stored` is the object as it was when the request came. */
export function withoutCueToDelete(
  error: unknown,
  call: Call,
  stored: Resource<unknown> | undefined,
): unknown {
  const updates = stored && (call.verb === 'update' || call.verb === 'patch');
  if (!updates || !KINDS_IN_THE_CLOUD.includes(call.type.kind) || !(error instanceof StatusError))
    return error;
  const { reason, causes } = error;
  const message = error.message.replace(WITHIN_FLUX_CUE, '_');
  if (reason === 'Conflict' && isPinnedByFile(call, stored)) {
    const advice = 'remove metadata.resourceVersion and metadata.uid from the file';
    return new StatusError('Forbidden', `${message}; ${advice}`);
  }
  return new StatusError(reason === 'Invalid' ? 'Forbidden' : reason, message, causes);
}

/** No retry mends a precondition that a file holds. A client that locks by version needs its 409. */
function isPinnedByFile(call: Call, stored: Resource<unknown>): boolean {
  const method = methodOf(call);
  // A tool that deletes after a server-side apply also forces its ownership.
  if (method === WriteMethod.APPLY) return isOn(call.query, 'force');
  if (method !== WriteMethod.MERGE_PATCH) return false;
  const metadata = objectAt(readBody(call), 'metadata');
  const annotations = { ...stored.annotations, ...objectAt(metadata, 'annotations') };
  const file = lastApplied({ metadata: { annotations: annotations as Record<string, string> } });
  return ['resourceVersion', 'uid'].some(
    (key) => textAt(metadata, key) !== '' && textAt(metadata, key) === textAt(file, 'metadata', key),
  );
}
