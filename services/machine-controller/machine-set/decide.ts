import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { Cascade } from '../../../libs/gen/drover/v1/controller.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { stringifyShared } from '../../../libs/model/common/shared-json.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { sizedTemplate } from '../../../libs/model/machine-set/chosen-size.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { fitsSet } from '../../../libs/model/queries/membership.js';
import { nextSetStep } from '../../../libs/model/queries/next-step.js';
import { adoptableBy, ownerReferenceTo, yetToBeReleasedWith } from '../../../libs/model/queries/ownership.js';
import { namedVictimsOf, placeHoldersOf, successorsIn } from '../../../libs/model/queries/removals.js';
import { awaitsTakeOver, isRollingOut } from '../../../libs/model/queries/rollout.js';
import { asksForRelease, isMoving } from '../../../libs/resources/set-options.js';
import { type Decision, together } from '../../../libs/runtime/decision.js';
import { gate, ONLY_READS, write } from '../../../libs/runtime/gate.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import { launchSizeOf } from '../shell/blueprint.js';
import type { World } from '../shell/decision.js';
import { removeIfFinalized } from '../shell/finalizers.js';
import { generateIdentity } from '../shell/names.js';
import { hasUnrecordedHandBacks, recordHandBacks } from './hand-back.js';
import { decideImages } from './images.js';
import { assessRollout, markRollout } from './rollout.js';
import { assignSizes, successorSizeOf, tidySizes } from './sizes.js';
import { decideTakeOver, type ExportProbe, idleCopy, mustBeCounted } from './take-over.js';

export type FollowUp = { type: 'create' | 'adopt'; machines: ObjectRef[] };
export type SetEffect = FollowUp | ExportProbe | { type: 'measure' } | { type: 'images' };

/** `seed` is random, and names the Machines that this decision plans. */
export function decideMachineSet(set: MachineSet, seed: string, world: World): Decision<SetEffect> {
  const { fleet } = world;
  if (set.deletion) return { events: removeSet(set, fleet) };
  const idling = idleCopy(set, fleet);
  if (idling.length > 0) return { events: idling };
  const next = nextSetStep(set);
  const measuring = next
    ? gate<SetEffect>({ effects: [{ type: next.step }], dueAt: next.dueAt, writes: ONLY_READS }, world)
    : {};

  const followUps = followUpsOf(set, fleet);
  const { events = [], ...rest }: Decision<SetEffect> =
    followUps.length > 0 ? { effects: followUps } : decideMembers(set, seed, world);
  return { events, effects: [], ...together<SetEffect>(rest, measuring, decideImages(set, world)) };
}

/** Whether the set has carried out and recorded all that comes before the choice of a Machine to remove. */
export function isSteady(set: MachineSet, fleet: Fleet): boolean {
  if (set.deletion || awaitsTakeOver(set) || adoptableBy(set, fleet).length > 0) return false;
  return [uncreated(set, fleet), recordHandBacks(set, fleet), markRollout(set, fleet)].every(
    ({ length }) => length === 0,
  );
}

export function removeSet(set: MachineSet, fleet: Fleet): DomainEvent[] {
  const dependents = [...fleet.ownedBy(set.ref.uid), ...yetToBeReleasedWith(set, fleet)];
  const waits = set.deletion?.cascade === Cascade.FOREGROUND && dependents.length > 0;
  return waits ? [] : removeIfFinalized(set);
}

/** A planned name was unused, so any commit on it means that the plan has been carried out. */
export function createPlanned(set: MachineSet | undefined, machine: ObjectRef, fleet: Fleet): DomainEvent[] {
  if (!set || set.deletion || fleet.sequenceOf(machine) > 0) return [];
  const isIt = ({ uid }: ObjectRef) => uid === machine.uid;
  if (!set.planned.some(isIt) && !successorsIn(set, fleet).some(isIt)) return [];
  const instanceType = set.sizes[machine.uid]?.instanceType ?? successorSizeOf(machine, set, fleet);
  const { metadata, spec } = sizedTemplate(set.spec.template, instanceType);
  return [
    event('objectCreated', {
      generateName: `${set.ref.name}-`,
      labels: metadata?.labels ?? {},
      annotations: metadata?.annotations ?? {},
      finalizers: [MACHINE_FINALIZER],
      owners: [ownerReferenceTo(set)],
      specJson: stringifyShared(spec),
      statusJson: '',
    }),
  ];
}

/** What earlier decisions still owe. The set counts its members only once there is none. */
function followUpsOf(set: MachineSet, fleet: Fleet): FollowUp[] {
  const uncounted = mustBeCounted(set);
  const adoptable = adoptableBy(set, fleet).filter((machine) => !uncounted(machine));
  const followUps: FollowUp[] = [
    { type: 'create', machines: uncreated(set, fleet) },
    { type: 'adopt', machines: adoptable.map(({ ref }) => ref) },
  ];
  return followUps.filter(({ machines }) => machines.length > 0);
}

function uncreated(set: MachineSet, fleet: Fleet): ObjectRef[] {
  return [...set.planned, ...successorsIn(set, fleet)].filter((ref) => fleet.sequenceOf(ref) === 0);
}

/** The first rule that has something to commit wins. */
function decideMembers(set: MachineSet, seed: string, world: World): Decision<ExportProbe> {
  const { fleet } = world;
  const reason = asksForRelease(set.annotations) ? 'HandingBack' : isMoving(set.annotations) && 'Moving';
  const waits = reason ? [{ reason, objects: [set.ref] }] : [];
  const holding = together<ExportProbe>(
    { events: recordHandBacks(set, fleet), waits },
    decideTakeOver(set, world),
  );
  if (holding.events?.length || awaitsTakeOver(set) || hasUnrecordedHandBacks(set, fleet)) return holding;

  const marking = [...markRollout(set, fleet), ...letOffVictims(set, fleet), ...tidySizes(set, fleet)];
  if (marking.length > 0) return { events: marking };

  const rollout = set.rollout && assessRollout(set, set.rollout, world);
  const wanted =
    rollout && isRollingOut(set, fleet)
      ? rollout.room
      : set.spec.replicas - placeHoldersOf(set, fleet).length;
  return together(plan(set, wanted, seed, world), rollout?.progress ?? {});
}

/** Once the count has room for them again. Or they would go first in a later scale-down, long after the order. */
function letOffVictims(set: MachineSet, fleet: Fleet): DomainEvent[] {
  const staying = set.victims.flatMap((ref) => fleet.machine(ref) ?? []).filter((each) => fitsSet(each, set));
  if (staying.length === 0) return [];
  const machines = namedVictimsOf(set, fleet).map(({ ref }) => ref);
  return machines.length < staying.length ? [event('machinesRetired', { machines })] : [];
}

function plan(set: MachineSet, wanted: number, seed: string, world: World): Decision {
  // Whole launches, so that no call is spent on a plan's remainder.
  const most =
    MAX_OBJECTS_PER_MESSAGE - (MAX_OBJECTS_PER_MESSAGE % launchSizeOf(set.spec.template.spec, world.policy));
  const machines = unusedNames(set, Math.min(wanted, most), seed, world.fleet);
  if (machines.length === 0) return {};
  const writes = () => [write('scale-up', set.ref, `Create and launch ${wanted} more`)];
  const events = [event('machinesPlanned', { machines }), ...assignSizes(set, machines, world)];
  return gate({ events, writes }, world);
}

export function unusedNames(
  { ref: set }: MachineSet,
  count: number,
  seed: string,
  fleet: Fleet,
): ObjectRef[] {
  const machines = new Map<string, ObjectRef>();
  for (let index = 0; machines.size < count; index++) {
    const ref = {
      kind: 'Machine',
      namespace: set.namespace,
      ...generateIdentity(`${set.name}-`, `${seed}/${index}`),
    };
    if (fleet.sequenceOf(ref) === 0) machines.set(ref.name, ref);
  }
  return [...machines.values()];
}
