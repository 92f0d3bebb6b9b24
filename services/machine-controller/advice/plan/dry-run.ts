import { PlanResponse } from '../../../../libs/gen/drover/v1/advice.js';
import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import { ApplyOutcome, type Cascade } from '../../../../libs/gen/drover/v1/controller.js';
import { Commit } from '../../../../libs/gen/drover/v1/log.js';
import type { DomainEvent } from '../../../../libs/model/common/events.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { isOutdated } from '../../../../libs/model/machine-set/rollout-template.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { placeHoldersOf } from '../../../../libs/model/queries/removals.js';
import { isRollingOut } from '../../../../libs/model/queries/rollout.js';
import { excessOfScale } from '../../../../libs/resources/copies.js';
import { identify } from '../../../../libs/resources/identify.js';
import { required } from '../../../../libs/util/errors.js';
import { isChange } from '../../../../libs/views/changes.js';
import { differencesBetween } from '../../../../libs/views/differences.js';
import { objectView } from '../../../../libs/views/object.js';
import { manifestOf } from '../../commands/changes.js';
import { decideApply, decideDelete, decideScale } from '../../commands/decide.js';
import { machinesDeletedWith, refusalsOf } from '../../commands/refusals.js';
import { adopt } from '../../machine-set/adoption.js';
import { createPlanned, decideMachineSet, type FollowUp } from '../../machine-set/decide.js';
import { isSetHold, type SetHold } from '../../machine-set/take-over.js';
import { inDeletionOrder } from '../../machine-set/victims.js';
import { reasonToObserve } from '../../observe-only/mode.js';
import { scaleDownOf } from '../../removal/reasons/scale-down.js';
import { requestWithOwner } from '../../removal/request.js';
import type { World } from '../../shell/decision.js';
import { generateIdentity } from '../../shell/names.js';
import type { SetOutlook } from './outlook.js';

/** What a set does about earlier objects of the input, before its own turn comes. */
interface HeadStart {
  created: number;
  removed: string[];
}

/** A private copy of the fleet, to which an input is applied by the same decisions as to the real one. */
export class DryRun {
  readonly fleet: Fleet;
  readonly world: World;
  /** By the set's uid. */
  readonly headStarts = new Map<string, HeadStart>();
  /** What each set has done so far, by its uid. */
  readonly #deeds = new Map<string, Pick<SetOutlook, 'adopt' | 'remove'>>();
  readonly #newId: () => string;

  constructor(world: World, newId: () => string) {
    this.fleet = world.fleet.copy(world.now);
    this.world = { ...world, fleet: this.fleet };
    this.#newId = newId;
  }

  apply(applied: unknown, strict: boolean, hasSecret?: World['hasSecret']): PlanResponse {
    const identity = identify(applied);
    if ('errors' in identity)
      return PlanResponse.create({ outcome: ApplyOutcome.REFUSED, errors: identity.errors });
    const { kind, namespace, name, generateName } = identity;
    const named = name ? { name, uid: this.#newId() } : generateIdentity(generateName, this.#newId());
    const fresh = { kind, namespace, ...named };
    const stored = () => this.#shown({ ...fresh, uid: '' });

    const set = this.fleet.machineSet({ ...fresh, uid: '' });
    if (set && !set.deletion && !reasonToObserve(this.fleet)) this.#giveHeadStart(set);

    const before = stored();
    const { events, ...response } = decideApply(applied, fresh, strict, { ...this.world, hasSecret });
    this.#commit(response.object, events);
    const differences = before ? differencesBetween(before, stored()) : [];
    const isIdle =
      response.outcome === ApplyOutcome.CONFIGURED && differences.length === 0 && events.every(isChange);
    return PlanResponse.create({
      ...response,
      differences,
      ...(isIdle && { outcome: ApplyOutcome.UNCHANGED }),
    });
  }

  /** What users write of an object, with what Drover adds to that: an export has it too, and changes nothing by it. */
  #shown(ref: ObjectRef) {
    const aggregate = this.fleet.get(ref);
    const [manifest, view] = [manifestOf(aggregate), objectView(this.fleet, aggregate)];
    if (!manifest || !view) return undefined;
    const { labels = {}, annotations = {} } = view.metadata;
    return { ...manifest, metadata: { ...manifest.metadata, labels, annotations }, spec: view.spec };
  }

  /** One that would be refused changes nothing. */
  scale(ref: ObjectRef, replicas: number): void {
    const set = this.fleet.machineSet(ref);
    if (set && !set.deletion && !excessOfScale(set.spec, replicas))
      this.#commit(set.ref, decideScale(set, replicas));
  }

  /** With the cascade to a set's Machines. One that would be refused changes nothing. */
  delete(ref: ObjectRef, cascade: Cascade): void {
    const target = this.fleet.get(ref);
    if (!target || refusalsOf([target], cascade, this.fleet).length > 0) return;
    for (const machine of machinesDeletedWith(target, cascade, this.fleet)) {
      const stored = this.fleet.machine(machine.ref);
      if (stored) this.#commit(stored.ref, requestWithOwner(stored, this.fleet));
    }
    if (target.type !== 'machine') this.#commit(target.state.ref, decideDelete(target, cascade, this.world));
  }

  /** Takes the set's steps that need no cloud, but plans no Machines: there can be tens of thousands. */
  letAct(ref: ObjectRef): SetOutlook {
    const { fleet, world } = this;
    const deeds = this.#deeds.get(ref.uid) ?? { adopt: [], remove: [] };
    this.#deeds.set(ref.uid, deeds);
    for (;;) {
      const set = required(fleet.machineSet(ref), 'the set');
      const { events = [], effects = [], waits = [] } = decideMachineSet(set, this.#newId(), world);
      const position = fleet.position;
      this.#commit(ref, events.filter(isNoPlan));
      for (const effect of effects)
        if ('machines' in effect) deeds.adopt.push(...this.#followUp(effect, set));
      if (fleet.position === position) deeds.remove.push(...this.#shrink(set));
      if (fleet.position > position) continue;
      const rest = restOf(set, waits.find(isSetHold), fleet);
      return { ...rest, adopt: [...deeds.adopt], remove: [...deeds.remove, ...rest.remove] };
    }
  }

  /** Gives those that the set has adopted. */
  #followUp({ type, machines }: FollowUp, set: MachineSet): Machine[] {
    const { fleet } = this;
    if (type === 'create') for (const ref of machines) this.#commit(ref, createPlanned(set, ref, fleet));
    const adopted = type === 'adopt' ? machines.flatMap((ref) => fleet.machine(ref) ?? []) : [];
    for (const machine of adopted) this.#commit(machine.ref, adopt(set, machine, fleet));
    return adopted;
  }

  #shrink(set: MachineSet): Machine[] {
    const victims = scaleDownOf(set, this.fleet).flatMap(({ machine }) => this.fleet.machine(machine) ?? []);
    for (const machine of victims) this.#commit(machine.ref, requestWithOwner(machine, this.fleet));
    return victims;
  }

  /** An apply is no transaction, and a set that finds itself with too many Machines does not wait for the rest. */
  #giveHeadStart({ ref }: MachineSet): void {
    const { create } = this.letAct(ref);
    const created = Math.max(this.headStarts.get(ref.uid)?.created ?? 0, create);
    const removed = this.#deeds.get(ref.uid)?.remove ?? [];
    this.headStarts.set(ref.uid, { created, removed: removed.map((each) => each.ref.name) });
  }

  #commit(object: ObjectRef | undefined, events: DomainEvent[]): void {
    if (events.length === 0) return;
    const commit = Commit.fromPartial({
      object,
      time: this.world.now,
      events: events.map((kind) => ({ kind })),
    });
    this.fleet.apply({ commit, sequence: this.fleet.position + 1 });
  }
}

const isNoPlan = ({ $case, value }: DomainEvent) =>
  $case !== 'machinesPlanned' && !($case === 'rollout' && value.kind?.$case === 'sizesChanged');

/** Where a set ends up that has adopted and removed all that it does at once. */
function restOf(set: MachineSet, hold: SetHold | undefined, fleet: Fleet): Omit<SetOutlook, 'adopt'> {
  if (hold) return { create: 0, remove: [], replace: [], hold };
  const { replicas, deletePolicy } = set.spec;
  const members = placeHoldersOf(set, fleet);
  const outdated = inDeletionOrder(
    isRollingOut(set, fleet) ? members.filter((each) => isOutdated(each, set)) : [],
    deletePolicy,
  );
  // Those in the surge go with no successor.
  const surge = Math.max(0, members.length - replicas);
  return {
    create: Math.max(0, replicas - members.length),
    remove: outdated.slice(0, surge),
    replace: outdated.slice(surge),
  };
}
