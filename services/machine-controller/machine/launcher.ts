import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import { type CloudError, type ObjectRef, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { isLarge } from '../../../libs/model/fleet/abridge.js';
import { launchRef } from '../../../libs/model/launch/state.js';
import { accountOf } from '../../../libs/model/machine/account.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { Batcher } from '../../../libs/runtime/batcher.js';
import { chunks, groupBy } from '../../../libs/util/collections.js';
import { onLaunchError } from '../launch/claim.js';
import { runLaunchEffect } from '../launch/sender.js';
import { blueprintKey, blueprintOf } from '../shell/blueprint.js';
import type { Shell } from '../shell/shell.js';
import { awaitsLaunchOf, claim, isCompleteBatch, type Resolution, seal } from './seal.js';

/** Takes waiting Machines through resolve, claim and seal. A single Machine is a batch of one. */
export class Launcher {
  readonly #shell: Shell;
  readonly #batcher: Batcher<Machine>;

  constructor(shell: Shell, machinesAreBeingCreated: () => boolean) {
    this.#shell = shell;
    this.#batcher = new Batcher(shell.clock, {
      maxSize: MAX_OBJECTS_PER_MESSAGE,
      expectsMore: machinesAreBeingCreated,
      isComplete: (first, count) => isCompleteBatch(first, count, shell.store.world()),
      flush: (machines) => this.#flush(machines),
    });
  }

  launch(machine: Machine): void {
    const key = `${blueprintKey(machine)} ${machine.claim ?? ''}`;
    this.#shell.tasks.run(machine.ref, 'launch', () => this.#batcher.add(key, machine));
  }

  async #flush(queued: [Machine, ...Machine[]]): Promise<void> {
    const { cloud, store, clock, fleet, newId } = this.#shell;
    const [first] = queued;
    const key = blueprintKey(first);
    const waiting = queued
      .map(({ ref }) => fleet.machine(ref))
      .filter((machine) => awaitsLaunchOf(key, machine, store.world()));
    if (waiting.length === 0) return;

    const machines = waiting.map(({ ref }) => ref);
    const askedAt = clock.now();
    const result = await cloud.call(accountOf(first), Purpose.CREATE, (actuator, scope) =>
      actuator.resolve({ scope, blueprint: blueprintOf(first), machines }),
    );
    if (result.$case === 'error') return this.#holdBack(machines, key, result.value, askedAt);

    const { requestJson, footprint, maxMembers } = result.value;
    const resolution = { blueprintKey: key, requestJson, footprint };
    // A claim that Machines came with is sealed as it is. Those that do not fit are then released.
    const seals = [...groupBy(waiting, (machine) => machine.claim)].flatMap(([claimed, group]) => {
      const refs = group.map(({ ref }) => ref);
      const batches = chunks(refs, Math.max(1, maxMembers)).slice(0, claimed ? 1 : undefined);
      return batches.map((batch) => () => this.#claimAndSeal(claimed ?? newId(), batch, resolution));
    });
    // The first seal holds a large request for the others.
    if (isLarge(requestJson)) await seals.shift()?.();
    await Promise.all(seals.map((claimAndSeal) => claimAndSeal()));
  }

  async #holdBack(machines: ObjectRef[], key: string, error: CloudError, askedAt: number): Promise<void> {
    const { store } = this.#shell;
    // One time for all, so that they come due together.
    const failedAt = { ...store.world(), askedAt };
    await Promise.all(
      machines.map((ref) =>
        store.changeMachine(ref, { reason: 'resolve' }, (machine, world) =>
          awaitsLaunchOf(key, machine, world) ? onLaunchError(machine, error, failedAt) : [],
        ),
      ),
    );
  }

  async #claimAndSeal(launchId: string, machines: ObjectRef[], resolution: Resolution): Promise<void> {
    const { store, fleet } = this.#shell;
    const origin = { reason: 'launch' };
    const unclaimed = machines.filter((ref) => fleet.machine(ref)?.claim !== launchId);
    await Promise.all(
      unclaimed.map((ref) =>
        store.changeMachine(ref, origin, (machine, world) => claim(machine, launchId, resolution, world)),
      ),
    );
    await store.change(launchRef(launchId), origin, (world) => seal(launchId, machines, resolution, world), {
      act: ({ effects = [] }) => {
        const launch = fleet.launch(launchId);
        for (const effect of effects) if (launch) runLaunchEffect(this.#shell, launch, effect);
      },
    });
  }
}
