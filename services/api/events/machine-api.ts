// The Events that OpenShift's Machine API would raise, by whose reasons users' tools go. The words are Drover's.

import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { DrainStage, Step } from '../../../libs/gen/drover/v1/log.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import { type Change, type Fleet, machineOf } from '../../../libs/model/fleet/fleet.js';
import { type HealthCheck, isRestricted } from '../../../libs/model/health-check/state.js';
import { drainIsHeld, hooksOf, isExcludedFromDrain } from '../../../libs/model/machine/hooks.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { cloudOf } from '../../../libs/providers/clouds.js';
import { listOf } from '../../../libs/util/text.js';
import { summarize } from '../../../libs/views/summary.js';
import type { Notice } from './notice.js';

const WARNING = /Failed|Error|Restricted/;

const FAILED_STEPS: Partial<Record<Step, string>> = {
  [Step.LAUNCH]: 'FailedCreate',
  [Step.CONFIGURE]: 'FailedUpdate',
  [Step.TERMINATE]: 'FailedDelete',
};

/** OpenShift has a health check of its own for interruptions. */
const BY_A_CHECK: (RemovalReason | undefined)[] = [RemovalReason.UNHEALTHY, RemovalReason.INTERRUPTION];

function notice(about: ObjectRef, reason: string, message: string): Notice {
  return { about, reason, message, type: WARNING.test(reason) ? 'Warning' : 'Normal' };
}

export function machineApiNoticesOf(change: Change, fleet: Fleet): Notice[] {
  const { object, before, after, commit } = change;
  const events = commit.events.flatMap(({ kind }) => kind ?? []);
  const tell = (event: DomainEvent, reason: string | undefined, about = object) =>
    reason ? [notice(about, reason, summarize(event).summary)] : [];
  switch (after?.type) {
    case 'machine':
      return [
        ...ofRemediation(events, change),
        ...ofDrainStart(events, machineOf(before), after.state),
        ...events.flatMap((event) => tell(event, reasonOnMachine(event, after.state))),
      ];
    case 'launch':
      return events
        .filter(({ $case }) => $case === 'attemptFailed')
        .flatMap((event) =>
          fleet.claimants(object.name).flatMap(({ ref }) => tell(event, 'FailedCreate', ref)),
        );
    case 'machineSet':
      return events.flatMap((event) =>
        event.$case === 'stepFailed'
          ? tell(event, event.value.step === Step.CAPACITY ? 'FailedUpdate' : 'ReconcileError')
          : [],
      );
    case 'healthCheck':
      return events.flatMap((event) => ofCheck(event, after.state, fleet));
    default:
      return [];
  }
}

const skipsDrain = (machine: Machine) => !machine.node || isExcludedFromDrain(machine);

function reasonOnMachine(event: DomainEvent, machine: Machine): string | undefined {
  const { created, updated, deleted } = cloudOf(machine.spec.providerSpec.value).machine.eventReasons;
  switch (event.$case) {
    case 'instanceLaunched':
      return created;
    case 'instanceObserved':
      return machine.vm && !isGone(machine.vm) && !machine.deletion ? updated : undefined;
    case 'terminationAccepted':
      return deleted;
    case 'stepFailed':
      return FAILED_STEPS[event.value.step];
    case 'instanceDiscarded':
      return 'FailedCreate';
    case 'machineFailed':
      return machine.vm?.started || machine.vm?.takenOver ? undefined : 'FailedCreate';
    case 'drainFinished':
      return skipsDrain(machine) ? 'DrainSkipped' : 'DrainSucceeded';
    case 'removal': {
      const { kind } = event.value;
      const isOfCheck = kind?.$case === 'removalAborted' && kind.value.reason === RemovalReason.UNHEALTHY;
      return isOfCheck ? 'MachineDeletionFailed' : undefined;
    }
    default:
      return undefined;
  }
}

function ofRemediation(events: DomainEvent[], { object, commit: { cause } }: Change): Notice[] {
  if (!events.some((each) => each.$case === 'deletionRequested' && BY_A_CHECK.includes(each.value.reason)))
    return [];
  const by = cause?.object
    ? `by ${cause.object.kind} ${cause.object.name} (${cause.reason})`
    : 'for a spot interruption';
  return [notice(object, 'MachineDeleted', `deleted ${by}`)];
}

function ofDrainStart(events: DomainEvent[], before: Machine | undefined, machine: Machine): Notice[] {
  const isHooked = (each?: Machine) => each?.deletion !== undefined && !each.drained && drainIsHeld(each);
  if (isHooked(machine) && !isHooked(before)) {
    const hooks = listOf(hooksOf(machine, 'preDrain').map(({ name }) => name));
    return [notice(machine.ref, 'DrainBlocked', `the drain waits for pre-drain hooks: ${hooks}`)];
  }
  const hasBegun = (each?: Machine) => (each?.drain?.stage ?? DrainStage.QUEUED) !== DrainStage.QUEUED;
  const proceeds = hasBegun(machine) || events.some(({ $case }) => $case === 'drainFinished');
  return proceeds && !hasBegun(before) && !skipsDrain(machine)
    ? [notice(machine.ref, 'DrainProceeds', `draining Node ${machine.node?.name}`)]
    : [];
}

function ofCheck(event: DomainEvent, { ref, spec }: HealthCheck, fleet: Fleet): Notice[] {
  if (event.$case === 'healthAssessed' && isRestricted(event.value)) {
    const { expected, healthy } = event.value;
    const message = `${expected - healthy} of ${expected} Machines are unhealthy or not started, and maxUnhealthy is ${spec.maxUnhealthy}`;
    return [notice(ref, 'RemediationRestricted', message)];
  }
  if (event.$case !== 'suspectsChanged') return [];
  const check = `${ref.kind} ${ref.name}`;
  return event.value.found.flatMap(({ machine, reason, skipped }) => {
    if (!machine || !fleet.machine(machine)) return [];
    return skipped
      ? notice(
          machine,
          'SkippedNoController',
          `${check} leaves it alone, since no MachineSet would replace it: ${reason}`,
        )
      : notice(
          machine,
          'DetectedUnhealthy',
          `${check} finds it unhealthy, and may act once this holds: ${reason}`,
        );
  });
}
