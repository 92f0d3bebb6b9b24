// Where a MachineSet stands in a rollout, a take-over or a hand-back.

import { RemovalReason } from '../../gen/drover/v1/removal_log.js';
import { asksForRelease, isMoving, rollsOut } from '../../resources/set-options.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Machine } from '../machine/state.js';
import { differsFromTemplate, isOutdated } from '../machine-set/rollout-template.js';
import type { MachineSet } from '../machine-set/state.js';
import { membersOf } from './membership.js';

/** While this holds, the set may have more members than replicas, and picks its own victims. */
export function isRollingOut(set: MachineSet, fleet: Fleet): boolean {
  return (
    rollsOut(set.annotations) &&
    (beingReplaced(set, fleet).length > 0 || membersOf(fleet, set).some((each) => isOutdated(each, set)))
  );
}

/** The set is being taken over or handed back, so it creates and deletes nothing, whatever its count. */
export function awaitsTakeOver(set: MachineSet): boolean {
  return set.takeOver !== undefined || asksForRelease(set.annotations) || isMoving(set.annotations);
}

/** The rollout's victims that are being deleted. Each still counts against the surge. */
export function beingReplaced(set: MachineSet, fleet: Fleet): Machine[] {
  // A deletion from the log of Drover 0.1.0 has no reason on record.
  const mayBeOfRollout = (machine: Machine) => set.rollout !== undefined && differsFromTemplate(machine, set);
  return fleet
    .ownedBy(set.ref.uid)
    .filter(({ deletion }) => deletion)
    .filter((each) =>
      each.removalReason ? each.removalReason === RemovalReason.ROLLOUT : mayBeOfRollout(each),
    );
}
