// A Machine's side of a hand-back: it goes, and its VM and Node stay as they are.
import { type DomainEvent, event } from '../../../libs/model/events.js';
import type { Fleet } from '../../../libs/model/fleet.js';
import type { Machine } from '../../../libs/model/machine.js';
import type { MachineSet } from '../../../libs/model/machine-set.js';
import { controllerOf } from '../../../libs/model/resource.js';
import { asksForRelease, SetOption } from '../../../libs/resources/set-options.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import type { Proposal } from '../core/store.js';

/** By name, since an exported Machine may not have been adopted. */
export function releasingSetOf(machine: Machine, fleet: Fleet): MachineSet | undefined {
  const owner = controllerOf(machine);
  const set = owner && fleet.machineSet({ ...machine.ref, kind: owner.kind, name: owner.name, uid: '' });
  return set && asksForRelease(set.annotations) ? set : undefined;
}

/** Goes in the commit that deletes the Machine, so that nothing which later befalls the set can undo it. */
export function inheritRelease(machine: Machine, fleet: Fleet): DomainEvent[] {
  if (!releasingSetOf(machine, fleet) || asksForRelease(machine.annotations)) return [];
  return [event('annotationsChanged', { set: { [SetOption.release]: 'true' }, removed: [] })];
}

/** Too late once the cloud has begun to end the instance. */
export function isBeingHandedBack({ deletion, annotations, finalizers, vm }: Machine): boolean {
  const ending = vm?.terminationAccepted || vm?.terminationMemo !== undefined;
  return (
    Boolean(deletion) && asksForRelease(annotations) && finalizers.includes(MACHINE_FINALIZER) && !ending
  );
}

/** Undefined leaves the Machine to its launch, or to an ordinary deletion if it has no instance. */
export function handBack(machine: Machine, set: MachineSet | undefined): Proposal | undefined {
  if (!isBeingHandedBack(machine)) return undefined;
  // Were it gone before its set had lowered the count, the set would replace it.
  if (set && !set.handedBack.some(({ uid }) => uid === machine.ref.uid)) return {};
  if (!machine.vm) return undefined;
  const finalizers = machine.finalizers.filter((finalizer) => finalizer !== MACHINE_FINALIZER);
  return { events: [event('finalizersChanged', { finalizers })], origin: { reason: 'hand-back' } };
}
