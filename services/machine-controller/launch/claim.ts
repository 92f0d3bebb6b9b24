// A Machine's side of a launch: it claims one, then takes its instance or its failure from the record.
import { type CloudError, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { LaunchOutcome, Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { describeError } from '../../../libs/model/common/failures.js';
import { type Launch, slotOf } from '../../../libs/model/launch/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { networkMayYetAppear } from '../network/machines.js';
import { blueprintKey, specDigest } from '../shell/blueprint.js';
import { goneAt, stepFailed, type World } from '../shell/decision.js';
import { leftoversAfter } from './leftovers.js';

export function followLaunch(machine: Machine, launch: Launch, world: World): DomainEvent[] {
  const { fleet, policy, now } = world;
  const released = event('claimReleased', { launchId: launch.ref.name });
  const slot = slotOf(launch, machine.ref);
  if (slot < 0) return [released];

  const instance = launch.slots[slot];
  if (instance) {
    return [
      event('instanceLaunched', { region: launch.account.region, instance }),
      event('lookScheduled', { dueAt: now + policy.pendingRequeue }),
      ...leftoversAfter(machine, launch, fleet),
    ];
  }
  if (!launch.closed) return [];
  return [released, ...leftoversAfter(machine, launch, fleet), ...inheritFailure(machine, launch, world)];
}

/** A member that was deleted or changed no longer wants what the launch asks for. */
export function stillWants(machine: Machine | undefined, launch: Launch): boolean {
  return machine !== undefined && !machine.deletion && blueprintKey(machine) === launch.blueprintKey;
}

function inheritFailure(
  machine: Machine,
  launch: Launch,
  { fleet, policy, startedAt }: World,
): DomainEvent[] {
  const { closed, lastFailure } = launch;
  // Another cluster label also makes another request, but only a new providerSpec cuts a delay short (P2).
  const sameSpec = launch.blueprintKey.endsWith(specDigest(machine.spec));
  if (!closed || !lastFailure || !sameSpec || machine.deletion || machine.failed) return [];
  const { error } = lastFailure;
  // Delays run from the launch's own times, so that its members come due together and share the next one.
  const then = { fleet, policy, startedAt, now: closed.at };
  switch (closed.outcome) {
    case LaunchOutcome.REFUSED:
      return onLaunchError(machine, error, { ...then, askedAt: launch.sealedAt });
    case LaunchOutcome.WITHDRAWN:
      return [event('stepFailed', { step: Step.LAUNCH, error, retryAt: launch.retryAt })];
    case LaunchOutcome.ABANDONED:
      return [stepFailed(machine, Step.LAUNCH, error, then)];
    default:
      return [];
  }
}

/** Only an invalid request fails the Machine, and not while the cloud may just be catching up (P6). */
export function onLaunchError(
  machine: Machine,
  error: CloudError,
  when: Pick<World, 'fleet' | 'policy' | 'now' | 'startedAt'> & { askedAt?: number },
  earlier = machine.failures[Step.LAUNCH],
): DomainEvent[] {
  const since = earlier?.error.code === error.code ? earlier.since : when.now;
  // An answer may be recorded long after it was given.
  const { askedAt = when.now } = when;
  const mayPass =
    (error.mayBeLag && askedAt < goneAt(since, when)) ||
    (error.lacksNetwork && networkMayYetAppear(machine, when));
  if (error.errorClass !== ErrorClass.INVALID || mayPass)
    return [stepFailed({ failures: { [Step.LAUNCH]: earlier } }, Step.LAUNCH, error, when)];
  return [event('machineFailed', { reason: 'InvalidConfiguration', message: describeError(error), error })];
}
