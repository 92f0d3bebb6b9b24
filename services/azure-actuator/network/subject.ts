// The one resource that an RPC is about: where it is, whose it is, and how it is doing.
import { AccountChanged } from '../../../libs/cloud-call/account-changed.js';
import { fault } from '../../../libs/cloud-call/failure.js';
import { type CloudError, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import {
  ResourceSighting,
  ResourceState,
  type ResourceTarget,
} from '../../../libs/gen/drover/v1/network_actuator.js';
import { required } from '../../../libs/util/errors.js';
import type { Arm, Target } from '../account/accounts.js';
import { askOperation, knownOperation } from '../account/operations.js';
import { keyOf, type Located, subscriptionOf } from '../ids.js';
import { NETWORK_TAG, RESOURCE_TAG, TOKEN_TAG, tagValue } from '../tags.js';
import { GROUP_KEY, type Request, requestSchema } from './blueprint.js';
import { type Found, type Handle, handleOf } from './handles.js';

export interface Subject extends Handle {
  arm: Arm;
  at: Located;
  request: Request;
  key: string;
  networkUid: string;
  /** By `keyOf`: the ids that the log holds, of this resource and of its dependencies. */
  logged: Set<string>;
}

const STATES = new Map([
  ['Succeeded', ResourceState.READY],
  ['Failed', ResourceState.FAILED],
  ['Canceled', ResourceState.FAILED],
  ['Deleting', ResourceState.DELETING],
]);
const PASSING: ErrorClass[] = [ErrorClass.TRANSIENT, ErrorClass.THROTTLED, ErrorClass.CAPACITY];

/** Until it has a group, a Network may still follow its secret, which is for the controller to decide. */
export async function requireSubscription(target: Target, given: ResourceTarget | undefined): Promise<void> {
  const { accountId, dependencyIds } = required(given, 'target');
  if (!accountId || dependencyIds[GROUP_KEY]) return;
  const { subscription } = await target.credentials();
  if (keyOf(subscription) !== keyOf(accountId))
    throw new AccountChanged('subscription', accountId, subscription);
}

/** A Network stays in the subscription on record: in the secret's, if that has changed, it would seem gone. */
export async function subjectOf(
  target: Target,
  given: ResourceTarget | undefined,
  ids: string[],
): Promise<Subject> {
  const { network, resource, dependencyIds, accountId } = required(given, 'target');
  const { key, name, requestJson } = required(resource, 'target.resource');
  const request = requestSchema.parse(JSON.parse(requestJson));
  const subscription =
    subscriptionOf(ids[0] ?? dependencyIds[GROUP_KEY]) ??
    accountId ??
    (await target.credentials()).subscription;
  const arm = await target.connect(subscription);
  const at = { subscription, group: request.group, name };
  const networkUid = required(network, 'target.network').uid;
  const logged = new Set([...ids, ...Object.values(dependencyIds)].map(keyOf));
  return { ...handleOf(arm, at, request), arm, at, request, key, networkUid, logged };
}

/** What has lost its tags is known by the log. A group is not, since the log holds borrowed ones too. */
export function isOwn({ id, request, key, networkUid, logged }: Subject, found: Found): boolean {
  const uid = tagValue(found, NETWORK_TAG);
  if (request.kind === 'Subnet') {
    const inOwnVnet = uid ? uid === networkUid : logged.has(keyOf(id.replace(/\/subnets\/[^/]+$/, '')));
    return inOwnVnet && (!found.alien || logged.has(keyOf(id)));
  }
  if (uid) return uid === networkUid && (tagValue(found, RESOURCE_TAG) ?? key) === key;
  return request.kind !== 'ResourceGroup' && logged.has(keyOf(id));
}

/** `memo` is the address of its last operation, as the log has it. */
export async function sightingOf(subject: Subject, found: Found, memo?: string): Promise<ResourceSighting> {
  const { id, request } = subject;
  const state = STATES.get(found.provisioningState ?? '') ?? ResourceState.PENDING;
  const borrowed = !isOwn(subject, found);
  const token = borrowed || request.kind === 'Subnet' ? '' : tagValue(found, TOKEN_TAG);
  const failure = state === ResourceState.FAILED ? await failureOf(subject, memo) : undefined;
  const replaceable = failure && !borrowed && PASSING.includes(failure.errorClass);
  return ResourceSighting.fromPartial({ id, state, token, borrowed, failure, replaceable });
}

async function failureOf({ arm, id, at }: Subject, memo: string | undefined): Promise<CloudError> {
  // The log outlasts this process, but lacks an answer that never reached the controller.
  for (const url of new Set([memo, knownOperation(arm, 'DELETE', id), knownOperation(arm, 'PUT', id)])) {
    const told = await askOperation(arm, url);
    if (told) return told.error;
  }
  const untold = `${at.name} is in the state Failed; the activity log of the group ${at.group} has the reason`;
  return fault(ErrorClass.TRANSIENT, 'ProvisioningFailed', untold).error;
}
