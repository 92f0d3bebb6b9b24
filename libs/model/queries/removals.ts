// Which Machines are on their way out of service.

import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import { RemovalReason } from '../../gen/drover/v1/removal_log.js';
import { isProtected } from '../../resources/guards.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Machine } from '../machine/state.js';
import type { MachineSet } from '../machine-set/state.js';
import type { Remediation } from '../removal/remediation.js';
import { type Grant, NO_REMOVALS, REMOVALS, type Removals } from '../removal/state.js';
import { fitsSet, membersOf } from './membership.js';

export function removalsOf(fleet: Fleet): Removals {
  const aggregate = fleet.get(REMOVALS);
  return aggregate?.type === 'removals' ? aggregate.state : NO_REMOVALS;
}

/** Undefined once the removal has been given up, though the grant keeps its places until it is undone. */
export function grantOf({ ref, abort }: Machine, fleet: Fleet): Grant | undefined {
  const grant = removalsOf(fleet).grants[ref.uid];
  return grant?.serial === abort?.serial ? undefined : grant;
}

export function isLeaving(machine: Machine, fleet: Fleet): boolean {
  return machine.deletion !== undefined || grantOf(machine, fleet) !== undefined;
}

export function remediationOf({ ref }: Machine, fleet: Fleet): Remediation | undefined {
  return removalsOf(fleet).remediations[ref.uid];
}

/** Leaving, or with a remediator that may restart it at any moment. */
export function isDisrupted(machine: Machine, fleet: Fleet): boolean {
  return isLeaving(machine, fleet) || remediationOf(machine, fleet) !== undefined;
}

/** Its deletion follows without more ado. */
export function isCondemned(machine: Machine, fleet: Fleet): boolean {
  return grantOf(machine, fleet)?.abortable === false;
}

const abortable = new WeakMap<Removals, Grant[]>();

/** They are few, and are asked for at every commit, even while a scale-down has thousands of others. */
export function abortableGrants(fleet: Fleet): Grant[] {
  const removals = removalsOf(fleet);
  const grants = abortable.get(removals) ?? Object.values(removals.grants).filter((grant) => grant.abortable);
  abortable.set(removals, grants);
  return grants;
}

/** The Machines that are launched ahead of the set's members that they replace. Some may not exist yet. */
export function successorsIn(set: MachineSet, fleet: Fleet): ObjectRef[] {
  return abortableGrants(fleet).flatMap(({ setUid, successor, machine: ref }) => {
    const machine = successor && setUid === set.ref.uid ? fleet.machine(ref) : undefined;
    return (machine && fitsSet(machine, set) && grantOf(machine, fleet)?.successor) || [];
  });
}

/** The members that fill the set's replicas. A successor fills one only once its predecessor has left. */
export function placeHoldersOf(set: MachineSet, fleet: Fleet): Machine[] {
  const successors = new Set(successorsIn(set, fleet).map(({ uid }) => uid));
  return membersOf(fleet, set).filter(({ ref }) => !successors.has(ref.uid));
}

/** The members for which an order has lowered the count. A count that was raised again lets those off that have a Node. */
export function namedVictimsOf(set: MachineSet, fleet: Fleet): Machine[] {
  const named = set.victims.flatMap((ref) => fleet.machine(ref) ?? []).filter((each) => fitsSet(each, set));
  if (named.length === 0) return [];
  const [unjoined, joined] = [named.filter(isWrittenOff), named.filter((each) => !isWrittenOff(each))];
  const surplus = placeHoldersOf(set, fleet).length - set.spec.replicas - unjoined.length;
  return [...unjoined, ...joined.slice(0, Math.max(0, surplus))];
}

/** For a named victim. Were it let off, the autoscaler would take it back and grow the set again without end. */
export const isWrittenOff = ({ node, annotations }: Machine) => !node?.exists && !isProtected(annotations);

/** The grants that have a place in the limits of this budget or health check. */
export function chargedTo({ uid }: ObjectRef, fleet: Fleet): Grant[] {
  return Object.values(removalsOf(fleet).grants).filter((grant) => grant.chargedTo.includes(uid));
}

export const isInterrupted = ({ removalReason }: Machine) => removalReason === RemovalReason.INTERRUPTION;
