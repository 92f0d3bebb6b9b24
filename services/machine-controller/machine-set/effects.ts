import { type ObjectRef, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import { type MachineSet, sizeKeyOf } from '../../../libs/model/machine-set/state.js';
import { imageKeyOf, imagesInUse } from '../../../libs/model/queries/images.js';
import { nextSetStep } from '../../../libs/model/queries/next-step.js';
import { placementOf } from '../../../libs/providers/placement.js';
import { Label } from '../../../libs/schema/well-known.js';
import { chunks } from '../../../libs/util/collections.js';
import type { World } from '../shell/decision.js';
import type { Shell } from '../shell/shell.js';
import { adopt } from './adoption.js';
import { onCapacity } from './capacity.js';
import { createPlanned, type SetEffect } from './decide.js';
import { onExportProbe } from './export-probe.js';
import { isImageLookUpDue, onImages } from './images.js';
import { mustBeCounted } from './take-over.js';

/** Of the event loop. The calls for the first launch take several turns, and would wait out long ones. */
const CREATED_IN_A_TURN = 25;

/** For Machines that are about to be created: adds to each creation the claim that it can begin with. */
type FirstClaims = (
  machines: ObjectRef[],
  set: MachineSet,
  world: World,
  newId: () => string,
) => (creation: DomainEvent[], object: ObjectRef, world: World) => DomainEvent[];

/** Carries a set's decisions through to its Machines. Every step is safe to repeat. */
export class SetEffects {
  readonly #shell: Shell;
  readonly #firstClaims: FirstClaims;
  #creations = 0;

  constructor(shell: Shell, firstClaims: FirstClaims) {
    this.#shell = shell;
    this.#firstClaims = firstClaims;
  }

  get isCreating(): boolean {
    return this.#creations > 0;
  }

  run(set: MachineSet, effect: SetEffect): void {
    this.#shell.tasks.run(set.ref, effect.type, () => {
      if (effect.type === 'measure') return this.#measure(set);
      if (effect.type === 'images') return this.#lookUpImages(set.ref);
      if (effect.type === 'probeExport') return this.#probeExport(set);
      if (effect.type === 'create') return this.#create(set, effect.machines);
      return Promise.all(effect.machines.map((machine) => this.#adopt(set.ref, machine)));
    });
  }

  async #create(set: MachineSet, machines: ObjectRef[]): Promise<void> {
    const { store, fleet, clock, newId } = this.#shell;
    const withClaim = this.#firstClaims(machines, set, store.world(), newId);
    const origin = { reason: fleet.machineSet(set.ref)?.rollout ? 'rollout' : 'scale-up', object: set.ref };
    const create = (object: ObjectRef) =>
      store
        .change(object, origin, (world) => {
          const creation = createPlanned(fleet.machineSet(set.ref), object, fleet);
          return { object, events: withClaim(creation, object, world) };
        })
        .finally(() => this.#creations--);
    this.#creations += machines.length;
    const slices: Promise<PromiseSettledResult<unknown>[]>[] = [];
    for (const slice of chunks(machines, CREATED_IN_A_TURN)) {
      if (slices.length > 0) await clock.sleep(0);
      slices.push(Promise.allSettled(slice.map(create)));
    }
    const failure = (await Promise.all(slices)).flat().find((each) => each.status === 'rejected');
    if (failure) throw failure.reason;
  }

  #adopt(set: ObjectRef, ref: ObjectRef): Promise<void> {
    const { store, fleet } = this.#shell;
    return store.changeMachine(ref, { reason: 'adopt', object: set }, (machine) => {
      const current = fleet.machineSet(set);
      // A take-over that has ended since would not cover this Machine.
      const counted = current && !current.deletion && !mustBeCounted(current)(machine);
      return counted ? adopt(current, machine, fleet) : [];
    });
  }

  async #measure(set: MachineSet): Promise<void> {
    const { ref } = set;
    // While the pass's own commit was on its way, another replica may have set a delay (P2).
    const next = nextSetStep(this.#shell.fleet.machineSet(ref) ?? set);
    if (!next || next.dueAt > this.#shell.clock.now()) return;
    const { account, blueprint } = homeOf(set);
    const result = await this.#shell.cloud.call(account, Purpose.CAPACITY, (actuator, scope) =>
      actuator.describeCapacity({ scope, blueprint, machineSet: ref }),
    );
    await this.#shell.store.change(ref, { reason: 'capacity' }, (world) => {
      const current = world.fleet.machineSet(ref);
      return { events: current && onCapacity(current, sizeKeyOf(set), result, world) };
    });
  }

  async #lookUpImages(ref: ObjectRef): Promise<void> {
    const { cloud, fleet, store } = this.#shell;
    const set = fleet.machineSet(ref);
    if (!set || !isImageLookUpDue(set, store.world())) return;
    const { account, blueprint } = homeOf(set);
    const running = imagesInUse(set, fleet);
    const result = await cloud.call(account, Purpose.IMAGE, (actuator, scope) =>
      actuator.describeImages({ scope, blueprint, machineSet: ref, running }),
    );
    await store.change(ref, { reason: 'image' }, (world) => {
      const current = world.fleet.machineSet(ref);
      return { events: current && onImages(current, imageKeyOf(set), result, world) };
    });
  }

  async #probeExport(set: MachineSet): Promise<void> {
    const { account, clusterId } = homeOf(set);
    const result = await this.#shell.cloud.call(account, Purpose.RESYNC, (actuator, scope) =>
      actuator.list({ scope, clusterIds: [clusterId] }),
    );
    await this.#shell.store.change(set.ref, { reason: 'take-over' }, (world) => {
      const current = world.fleet.machineSet(set.ref);
      // After a change to the set, this may have been a list of the wrong place.
      return { events: current?.generation === set.generation ? onExportProbe(current, result, world) : [] };
    });
  }
}

/** Where the set's VMs are. */
function homeOf({ ref, spec: { template } }: MachineSet) {
  const { value } = template.spec.providerSpec;
  const { provider, region, credentials } = placementOf(value, ref.namespace);
  const clusterId = template.metadata?.labels?.[Label.cluster] ?? '';
  return {
    account: { provider, region, credentials },
    clusterId,
    blueprint: { providerSpecJson: JSON.stringify(value), namespace: ref.namespace, clusterId },
  };
}
