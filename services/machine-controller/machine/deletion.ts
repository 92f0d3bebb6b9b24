import type { Termination } from '../../../libs/gen/drover/v1/actuator.js';
import { Lifecycle, type ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { Cascade } from '../../../libs/gen/drover/v1/controller.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/events.js';
import type { Fleet } from '../../../libs/model/fleet.js';
import { holdOn } from '../../../libs/model/holds.js';
import { evolveMachine, isGone, type Machine } from '../../../libs/model/machine.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import { stepFailed, stepRecovered, type World } from '../core/decision.js';
import { removeIfFinalized } from '../core/finalizers.js';
import { isInDoubt } from '../node/testimony.js';
import { inheritRelease } from './hand-back.js';
import { onMissed } from './observation.js';

type TerminationResult = NonNullable<Termination['result']>;

/** Every deletion that Drover itself decides on. Empty while the Machine is held. */
export function requestDeletion(machine: Machine, { fleet }: Pick<World, 'fleet'>): DomainEvent[] {
  if (machine.deletion || holdOn(withInheritedRelease(machine, fleet), fleet)) return [];
  return [...inheritRelease(machine, fleet), event('deletionRequested', { cascade: Cascade.BACKGROUND })];
}

/** For a Machine that was picked earlier: it is held before its deletion could be requested. */
export function isReprieved(ref: ObjectRef | undefined, fleet: Fleet): boolean {
  const machine = ref && fleet.machine(ref);
  return machine !== undefined && !machine.deletion && requestDeletion(machine, { fleet }).length === 0;
}

/** The Machine as the commit that deletes it would leave its annotations. */
export function withInheritedRelease(machine: Machine, fleet: Fleet): Machine {
  return inheritRelease(machine, fleet).reduce((state, each) => evolveMachine(state, each, 0), machine);
}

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
