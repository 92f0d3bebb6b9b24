// Which sizes a set owes: those that the autoscaler has ordered, and those of the Machines that it has lost.
import { RemovalReason } from '../../gen/drover/v1/removal_log.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Machine } from '../machine/state.js';
import type { MachineSet } from '../machine-set/state.js';
import { membersOf } from './membership.js';
import { liveSetOf } from './ownership.js';

const UNREPLACED: (RemovalReason | undefined)[] = [
  RemovalReason.SCALE_DOWN,
  RemovalReason.UNNEEDED,
  RemovalReason.CONSOLIDATION,
];

/** How many pods of each likeness the Machine's Node was bought for. Undefined if it was not planned so. */
export function loadOfMachine(machine: Machine, fleet: Fleet): Record<string, number> | undefined {
  const load = liveSetOf(machine, fleet)?.sizes[machine.ref.uid]?.load;
  return load && Object.keys(load).length > 0 ? load : undefined;
}

/** The uids of the Machines of a chosen size that have left the set, and whose size no other has inherited. */
export function vacanciesIn(set: MachineSet, fleet: Fleet): string[] {
  const entries = Object.entries(set.sizes);
  if (entries.length === 0) return [];
  const present = presentIn(set, fleet);
  const victims = new Set(set.victims.map(({ uid }) => uid));
  const reasons = new Map(
    fleet.ownedBy(set.ref.uid).map(({ ref, removalReason }) => [ref.uid, removalReason]),
  );
  // While a predecessor is there, it holds the size, and gets another successor.
  const successors = new Set(entries.flatMap(([uid, { successor }]) => (present.has(uid) ? successor : [])));
  return entries
    .filter(([uid, { instanceType, successor }]) => instanceType && !present.has(uid) && !successor)
    .map(([uid]) => uid)
    .filter((uid) => !victims.has(uid) && !successors.has(uid) && !UNREPLACED.includes(reasons.get(uid)))
    .sort();
}

/** The uids of the set's members, and of those that it is about to create. */
export function presentIn(set: MachineSet, fleet: Fleet): Set<string> {
  const uncreated = set.planned.filter((ref) => fleet.sequenceOf(ref) === 0);
  return new Set([...membersOf(fleet, set).map(({ ref }) => ref), ...uncreated].map(({ uid }) => uid));
}
