import { SNAPSHOT_DATA } from '../../../../libs/eventlog/snapshots.js';
import { PlanResponse } from '../../../../libs/gen/drover/v1/advice.js';
import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import { ApplyOutcome } from '../../../../libs/gen/drover/v1/controller.js';
import { Commit } from '../../../../libs/gen/drover/v1/log.js';
import type { DomainEvent } from '../../../../libs/model/events.js';
import { Fleet } from '../../../../libs/model/fleet.js';
import { writeImage } from '../../../../libs/model/image.js';
import { identify } from '../../../../libs/resources/identify.js';
import { manifestOf } from '../../commands/changes.js';
import { decideApply } from '../../commands/decide.js';
import type { World } from '../../core/decision.js';
import { generateIdentity } from '../../core/names.js';
import { previewSet, type SetPreview } from '../../machine-set/preview.js';
import { differencesBetween } from './differences.js';

/** A private copy of the fleet, to which an input is applied by the same decisions as to the real one. */
export class Draft {
  readonly fleet = new Fleet();
  /** By uid: what each set was about to do anyway. */
  readonly earlier: Map<string, SetPreview>;
  readonly #world: World;
  readonly #newId: () => string;

  constructor(world: World, newId: () => string) {
    const image = writeImage(world.fleet.image(world.now));
    this.fleet.apply({
      commit: Commit.create({ object: SNAPSHOT_DATA }),
      sequence: world.fleet.position,
      image,
    });
    this.earlier = new Map(this.fleet.machineSets().map((set) => [set.ref.uid, previewSet(set, this.fleet)]));
    this.#world = { ...world, fleet: this.fleet };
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

    const before = stored();
    const { events, ...response } = decideApply(applied, fresh, strict, this.#world);
    if (events.length > 0) this.#commit(response.object, events);
    return PlanResponse.create({
      ...response,
      differences: before ? differencesBetween(before, stored()) : [],
    });
  }

  #commit(object: ObjectRef | undefined, events: DomainEvent[]): void {
    const commit = Commit.fromPartial({
      object,
      time: this.#world.now,
      events: events.map((kind) => ({ kind })),
    });
    this.fleet.apply({ commit, sequence: this.fleet.position + 1 });
  }
}
