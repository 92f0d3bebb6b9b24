// A rolling replacement: how many Machines it may create, and which of the old ones it can do without.

import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { type Rollout, setEvent } from '../../../libs/model/machine-set/rollout-state.js';
import {
  differsFromTemplate,
  isOutdated,
  templateKeyOf,
} from '../../../libs/model/machine-set/rollout-template.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { pickVictims } from '../../../libs/model/queries/holds.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import { isCondemned, placeHoldersOf } from '../../../libs/model/queries/removals.js';
import { beingReplaced, isRollingOut } from '../../../libs/model/queries/rollout.js';
import { isPaused, rolloutLimits, rollsOut } from '../../../libs/resources/set-options.js';
import { type Decision, together } from '../../../libs/runtime/decision.js';
import { availabilityIsKnown, isAvailable, servesNothing, whyNodesAreUnknown } from '../node/availability.js';
import type { World } from '../shell/decision.js';
import { successionRank } from './sizes.js';
import { changeStall, judgeDeletions, judgeNewMachines, pause } from './stall.js';
import { inDeletionOrder } from './victims.js';

/** Starts a rollout, starts it again for another template, pauses it or gives it up. */
export function markRollout(set: MachineSet, fleet: Fleet): DomainEvent[] {
  if (!rollsOut(set.annotations)) return set.rollout ? [setEvent('rolloutEnded', { completed: false })] : [];
  const templateKey = templateKeyOf(set);
  if (set.rollout?.templateKey === templateKey) return markPause(set, set.rollout, fleet);
  if (!set.rollout && !isRollingOut(set, fleet)) return [];
  const outdated = membersOf(fleet, set).filter((each) => isOutdated(each, set)).length;
  return [setEvent('rolloutStarted', { templateKey, outdated })];
}

function markPause(set: MachineSet, rollout: Rollout, fleet: Fleet): DomainEvent[] {
  if (!isPaused(set.annotations)) return rollout.pause ? [setEvent('rolloutUnpaused', {})] : [];
  if (rollout.pause) return [];
  const members = placeHoldersOf(set, fleet).filter((each) => !isCondemned(each, fleet));
  // Only a new Machine can be a surge. Any other surplus comes from a scale-down.
  const updated = members.filter((each) => !isOutdated(each, set));
  const surge = Math.max(0, Math.min(members.length - set.spec.replicas, updated.length));
  return [setEvent('rolloutPaused', { surge })];
}

interface Standing {
  /** How many Machines may be created now. */
  room: number;
  /** The outdated members that may go now. */
  victims: Machine[];
  /** What the set has to record. */
  progress: Decision;
}

export function assessRollout(set: MachineSet, rollout: Rollout, world: World): Standing {
  const { fleet } = world;
  const { replicas } = set.spec;
  const members = membersOf(fleet, set);
  const updated = members.filter((each) => !isOutdated(each, set));
  const leaving = beingReplaced(set, fleet);
  const slack = replicas + rolloutLimits(set.annotations, replicas).surge - members.length - leaving.length;
  // A rollout that stands still keeps the set at its count, and no more.
  const upToCount = Math.min(slack, replicas - members.length);

  if (!availabilityIsKnown(members, world)) {
    const why = whyNodesAreUnknown(members, fleet);
    const events = why && !rollout.stall?.halts && !rollout.pause ? changeStall(rollout, pause(why)) : [];
    return { room: upToCount, victims: [], progress: { events } };
  }
  const starting = updated.filter((each) => !isPassedOver(each, set) && !isAvailable(each, set, fleet));
  const done = updated.length === members.length && leaving.length + starting.length === 0;
  if (done)
    return {
      room: Math.min(slack, replicas - updated.length),
      victims: [],
      progress: { events: [setEvent('rolloutEnded', { completed: true })] },
    };
  // Deleting the Machine at fault, as a health check does, proves nothing. Its replacement must join.
  const doubt = rollout.stall?.halts && starting.length > 0 ? rollout.stall : undefined;
  if (rollout.pause)
    return { room: upToCount, victims: [], progress: { events: changeStall(rollout, doubt) } };

  const fault = judgeNewMachines(starting, set, rollout, world);
  const blockage = judgeDeletions(leaving, set, world);
  const stall = fault.stall ?? doubt ?? blockage.stall;

  const staying = members.filter((each) => !isCondemned(each, fleet));
  return {
    room: fault.stall ? upToCount : Math.min(slack, replicas - updated.length),
    victims: replaceable(staying, set, fleet, stall?.halts ?? false),
    progress: together(
      { events: changeStall(rollout, stall) },
      { wakeAt: fault.dueAt },
      { wakeAt: blockage.dueAt },
    ),
  };
}

/** An old Machine that is protected fills its place, working or not: the rollout can do nothing about it. */
function isPassedOver(machine: Machine, set: MachineSet): boolean {
  return differsFromTemplate(machine, set) && !isOutdated(machine, set);
}

/** The outdated members that can go now. */
function replaceable(members: Machine[], set: MachineSet, fleet: Fleet, halted: boolean): Machine[] {
  const { replicas, deletePolicy } = set.spec;
  const outdated = inDeletionOrder(
    members.filter((each) => isOutdated(each, set)),
    deletePolicy,
    [(each) => successionRank(each, set, fleet)],
  );
  const idle = pickVictims(outdated.filter(servesNothing), fleet).victims;
  if (halted) return idle;

  const needed = replicas - rolloutLimits(set.annotations, replicas).unavailable;
  const available = members.filter((each) => isPassedOver(each, set) || isAvailable(each, set, fleet)).length;
  // An old Node that is not ready may still run pods, so it goes only where a ready one could have.
  const doubtful = outdated.filter((each) => !servesNothing(each) && !isAvailable(each, set, fleet));
  const serving = outdated.filter((each) => !servesNothing(each) && isAvailable(each, set, fleet));
  const spare = available + doubtful.length - needed;
  const first = pickVictims(doubtful, fleet, spare, idle).victims;
  // One that is held does not pass its place on to a ready one.
  const then = pickVictims(serving, fleet, spare - doubtful.length, [...idle, ...first]).victims;
  return [...idle, ...first, ...then];
}
