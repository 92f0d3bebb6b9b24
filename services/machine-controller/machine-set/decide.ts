import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { Cascade } from '../../../libs/gen/drover/v1/controller.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import { setEvent } from '../../../libs/model/machine-set/rollout-state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import { nextSetStep } from '../../../libs/model/queries/next-step.js';
import { adoptableBy, ownerReferenceTo, yetToBeReleasedWith } from '../../../libs/model/queries/ownership.js';
import { awaitsTakeOver, isRollingOut } from '../../../libs/model/queries/rollout.js';
import { type Decision, together, whenDue } from '../../../libs/runtime/decision.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import { isReprieved } from '../removal/request.js';
import type { World } from '../shell/decision.js';
import { removeIfFinalized } from '../shell/finalizers.js';
import { generateIdentity } from '../shell/names.js';
import { hasUnrecordedHandBacks, recordHandBacks } from './hand-back.js';
import { decideRollout, markRollout } from './rollout.js';
import { decideTakeOver, mustBeCounted, type Survey } from './take-over.js';
import { surplusOf } from './victims.js';

export type FollowUp = { type: 'create' | 'retire' | 'replace' | 'adopt'; machines: ObjectRef[] };
export type SetEffect = FollowUp | Survey | { type: 'measure' };

/** `seed` is random, and names the Machines that this decision plans. */
export function decideMachineSet(set: MachineSet, seed: string, world: World): Decision<SetEffect> {
  const { fleet, now } = world;
  if (set.deletion) return { events: removeSet(set, fleet) };
  const next = nextSetStep(set);
  const measuring = next ? whenDue<SetEffect>(next.dueAt, now, { effects: [{ type: next.step }] }) : {};

  const reprieves = reprieve(set, fleet);
  if (reprieves.length > 0) return { events: reprieves };
  const followUps = followUpsOf(set, fleet);
  const { events = [], ...rest }: Decision<SetEffect> =
    followUps.length > 0 ? { effects: followUps } : decideMembers(set, seed, world);
  const { effects = [], wakeAt } = together<SetEffect>(rest, measuring);
  return { events, effects, wakeAt };
}

/** For a commit that changes the count: a scale-down records its victims along with it. */
export function victimsOf(set: MachineSet, fleet: Fleet): DomainEvent[] {
  const unsettled = followUpsOf(set, fleet).length > 0 || adoptableBy(set, fleet).length > 0;
  const still = awaitsTakeOver(set, fleet) || isObserveOnly(fleet);
  return set.deletion || unsettled || still ? [] : retire(set, fleet);
}

export function removeSet(set: MachineSet, fleet: Fleet): DomainEvent[] {
  const dependents = [...fleet.ownedBy(set.ref.uid), ...yetToBeReleasedWith(set, fleet)];
  const waits = set.deletion?.cascade === Cascade.FOREGROUND && dependents.length > 0;
  return waits ? [] : removeIfFinalized(set);
}

/** A planned name was unused, so any commit on it means that the plan has been carried out. */
export function createPlanned(set: MachineSet | undefined, machine: ObjectRef, fleet: Fleet): DomainEvent[] {
  if (!set || set.deletion || fleet.sequenceOf(machine) > 0) return [];
  if (!set.planned.some(({ uid }) => uid === machine.uid)) return [];
  const { metadata, spec } = set.spec.template;
  return [
    event('objectCreated', {
      generateName: `${set.ref.name}-`,
      labels: metadata?.labels ?? {},
      annotations: metadata?.annotations ?? {},
      finalizers: [MACHINE_FINALIZER],
      owners: [ownerReferenceTo(set)],
      specJson: JSON.stringify(spec),
      statusJson: '',
    }),
  ];
}

/** What earlier decisions still owe. The set counts its members only once there is none. */
function followUpsOf(set: MachineSet, fleet: Fleet): FollowUp[] {
  const uncounted = mustBeCounted(set);
  const adoptable = adoptableBy(set, fleet).filter((machine) => !uncounted(machine));
  const undeleted = (ref: ObjectRef) => fleet.machine(ref) !== undefined && !fleet.machine(ref)?.deletion;
  const followUps: FollowUp[] = [
    { type: 'create', machines: set.planned.filter((ref) => fleet.sequenceOf(ref) === 0) },
    { type: 'retire', machines: set.retired.filter(undeleted) },
    { type: 'replace', machines: set.replaced.filter(undeleted) },
    { type: 'adopt', machines: adoptable.map(({ ref }) => ref) },
  ];
  return followUps.filter(({ machines }) => machines.length > 0);
}

/** A victim that has come to be held is struck off, or it would go whenever that ends, needed or not. */
function reprieve({ retired, replaced }: MachineSet, fleet: Fleet): DomainEvent[] {
  const free = (victims: ObjectRef[]) => victims.filter((ref) => !isReprieved(ref, fleet));
  if (free(retired).length < retired.length) return [event('machinesRetired', { machines: free(retired) })];
  return free(replaced).length < replaced.length
    ? [setEvent('machinesReplaced', { machines: free(replaced) })]
    : [];
}

/** The first rule that has something to commit wins. */
function decideMembers(set: MachineSet, seed: string, world: World): Decision<Survey> {
  const { fleet } = world;
  const holding = together<Survey>({ events: recordHandBacks(set, fleet) }, decideTakeOver(set, world));
  if (holding.events?.length || awaitsTakeOver(set, fleet) || hasUnrecordedHandBacks(set, fleet))
    return holding;

  const settling = together<never>({ events: markRollout(set, fleet) }, { events: retire(set, fleet) });
  if (settling.events?.length) return settling;

  const rollout = set.rollout && decideRollout(set, set.rollout, world);
  const wanted =
    rollout && isRollingOut(set, fleet) ? rollout.room : set.spec.replicas - membersOf(fleet, set).length;
  return together({ events: plan(set, wanted, seed, fleet) }, rollout ?? {});
}

function plan(set: MachineSet, wanted: number, seed: string, fleet: Fleet): DomainEvent[] {
  const machines = new Map<string, ObjectRef>();
  for (let index = 0; machines.size < Math.min(wanted, MAX_OBJECTS_PER_MESSAGE); index++) {
    const identity = generateIdentity(`${set.ref.name}-`, `${seed}/${index}`);
    const ref = { kind: 'Machine', namespace: set.ref.namespace, ...identity };
    if (fleet.sequenceOf(ref) === 0) machines.set(ref.name, ref);
  }
  return machines.size > 0 ? [event('machinesPlanned', { machines: [...machines.values()] })] : [];
}

function retire(set: MachineSet, fleet: Fleet): DomainEvent[] {
  const victims = surplusOf(set, fleet).slice(0, MAX_OBJECTS_PER_MESSAGE);
  return victims.length > 0 ? [event('machinesRetired', { machines: victims.map(({ ref }) => ref) })] : [];
}
