import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import { Cascade } from '../../gen/drover/v1/controller.js';
import type { OwnerReference } from '../../gen/drover/v1/log.js';
import { KINDS } from '../../resources/kinds.js';
import { asksForRelease, SetOption, trialLengthOf } from '../../resources/set-options.js';
import { controllerOf } from '../common/resource.js';
import { resourceOf, type Tombstone } from '../fleet/evolve.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Machine } from '../machine/state.js';
import type { MachineSet } from '../machine-set/state.js';
import { releasingSetOf } from './hand-back.js';
import { fitsRole, fitsSet } from './membership.js';
import { awaitsTakeOver } from './rollout.js';

export function ownerReferenceTo({ ref: { kind, name, uid } }: MachineSet): OwnerReference {
  return {
    apiVersion: KINDS.MachineSet.apiVersion,
    kind,
    name,
    uid,
    controller: true,
    blockOwnerDeletion: true,
  };
}

/** The Machine's set, once its deletion has come to its Machines. */
export function deletedSetOf(machine: Machine, fleet: Fleet): ObjectRef | undefined {
  const owner = controllerOf(machine);
  if (!owner) return undefined;
  const live = resourceOf(fleet.withUid(owner.uid)) ?? releasedWith(machine, fleet);
  const ended = live?.deletion?.cascade === Cascade.FOREGROUND ? live : fleet.tombstone(owner.uid);
  return ended?.ref.kind === 'MachineSet' && ended.ref.namespace === machine.ref.namespace
    ? ended.ref
    : undefined;
}

/** The set that would replace the Machine if it were deleted. */
export function liveSetOf(machine: Machine, fleet: Fleet): MachineSet | undefined {
  const owner = fleet.withUid(controllerOf(machine)?.uid ?? '');
  return owner?.type === 'machineSet' && !owner.state.deletion ? owner.state : undefined;
}

/** A health check leaves alone what is not wholly Drover's yet, or any more. */
export function mayBeRemediated(machine: Machine, fleet: Fleet): boolean {
  const set = liveSetOf(machine, fleet);
  return !(set && awaitsTakeOver(set)) && !asksForRelease(machine.annotations);
}

/** Exported Machines that name the set, which never adopted them. Left behind, they would lose its release. */
export function yetToBeReleasedWith(set: MachineSet, fleet: Fleet): Machine[] {
  if (!asksForRelease(set.annotations)) return [];
  return fleet
    .withoutLiveOwner()
    .filter((machine) => !machine.deletion && releasedWith(machine, fleet)?.ref.uid === set.ref.uid);
}

function releasedWith(machine: Machine, fleet: Fleet): MachineSet | undefined {
  return awaitsItsSet(machine, fleet) ? releasingSetOf(machine, fleet) : undefined;
}

export function adoptableBy(set: MachineSet, fleet: Fleet): Machine[] {
  return fleet.withoutLiveOwner().filter((machine) => canAdopt(set, machine, fleet));
}

/** It came in an export, and still names its set by the uid that the set had there. */
function awaitsItsSet(machine: Machine, fleet: Fleet): boolean {
  const owner = controllerOf(machine);
  const imported = machine.vm?.takenOver || machine.failed;
  return Boolean(imported && owner && !fleet.withUid(owner.uid) && !fleet.tombstone(owner.uid));
}

/** The doctor's extra Machine. It serves no pod, so no budget or health check counts it. */
export function isTrial(machine: Machine): boolean {
  return trialLengthOf(machine.annotations) !== undefined && !controllerOf(machine);
}

export function canAdopt(set: MachineSet, machine: Machine, fleet: Fleet): boolean {
  if (!fitsSet(machine, set) || Object.hasOwn(machine.annotations, SetOption.wasDeleting)) return false;
  if (trialLengthOf(machine.annotations) !== undefined) return false;
  if (!fitsRole(machine, set.ref.name, set.spec.template)) return false;
  const owner = controllerOf(machine);
  if (!owner) return true;
  const tombstone = fleet.tombstone(owner.uid);
  if (tombstone) return hasOrphaned(tombstone);
  // An export names the same set by the uid that it had in another cluster.
  return owner.kind === set.ref.kind && owner.name === set.ref.name && !fleet.withUid(owner.uid);
}

/** Without a cascade, damage has taken the request, and nothing shows that the Machines were to go. */
export function hasOrphaned(tombstone: Tombstone | undefined): boolean {
  return tombstone !== undefined && (tombstone.cascade ?? Cascade.ORPHAN) === Cascade.ORPHAN;
}

export function withoutController(machine: Machine): OwnerReference[] {
  return machine.owners.filter((owner) => !owner.controller);
}
