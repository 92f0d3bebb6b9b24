// What the answer to a plan, a create or a delete commits.
import { CloudError, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import {
  type CreateResourceResponse,
  type DeleteResourceResponse,
  type PlanNetworkResponse,
  ResourceState,
} from '../../../libs/gen/drover/v1/network_actuator.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Failure } from '../../../libs/model/common/failures.js';
import { isInDoubt, type Part } from '../../../libs/model/network/part.js';
import { type Network, networkEvent, zonesOf } from '../../../libs/model/network/state.js';
import { needsPlan } from '../../../libs/model/queries/network-steps.js';
import { backoff, goneAt, type World } from '../shell/decision.js';
import { choose, isNew } from './sightings.js';

type PlanResult = NonNullable<PlanNetworkResponse['result']>;
export type CreateResult = NonNullable<CreateResourceResponse['result']>;
type DeleteResult = NonNullable<DeleteResourceResponse['result']>;

const NOT_KNOWN_YET = CloudError.create({
  errorClass: ErrorClass.TRANSIENT,
  code: 'NotFoundYet',
  message: 'the cloud does not know it, but it is too soon to count it as gone',
});

/** `generation` is that of the spec which was sent. */
export function onPlan(
  network: Network,
  generation: number,
  result: PlanResult,
  sentAt: number,
  world: World,
): DomainEvent[] {
  if (network.generation !== generation || !needsPlan(network)) return [];
  if (result.$case === 'error') {
    const error = result.value;
    const { planFailure } = network;
    const retryAt = isFinal(error, planFailure, sentAt, world) ? 0 : retryTime(error, planFailure, world);
    return [networkEvent('networkPlanFailed', { error, retryAt })];
  }
  const known = new Set(network.parts.map(({ plan }) => plan.key));
  const resources = result.value.resources.filter(({ key }) => !known.has(key));
  const accountId = network.accountId ? undefined : result.value.accountId;
  return [networkEvent('networkPlanned', { resources, zones: zonesOf(network), accountId })];
}

export function onCreate(
  network: Network,
  part: Part,
  attempt: number,
  result: CreateResult,
  sentAt: number,
  world: World,
): DomainEvent[] {
  const { key, mayDuplicate } = part.plan;
  const later = world.now + world.policy.pendingRequeue;
  if (result.$case === 'created') {
    const sighting = result.value;
    // A late answer must not take back what reads have shown since.
    const fresh = isNew(part, sighting);
    const known = part.copies.find(({ id }) => id === sighting.id);
    const awaited = !part.chosenId && !network.tearingDown && attempt === part.attempts;
    // What is being replaced still has the name. It is deleted again, unless its successor may be there.
    const predecessor = sighting.token !== '' && sighting.token !== part.tokens.at(-1);
    const recorded = fresh || (awaited && predecessor && !part.search) ? sighting : known;
    return [
      networkEvent('resourceCreated', { key, attempt, sighting: recorded, lookAt: later }),
      ...choose(network, part, fresh ? [sighting] : [], world),
      // The token's resource has been deleted, so only a new token can bring one.
      ...(awaited && !predecessor && isSpent(recorded?.state)
        ? [networkEvent('resourceReplaced', { key, retryAt: later })]
        : []),
    ];
  }
  if (result.$case === 'elsewhere') {
    const { error = CloudError.create(), accountId } = result.value;
    const refusal = onCreate(network, part, attempt, { $case: 'refused', value: error }, sentAt, world);
    const moves = accountId !== network.accountId && leavesNothing(network, part, attempt);
    return moves ? [...refusal, networkEvent('networkMoved', { accountId })] : refusal;
  }
  const error = result.value;
  const unclear = result.$case === 'unclear';
  // The longer the look is put off, the less likely it is that lag hides the first one.
  const retryAt = Math.max(retryTime(error, part.createFailure, world), unclear && mayDuplicate ? later : 0);
  const final =
    !unclear &&
    !part.chosenId &&
    attempt === part.attempts &&
    isFinal(error, part.createFailure, sentAt, world);
  return [
    networkEvent('resourceCreateFailed', { key, attempt, error, unclear, retryAt: final ? 0 : retryAt }),
    ...(final ? [networkEvent('resourceFailed', { key, id: '', error })] : []),
  ];
}

export function onDelete(
  part: Part,
  id: string,
  result: DeleteResult,
  sentAt: number,
  world: World,
): DomainEvent[] {
  const { key } = part.plan;
  const copy = part.copies.find((each) => each.id === id);
  // One that the log has known only since is a replacement with the same name.
  if (!copy || copy.state === ResourceState.GONE || copy.since > sentAt) return [];
  const gone = [networkEvent('resourceGone', { key, id })];
  const later = world.now + world.policy.pendingRequeue;
  switch (result.$case) {
    case 'accepted':
      return result.value.finished
        ? gone
        : [networkEvent('resourceDeleteAccepted', { key, id, lookAt: later, memo: result.value.memo })];
    case 'notFound': {
      // An actuator may answer from one read, without having sent a delete.
      const repeated = copy.deleteFailure?.error.code === NOT_KNOWN_YET.code;
      return copy.ending || (repeated && sentAt >= goneAt(copy.since, world))
        ? gone
        : [networkEvent('resourceDeleteFailed', { key, id, error: NOT_KNOWN_YET, retryAt: later })];
    }
    default: {
      const retryAt = retryTime(result.value, copy.deleteFailure, world);
      return [networkEvent('resourceDeleteFailed', { key, id, error: result.value, retryAt })];
    }
  }
}

/** Once this attempt is refused, nothing has ever existed for the Network, and nothing can appear. */
function leavesNothing({ parts }: Network, refused: Part, attempt: number): boolean {
  const settled = { ...refused, unanswered: refused.unanswered && attempt !== refused.attempts };
  return parts
    .map((part) => (part === refused ? settled : part))
    .every((part) => part.copies.length === 0 && !isInDoubt(part));
}

const isSpent = (state: ResourceState | undefined) =>
  state === ResourceState.GONE || state === ResourceState.DELETING;

function retryTime(error: CloudError, earlier: Failure | undefined, { policy, now }: World): number {
  return now + backoff(earlier?.count ?? 0, error, policy);
}

/** Only an invalid request is given up, and not while the cloud may just be catching up (P6). */
function isFinal(error: CloudError, earlier: Failure | undefined, sentAt: number, world: World): boolean {
  const since = earlier?.error.code === error.code ? earlier.since : sentAt;
  return error.errorClass === ErrorClass.INVALID && !(error.mayBeLag && sentAt < goneAt(since, world));
}
