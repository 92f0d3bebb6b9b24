import { asFailure, fault } from '../../../libs/cloud-call/failure.js';
import { result } from '../../../libs/cloud-call/rpc-server.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import {
  type CreateResourceResponse,
  ResourceSighting,
  ResourceState,
} from '../../../libs/gen/drover/v1/network_actuator.js';
import { forgetOperations, rememberOperation } from '../account/operations.js';
import { idOf, keyOf } from '../ids.js';
import { ifFound, submit } from '../sdk/calls.js';
import { NETWORK_TAG, RESOURCE_TAG, type Tags, TOKEN_TAG, tagValue } from '../tags.js';
import type { Found } from './handles.js';
import { isOwn, type Subject, sightingOf } from './subject.js';

const nameInUse = (id: string) =>
  fault(ErrorClass.INVALID, 'NameInUse', `${id} exists and is not this Network's, so it is left alone`);

/** A PUT would overwrite, so it is sent only where a read has just found nothing. Throws a refusal. */
export async function create(subject: Subject, token: string, shared: Tags): Promise<CreateResourceResponse> {
  const { arm, id, key, networkUid, request } = subject;
  // A group's PUT takes no condition, so one false 404 must not be enough to send it.
  const found = (await subject.get()) ?? (request.kind === 'ResourceGroup' ? await subject.get() : undefined);
  if (found) return result('created', await adopt(subject, found));
  if (request.kind === 'Subnet') await checkParent(subject, request.vnet);

  const tags = { ...shared, [NETWORK_TAG]: networkUid, [RESOURCE_TAG]: key, [TOKEN_TAG]: token };
  try {
    const reply = await submit(subject.put(tags));
    if (reply.status === 412) {
      const { error } = fault(ErrorClass.TRANSIENT, 'PreconditionFailed', `${id} has just appeared`);
      return result('unclear', error);
    }
    forgetOperations(arm, id);
    await rememberOperation(arm, 'PUT', id, reply);
    // Only a group is made at once, and its reply says no more than that.
    const state = request.kind === 'ResourceGroup' ? ResourceState.READY : ResourceState.PENDING;
    return result(
      'created',
      ResourceSighting.fromPartial({
        id,
        state,
        token: request.kind === 'Subnet' ? '' : token,
        memo: reply.operation,
      }),
    );
  } catch (thrown) {
    const failure = asFailure(thrown);
    if (!failure.mayHaveActed) throw failure;
    forgetOperations(arm, id);
    return result('unclear', failure.error);
  }
}

async function adopt(subject: Subject, found: Found): Promise<ResourceSighting> {
  if (found.provisioningState === 'Deleting')
    throw fault(ErrorClass.TRANSIENT, 'BeingDeleted', `an earlier ${subject.id} is still being deleted`);
  if (!isOwn(subject, found) && subject.request.kind !== 'ResourceGroup') throw nameInUse(subject.id);
  return sightingOf(subject, found);
}

/** The virtual network may have been replaced by someone else's since it was made. */
async function checkParent({ arm, at, networkUid, logged }: Subject, name: string): Promise<void> {
  const id = idOf(at, 'vnet', name);
  const vnet = await ifFound(arm.network.virtualNetworks.get(at.group, name));
  const uid = vnet && tagValue(vnet, NETWORK_TAG);
  if (vnet && (uid ? uid !== networkUid : !logged.has(keyOf(id)))) throw nameInUse(id);
}
