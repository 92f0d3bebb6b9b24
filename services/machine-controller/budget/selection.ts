// Which Machines a budget concerns, and which of them take a place in it.

import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { DrainStage } from '../../../libs/gen/drover/v1/log.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { Budget } from '../../../libs/model/budget/state.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { budgetsOf } from '../../../libs/model/queries/budgets.js';
import { isBeingHandedBack, releasingSetOf } from '../../../libs/model/queries/hand-back.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import {
  abortableGrants,
  chargedTo,
  isDisrupted,
  isLeaving,
  removalsOf,
} from '../../../libs/model/queries/removals.js';
import { asksForRelease, rolloutLimits } from '../../../libs/resources/set-options.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import { groupBy } from '../../../libs/util/collections.js';
import { selects } from '../../../libs/views/machine.js';

/** Its Node and VM go on under another owner, so its removal disrupts nothing. */
export function staysInService(machine: Machine, fleet: Fleet): boolean {
  if (machine.deletion) return isBeingHandedBack(machine);
  return asksForRelease(machine.annotations) || releasingSetOf(machine, fleet) !== undefined;
}

/**
 * A user has deleted it, and a budget wants to be asked first. Even outside the limit's window, since the
 * grant is what lets the deletion go on once the window opens.
 */
export function awaitsGrant(machine: Machine, fleet: Fleet): boolean {
  const { ref, removalReason, vm, drain, drained, finalizers } = machine;
  if (removalReason !== RemovalReason.DELETION || !vm || isGone(vm)) return false;
  const begun = drained || (drain?.stage ?? DrainStage.QUEUED) !== DrainStage.QUEUED;
  if (begun || isBeingHandedBack(machine) || !finalizers.includes(MACHINE_FINALIZER)) return false;
  if (removalsOf(fleet).grants[ref.uid]?.reason === RemovalReason.DELETION) return false;
  return budgetsOf(fleet).some(
    (budget) =>
      budget.spec.limits.some(({ reasons }) => reasons?.includes('Deletion')) && selects(budget, machine),
  );
}

/** By uid, the Machines that are leaving or with a remediator, and those that have gone and whose grant awaits a replacement. */
export function placesTakenIn(budget: Budget, selected: Machine[], fleet: Fleet): Map<string, ObjectRef> {
  // No remediator brings back a VM that is gone, so such a Machine would keep its place for good.
  const takesPlace = (each: Machine) => (each.vm && !isGone(each.vm) ? isDisrupted : isLeaving)(each, fleet);
  const leaving = selected.filter((each) => takesPlace(each) && !awaitsGrant(each, fleet));
  const refs = [
    ...leaving.map(({ ref }) => ref),
    ...chargedTo(budget.ref, fleet).map(({ machine }) => machine),
  ];
  const isHandedBack = (ref: ObjectRef) => {
    const machine = fleet.machine(ref);
    return machine ? staysInService(machine, fleet) : fleet.tombstone(ref.uid)?.released;
  };
  return new Map(refs.filter((ref) => !isHandedBack(ref)).map((ref) => [ref.uid, ref]));
}

/**
 * What a percentage is of. Machines that a removal brings into being must not make room for another.
 * A limit that paces scale-downs counts `withSurplus`, or the deeper a cut, the slower it would go.
 */
export function baseOf(selected: Machine[], fleet: Fleet, { withSurplus = false } = {}): number {
  const successors = new Set(
    abortableGrants(fleet).map((grant) => fleet.machine(grant.machine) && grant.successor?.uid),
  );
  const own = selected.filter(({ ref }) => !successors.has(ref.uid));
  let base = 0;
  for (const [set, members] of groupBy(own, (machine) => liveSetOf(machine, fleet)))
    base += Math.max(
      Math.min(members.length, set?.spec.replicas ?? members.length),
      set && withSurplus ? sizeBeforeScaleDown(set, members) : 0,
    );
  // Or a set that is scaled to zero could never lose its Machines.
  return Math.max(base, Math.min(selected.length, 1));
}

function sizeBeforeScaleDown({ rollout, annotations, spec }: MachineSet, members: Machine[]): number {
  const unreplaced = members.filter(
    ({ deletion, removalReason }) => !deletion || removalReason === RemovalReason.SCALE_DOWN,
  );
  return unreplaced.length - (rollout ? rolloutLimits(annotations, spec.replicas).surge : 0);
}
