// What a read of the cloud means for a Machine.

import { CloudError, type Instance, Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { standsForAbsence } from '../../../libs/model/machine/absence.js';
import { isGone, isSettled, type Machine, type Vm } from '../../../libs/model/machine/state.js';
import { lookDueAt } from '../../../libs/model/queries/next-step.js';
import { jsonEqual } from '../../../libs/util/json.js';
import { mayStillRun, testimonyOn } from '../node/testimony.js';
import { goneAt, stepFailed, stepRecovered, type World } from '../shell/decision.js';

/** An instance that is taken over is not new, so read lag cannot hide it for long. */
const READS_TO_MISS_A_TAKE_OVER = 3;

/** A read of this instance by its id has ended. Its outcome always says when to look next. */
export function onLook(
  machine: Machine,
  outcome: { instance?: Instance; error?: CloudError },
  readAt: number,
  world: World,
): DomainEvent[] {
  const { vm } = machine;
  if (!vm || isGone(vm)) return [];
  if (outcome.error) return [stepFailed(machine, Step.LOOK, outcome.error, world)];

  const recovered = stepRecovered(machine, Step.LOOK);
  const again = event('lookScheduled', { dueAt: world.now + world.policy.pendingRequeue });
  const instance = isBelieved(outcome.instance, machine, world) ? outcome.instance : undefined;
  // A list may have settled the instance while this read was on its way.
  if (readAt < vm.changedAt && machine.lookAt === 0) return recovered;
  if (isStale(vm, instance, readAt)) return [...recovered, again];
  if (!instance) return [...recovered, ...onMissed(machine, vm, readAt, world), again];
  return [...recovered, ...record(vm, instance), ...(isInFlux(instance) ? [again] : endLooks(machine))];
}

/** The periodic list has shown the instance. A look that is waiting keeps its time (P2). */
export function onListed(machine: Machine, instance: Instance, readAt: number, world: World): DomainEvent[] {
  const { vm } = machine;
  if (!vm || isGone(vm) || isStale(vm, instance, readAt)) return [];
  // Just after a termination, a list may well lag. The look that follows it will tell.
  if (vm.terminationAccepted && instance.lifecycle !== Lifecycle.GONE) return [];
  if (!isInFlux(instance))
    return [...stepRecovered(machine, Step.LOOK), ...record(vm, instance), ...endLooks(machine)];
  const first = event('lookScheduled', { dueAt: world.now + world.policy.pendingRequeue });
  return [...record(vm, instance), ...(lookDueAt(machine) > 0 ? [] : [first])];
}

/** An end that the actuator has only concluded from absence is no more than a miss while the VM may run. */
export function isBelieved(instance: Instance | undefined, machine: Machine, world: World): boolean {
  return instance !== undefined && !(standsForAbsence(instance, machine) && mayStillRun(machine, world));
}

/** "Not found" means "not yet" until complete reads have said so for long enough (P6), and the Node is silent (P7). */
export function onMissed(machine: Machine, vm: Vm, readAt: number, world: World): DomainEvent[] {
  const testimony = testimonyOn(machine, world);
  const { missing } = vm;
  const tooLong = missing !== undefined && readAt >= goneAt(missing.since, world);
  const neverThere = vm.takenOver && !vm.seen && (missing?.reads ?? 0) + 1 >= READS_TO_MISS_A_TAKE_OVER;
  if (testimony.type === 'silent' && (tooLong || neverThere)) return [event('instanceLost', {})];
  return [event('instanceMissed', { liveNode: testimony.type === 'live' ? testimony.node : '' })];
}

export function failureOfGoneVm({ instance, lost, started, takenOver, region }: Vm): DomainEvent {
  const cause = instance.stateReason ? `: ${instance.stateReason}` : '';
  const message = lost
    ? `Instance ${instance.id} cannot be found${region && ` in ${region}`}`
    : `Instance ${instance.id} is ${instance.state}${cause}`;
  const error = instance.shortage
    ? CloudError.create({ errorClass: instance.shortage, message: instance.stateReason })
    : undefined;
  return event('machineFailed', { reason: started || takenOver ? '' : 'CreateError', message, error });
}

function isStale(vm: Vm, instance: Instance | undefined, readAt: number): boolean {
  if (readAt < vm.changedAt) return true;
  return vm.instance.lifecycle === Lifecycle.RUNNING && instance?.lifecycle === Lifecycle.STARTING;
}

function isInFlux(instance: Instance): boolean {
  return !isSettled(instance) && instance.lifecycle !== Lifecycle.GONE;
}

function endLooks(machine: Machine): DomainEvent[] {
  return machine.lookAt > 0 ? [event('lookScheduled', { dueAt: 0 })] : [];
}

function record(vm: Vm, seen: Instance): DomainEvent[] {
  // An ending instance loses its addresses, but load balancers still know it by them.
  const addresses = seen.addresses.length > 0 ? seen.addresses : vm.instance.addresses;
  const imageId = seen.imageId ?? vm.instance.imageId;
  const instance = { ...seen, addresses, ...(imageId && { imageId }) };
  const unchanged = vm.seen && !vm.missing && jsonEqual(instance, vm.instance);
  return unchanged ? [] : [event('instanceObserved', { instance })];
}
