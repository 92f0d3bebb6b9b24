import { PlanResponse } from '../../../../libs/gen/drover/v1/advice.js';
import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import { ApplyOutcome, type Cascade } from '../../../../libs/gen/drover/v1/controller.js';
import { Commit } from '../../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../../libs/model/common/events.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../../../libs/model/fleet/mode.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { identify } from '../../../../libs/resources/identify.js';
import { manifestOf } from '../../commands/changes.js';
import { decideApply, decideDelete, decideScale } from '../../commands/decide.js';
import { machinesDeletedWith, refusalsOf } from '../../commands/refusals.js';
import { immediateVictims, previewSet } from '../../machine-set/preview.js';
import { requestDeletion } from '../../removal/request.js';
import type { World } from '../../shell/decision.js';
import { generateIdentity } from '../../shell/names.js';
import { differencesBetween } from './differences.js';
import { type Outlook, outlookOf } from './outlook.js';

/** What a set does about earlier objects of the input, before its own turn comes. */
interface HeadStart {
  created: number;
  removed: string[];
}

/** A private copy of the fleet, to which an input is applied by the same decisions as to the real one. */
export class Draft {
  readonly fleet: Fleet;
  readonly world: World;
  /** What was about to happen anyway. */
  readonly earlier: Outlook;
  /** By the set's uid. */
  readonly headStarts = new Map<string, HeadStart>();
  readonly #newId: () => string;

  constructor(world: World, newId: () => string) {
    this.fleet = world.fleet.copy(world.now);
    this.world = { ...world, fleet: this.fleet };
    this.earlier = outlookOf(this.world);
    this.#newId = newId;
  }

  apply(applied: unknown, strict: boolean): PlanResponse {
    const identity = identify(applied);
    if ('errors' in identity)
      return PlanResponse.create({ outcome: ApplyOutcome.REFUSED, errors: identity.errors });
    const { kind, namespace, name, generateName } = identity;
    const named = name ? { name, uid: this.#newId() } : generateIdentity(generateName, this.#newId());
    const fresh = { kind, namespace, ...named };
    const stored = () => manifestOf(this.fleet.get({ ...fresh, uid: '' }));

    const set = this.fleet.machineSet({ ...fresh, uid: '' });
    if (set && !set.deletion && !isObserveOnly(this.fleet)) this.#letAct(set);

    const before = stored();
    const { events, ...response } = decideApply(applied, fresh, strict, this.world);
    if (events.length > 0) this.#commit(response.object, events);
    return PlanResponse.create({
      ...response,
      differences: before ? differencesBetween(before, stored()) : [],
    });
  }

  scale(ref: ObjectRef, replicas: number): void {
    const set = this.fleet.machineSet(ref);
    if (set && !set.deletion) this.#commit(set.ref, decideScale(set, replicas, this.world));
  }

  /** With the cascade to a set's Machines. One that would be refused changes nothing. */
  delete(ref: ObjectRef, cascade: Cascade): void {
    const target = this.fleet.get(ref);
    if (!target || refusalsOf([target], cascade, this.fleet).length > 0) return;
    for (const machine of machinesDeletedWith(target, cascade, this.fleet)) {
      const stored = this.fleet.machine(machine.ref);
      if (stored) this.#commit(stored.ref, requestDeletion(stored, this.world));
    }
    if (target.type !== 'machine') this.#commit(target.state.ref, decideDelete(target, cascade, this.world));
  }

  /** An apply is no transaction, and a set that finds itself with too many Machines does not wait for the rest. */
  #letAct(set: MachineSet): void {
    const { uid } = set.ref;
    const victims = immediateVictims(set, this.fleet).map(({ ref }) => ref);
    const { create } = previewSet(set, this.fleet);
    const { created = 0, removed = [] } = this.headStarts.get(uid) ?? {};
    this.headStarts.set(uid, {
      created: Math.max(created, create - (this.earlier.sets.get(uid)?.create ?? 0)),
      removed: [...removed, ...victims.map(({ name }) => name)],
    });
    if (victims.length > 0)
      this.#commit(set.ref, [event('machinesRetired', { machines: [...set.retired, ...victims] })]);
  }

  #commit(object: ObjectRef | undefined, events: DomainEvent[]): void {
    const commit = Commit.fromPartial({
      object,
      time: this.world.now,
      events: events.map((kind) => ({ kind })),
    });
    this.fleet.apply({ commit, sequence: this.fleet.position + 1 });
  }
}
