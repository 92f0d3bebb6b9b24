import type { Termination } from '../../../libs/gen/drover/v1/actuator.js';
import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import { isInDoubt } from '../node/testimony.js';
import { stepFailed, stepRecovered, type World } from '../shell/decision.js';
import { removeIfFinalized } from '../shell/finalizers.js';
import { onMissed } from './observation.js';

type TerminationResult = NonNullable<Termination['result']>;

export function onTermination(
  machine: Machine,
  result: TerminationResult,
  sentAt: number,
  world: World,
): DomainEvent[] {
  const { vm } = machine;
  if (!vm) return [];
  if (result.$case === 'error') return [stepFailed(machine, Step.TERMINATE, result.value, world)];

  const recovered = [...stepRecovered(machine, Step.TERMINATE), ...stepRecovered(machine, Step.LOOK)];
  const later = world.now + world.policy.pendingRequeue;
  if (result.$case === 'accepted') {
    return [
      ...recovered,
      event('terminationAccepted', result.value),
      event('lookScheduled', { dueAt: later }),
    ];
  }
  if (result.$case === 'unfinished') {
    const retryAt = result.value.atOnce ? world.now : later;
    return [...recovered, event('terminationProgressed', { progress: result.value, retryAt })];
  }
  const gone = event('terminationAccepted', { lifecycle: Lifecycle.GONE, state: vm.instance.state });
  if (isGone(vm) && !isInDoubt(machine, world)) return [...recovered, gone];
  const missed = onMissed(machine, vm, sentAt, world);
  const lost = missed.some(({ $case }) => $case === 'instanceLost');
  if (!lost) return [...recovered, ...missed, event('terminationDeferred', { retryAt: later })];
  return [...recovered, ...missed, ...(result.value.mayHaveLeftParts ? [] : [gone])];
}

/** Nothing is left in the cloud, so Drover's finalizer comes off. */
export function finalize(machine: Machine): DomainEvent[] {
  const finalizers = machine.finalizers.filter((finalizer) => finalizer !== MACHINE_FINALIZER);
  const removal = removeIfFinalized({ ...machine, finalizers });
  return removal.length > 0 ? removal : [event('finalizersChanged', { finalizers })];
}

/** Where a user took Drover's finalizer off, the instance is theirs to keep. */
export function removeUnfinalized(machine: Machine): DomainEvent[] {
  return removeIfFinalized(machine, machine.vm !== undefined && !machine.vm.terminationAccepted);
}

/** A restore, or damage to the log, can take away the deletion that a failed termination belonged to. */
export function endStaleTermination(machine: Machine): DomainEvent[] {
  const { vm, deletion, drained } = machine;
  return vm && !deletion && !drained ? stepRecovered(machine, Step.TERMINATE) : [];
}
