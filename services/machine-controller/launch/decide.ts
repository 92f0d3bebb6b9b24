// The rules that keep a Machine to one VM (P3). docs/internals/architecture.md gives the reason for each.
import type { FindLaunchedResponse, LaunchResponse } from '../../../libs/gen/drover/v1/actuator.js';
import { CloudError, ErrorClass, type Instance } from '../../../libs/gen/drover/v1/cloud.js';
import { AttemptOutcome, LaunchOutcome } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { callsForLookup, everyAttemptRefused, type Launch } from '../../../libs/model/launch/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { placementOf } from '../../../libs/providers/placement.js';
import { type Decision, whenDue } from '../../../libs/runtime/decision.js';
import { gate, ONLY_READS, type Write, write } from '../../../libs/runtime/gate.js';
import { backoff, goneAt, type World } from '../shell/decision.js';
import { stillWants } from './claim.js';

/** Well inside the 24 hours for which EC2 is known to honour a token. */
export const TOKEN_LIFETIME_MS = 12 * 3_600_000;

/** A controller that has not said for this long that it is sending an attempt is taken to be lost. */
export const SILENCE_MS = 4000;

const SENDER_LOST = CloudError.create({
  errorClass: ErrorClass.TRANSIENT,
  code: 'ControllerLost',
  message: 'the controller that sent it stopped before it recorded an answer',
});

export type LaunchEffect = { type: 'attempt'; attempt: number } | { type: 'lookup' };
export type AttemptResult = NonNullable<LaunchResponse['result']>;
type LookupResult = NonNullable<FindLaunchedResponse['result']>;

const OUTCOMES = {
  refused: AttemptOutcome.REFUSED,
  unclear: AttemptOutcome.UNCLEAR,
  tokenSpent: AttemptOutcome.TOKEN_SPENT,
};

/** `silentSince` is when the sender of an unanswered attempt last gave a sign of life. */
export function decideLaunch(launch: Launch, world: World, silentSince: number): Decision<LaunchEffect> {
  if (launch.closed) return {};
  const unwanted = launch.members.some((member) => !stillWants(world.fleet.machine(member), launch));
  if (unwanted && everyAttemptRefused(launch.attempts)) return { events: [close(LaunchOutcome.WITHDRAWN)] };

  const cutOffAt = silentSince + SILENCE_MS;
  if (launch.unanswered && Math.max(cutOffAt, world.now) < launch.retryAt)
    return whenDue(cutOffAt, world.now, { events: [cutOff(launch, world.now)] });

  const mustLookUp = launch.next === 'lookup' || tokenIsOld(launch, world.latestNow ?? world.now);
  const next = mustLookUp
    ? { effects: [{ type: 'lookup' as const }], writes: ONLY_READS }
    : { ...startAttempt(launch.attempts.length + 1, world), writes: () => writesOf(launch, world.fleet) };
  return gate<LaunchEffect>({ ...next, dueAt: launch.retryAt }, world);
}

function writesOf({ ref, members }: Launch, fleet: Fleet): Write[] {
  return members.map((member) => {
    const machine = fleet.machine(member);
    return machine && !machine.deletion
      ? launchOf(machine)
      : write('terminate', member, `Finish launch ${ref.name}, and terminate what it made`);
  });
}

export function launchOf({ ref, spec }: Machine): Write {
  const { instanceType, provider, region } = placementOf(spec.providerSpec.value, ref.namespace);
  return write('launch', ref, `Launch a ${instanceType} on ${provider} ${region}`.trim());
}

/** If the sender lives after all, this costs one more call with the same token. */
function cutOff({ attempts }: Launch, now: number): DomainEvent {
  const failure = { attempt: attempts.length, outcome: AttemptOutcome.UNCLEAR, error: SENDER_LOST };
  return event('attemptFailed', { ...failure, retryAt: now, leftBehind: false });
}

/** An attempt is committed before it is sent, so that a crash leaves it on record as unclear. */
export function startAttempt(
  attempt: number,
  { policy, now }: World,
): Required<Pick<Decision<LaunchEffect>, 'events' | 'effects'>> {
  return {
    events: [event('attemptStarted', { attempt, retryAt: now + policy.pendingRequeue })],
    effects: [{ type: 'attempt', attempt }],
  };
}

export function onAttempt(
  launch: Launch,
  attempt: number,
  result: AttemptResult,
  world: World,
  leftBehind = false,
): DomainEvent[] {
  // What a late answer brings is surplus, and the sweep ends it.
  if (launch.closed) return [];
  if (result.$case === 'launched')
    return [...fill(launch, result.value.instances), close(LaunchOutcome.LAUNCHED)];
  if (result.$case === 'unfinished') {
    const { retryMin, pendingRequeue } = world.policy;
    const retryAt = world.now + Math.min(retryMin * 2 ** (attempt - 1), pendingRequeue);
    return [event('attemptPaused', { attempt, waitingFor: result.value.waitingFor, retryAt })];
  }

  const failure = { attempt, outcome: OUTCOMES[result.$case], error: result.value, leftBehind };
  if (!callsForLookup(failure)) {
    // By outcome, so that the pauses of an unfinished launch do not put off the retry after a lost actuator.
    const earlier = launch.attempts.slice(0, attempt - 1).filter((each) => each === failure.outcome).length;
    const retryAt = world.now + backoff(earlier, result.value, world.policy);
    return [event('attemptFailed', { ...failure, retryAt })];
  }
  const failed = event('attemptFailed', { ...failure, retryAt: world.now + result.value.retryAfterMs });
  // After an unclear attempt a refusal proves nothing: the instances may exist.
  const nothingCreated = everyAttemptRefused(launch.attempts.with(attempt - 1, failure.outcome));
  return nothingCreated ? [failed, close(LaunchOutcome.REFUSED)] : [failed];
}

export function onLookup(launch: Launch, result: LookupResult, readAt: number, world: World): DomainEvent[] {
  const { policy, now } = world;
  if (launch.closed) return [];
  if (result.$case === 'error') {
    const error = result.value;
    return [
      event('lookupFinished', { error, retryAt: now + backoff(launch.attempts.length, error, policy) }),
    ];
  }
  const { instances } = result.value;
  const filled = fill(launch, instances);
  if (Object.keys(launch.slots).length + newcomers(launch, instances).length === launch.members.length) {
    return [...filled, close(LaunchOutcome.LAUNCHED)];
  }
  const searchedEnough =
    launch.searchingSince !== undefined && readAt >= goneAt(launch.searchingSince, world);
  if (searchedEnough || tokenIsOld(launch, readAt)) return [...filled, close(LaunchOutcome.ABANDONED)];
  return [...filled, event('lookupFinished', { retryAt: now + policy.pendingRequeue })];
}

function tokenIsOld(launch: Launch, now: number): boolean {
  return now - launch.sealedAt >= TOKEN_LIFETIME_MS;
}

/** At most one instance for each slot that is still empty. A filled slot never changes. */
function newcomers({ members, slots }: Launch, instances: Instance[]): Instance[] {
  const fitting = instances.filter(({ launchIndex }) => members[launchIndex] && !slots[launchIndex]);
  return [...new Map(fitting.map((instance) => [instance.launchIndex, instance])).values()];
}

function fill(launch: Launch, found: Instance[]): DomainEvent[] {
  const instances = newcomers(launch, found);
  return instances.length > 0 ? [event('slotsFilled', { instances })] : [];
}

function close(outcome: LaunchOutcome): DomainEvent {
  return event('launchClosed', { outcome });
}
