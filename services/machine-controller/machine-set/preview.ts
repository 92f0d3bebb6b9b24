import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { isOutdated } from '../../../libs/model/machine-set/rollout-template.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import { adoptableBy } from '../../../libs/model/queries/ownership.js';
import { asksForRelease, rollsOut } from '../../../libs/resources/set-options.js';
import { describeSurplus } from '../../../libs/views/rollout.js';
import { mustBeCounted } from './take-over.js';
import { inDeletionOrder, surplusOf } from './victims.js';

export interface SetPreview {
  /** How many Machines the set grows by. Each one in `replace` gives way to a new one besides. */
  create: number;
  adopt: Machine[];
  remove: Machine[];
  replace: Machine[];
  /** Why the set creates and deletes nothing for now. */
  held?: string;
}

/** Where the set's Machines would end up. `set` is as it would be after a write, and need not be in the fleet. */
export function previewSet(set: MachineSet, fleet: Fleet): SetPreview {
  const { adopt, victims, members, held } = censusOf(set, fleet);
  if (held) return { create: 0, adopt, remove: victims, replace: [], held };

  const { replicas, deletePolicy } = set.spec;
  const surplus = new Set(surplusAmong(members, set, fleet));
  const kept = members.filter((each) => !surplus.has(each));
  const outdated = rollsOut(set.annotations) ? kept.filter((each) => isOutdated(each, set)) : [];
  // Those in the surge go with no successor.
  const inOrder = inDeletionOrder(outdated, deletePolicy);
  const surge = Math.max(0, kept.length - replicas);
  return {
    create: Math.max(0, replicas - kept.length),
    adopt,
    remove: [...victims, ...surplus, ...inOrder.slice(0, surge)],
    replace: inOrder.slice(surge),
  };
}

/** Those that the set has yet to retire, and will at once. A rollout's victims wait for their successors. */
export function immediateVictims(set: MachineSet, fleet: Fleet): Machine[] {
  const { members, held } = censusOf(set, fleet);
  return held ? [] : surplusAmong(members, set, fleet);
}

function censusOf(set: MachineSet, fleet: Fleet) {
  const adopt = adoptableBy(set, fleet);
  const retired = new Set(set.retired.map(({ uid }) => uid));
  const present = [...membersOf(fleet, set), ...adopt];
  const victims = present.filter(({ ref }) => retired.has(ref.uid));
  const members = present.filter(({ ref }) => !retired.has(ref.uid));
  const held = whyHeld(set, members.length, adopt.filter(mustBeCounted(set)).length);
  return { adopt, victims, members, held };
}

/** A rollout that has been turned off ends after the first cut, and then its surge goes too. */
function surplusAmong(members: Machine[], set: MachineSet, fleet: Fleet): Machine[] {
  const first = new Set(surplusOf(set, fleet, members));
  if (!set.rollout || rollsOut(set.annotations)) return [...first];
  const rest = members.filter((each) => !first.has(each));
  return [...first, ...surplusOf({ ...set, rollout: undefined }, fleet, rest)];
}

function whyHeld(set: MachineSet, members: number, arriving: number) {
  const { annotations, takeOver, spec } = set;
  if (asksForRelease(annotations)) return 'the set is being handed back';
  const missing = takeOver && !takeOver.presumed ? takeOver.awaited - takeOver.arrived - arriving : 0;
  if (missing > 0) return `the set waits for exported Machines: ${missing} to come`;
  const overfull = (takeOver !== undefined || arriving > 0) && members > spec.replicas;
  return overfull ? `the set ${describeSurplus(set, members)}` : undefined;
}
