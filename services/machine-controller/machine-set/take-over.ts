// A set counts each Machine before it adopts it. It then holds still until those of an export are all
// there, and for as long as it has more Machines than replicas, so that adoption never ends a VM (P7).
import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { setEvent } from '../../../libs/model/machine-set/rollout-state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import { adoptableBy } from '../../../libs/model/queries/ownership.js';
import { isCondemned, placeHoldersOf } from '../../../libs/model/queries/removals.js';
import { type Move, moveOf, SetOption } from '../../../libs/resources/set-options.js';
import { type Decision, type Wait, whenDue } from '../../../libs/runtime/decision.js';
import { gate, ONLY_READS } from '../../../libs/runtime/gate.js';
import type { World } from '../shell/decision.js';

export type ExportProbe = { type: 'probeExport' };

/** Why a set creates and removes nothing until a person acts. */
export type SetHold =
  | { reason: 'HandingBack' }
  | { reason: 'Moving' }
  | { reason: 'SurplusMachines'; members: number }
  | { reason: 'AwaitingMachines'; missing: number };

/** An apply that has sent nothing for this long is over. */
const QUIET_MS = { least: 3000, most: 10_000 };

/** Tells the Machines that the set must count before it adopts them. */
export function mustBeCounted(set: MachineSet): (machine: Machine) => boolean {
  const counted = new Set(set.arrivals.map(({ uid }) => uid));
  return (machine) => !counted.has(machine.ref.uid);
}

/** How many more Machines than `replicas` the set has, with those that it is about to create or adopt. */
export function excessOver(replicas: number, set: MachineSet, fleet: Fleet): number {
  const coming = set.planned.filter((ref) => fleet.sequenceOf(ref) === 0);
  const present = [...placeHoldersOf(set, fleet), ...adoptableBy(set, fleet)];
  return present.filter((each) => !isCondemned(each, fleet)).length + coming.length - replicas;
}

export function decideTakeOver(set: MachineSet, world: World): Decision<ExportProbe> {
  const { fleet, now } = world;
  const { takeOver } = set;
  const arriving = adoptableBy(set, fleet).filter(mustBeCounted(set));
  if (arriving.length > 0) {
    // One that nobody expected starts a take-over too, or the set would delete a Machine to make room.
    const start = setEvent('takeOverStarted', { originUid: '', awaited: 0, arrived: 0, presumed: false });
    const machines = arriving.slice(0, MAX_OBJECTS_PER_MESSAGE).map(({ ref }) => ref);
    return { events: [...(takeOver ? [] : [start]), setEvent('machinesArrived', { machines })] };
  }
  const hold = (why: SetHold): Decision => ({ waits: [{ ...why, objects: [set.ref] }] });
  if (!takeOver) return {};

  const members = membersOf(fleet, set).length;
  const lacking = set.spec.replicas - members;
  const complete = Math.max(takeOver.arrived, members) >= takeOver.awaited;
  if (lacking < 0) return hold({ reason: 'SurplusMachines', members });
  if (takeOver.presumed) {
    const dueAt = Math.max(quietAt(world), set.failures[Step.LIST]?.retryAt ?? 0);
    return gate<ExportProbe>({ effects: [{ type: 'probeExport' }], dueAt, writes: ONLY_READS }, world);
  }
  if (!complete) return hold({ reason: 'AwaitingMachines', missing: takeOver.awaited - takeOver.arrived });
  const end = { events: [setEvent('takeOverEnded', { reason: 'The awaited Machines have come' })] };
  // An export lists the sets before the Machines, so it can hold more Machines than a set had counted.
  return lacking === 0 ? end : whenDue(quietAt(world), now, end);
}

/** The cluster still manages the original, so a Drover that has begun to act must launch nothing for a copy. */
export function idleCopy(set: MachineSet, fleet: Fleet): DomainEvent[] {
  if (moveOf(set.annotations) !== 'copy' || isObserveOnly(fleet)) return [];
  return [
    event('annotationsChanged', { set: { [SetOption.move]: 'idle-copy' satisfies Move }, removed: [] }),
  ];
}

function quietAt({ fleet, policy }: World): number {
  const times = [
    ...fleet.machineSets().map(({ takeOver }) => takeOver?.since ?? 0),
    ...fleet.machines().map(({ vm, createdAt }) => (vm?.takenOver ? createdAt : 0)),
  ];
  const quiet = Math.min(Math.max(policy.pendingRequeue, QUIET_MS.least), QUIET_MS.most);
  return times.reduce((latest, time) => Math.max(latest, time), 0) + quiet;
}

const HOLDS: SetHold['reason'][] = ['HandingBack', 'Moving', 'SurplusMachines', 'AwaitingMachines'];

export const isSetHold = (wait: Wait): wait is Wait & SetHold =>
  HOLDS.some((reason) => reason === wait.reason);
