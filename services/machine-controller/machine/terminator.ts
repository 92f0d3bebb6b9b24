import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import { Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { accountKey, accountOf } from '../../../libs/model/machine/account.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { nextCloudStep } from '../../../libs/model/queries/next-step.js';
import { Batcher } from '../../../libs/runtime/batcher.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import { required } from '../../../libs/util/errors.js';
import { mayEndByAbsence } from '../node/testimony.js';
import type { Witness } from '../node/witness.js';
import { asStepError } from '../node/writer.js';
import { mayLeaveService } from '../removal/turns.js';
import type { Rivals } from '../rivals/rivals.js';
import { blueprintKey, blueprintOf } from '../shell/blueprint.js';
import { stepFailed } from '../shell/decision.js';
import type { Shell } from '../shell/shell.js';
import type { Configurer } from './configurer.js';
import { onTermination } from './deletion.js';
import { instanceRefOf } from './observer.js';

/** Terminates the instances of deleting Machines, in batches. */
export class Terminator {
  readonly #shell: Shell;
  readonly #configurer: Configurer;
  readonly #witness: Witness;
  readonly #rivals: Rivals | undefined;
  readonly #batcher: Batcher<Machine>;

  constructor(shell: Shell, configurer: Configurer, witness: Witness, rivals?: Rivals) {
    this.#rivals = rivals;
    this.#witness = witness;
    this.#shell = shell;
    this.#configurer = configurer;
    this.#batcher = new Batcher(shell.clock, {
      maxSize: MAX_OBJECTS_PER_MESSAGE,
      flush: (machines) => this.#flush(machines),
    });
  }

  terminate(machine: Machine): void {
    this.#shell.tasks.run(machine.ref, 'terminate', async () => {
      await this.#configurer.finished(machine.ref);
      await this.#batcher.add(`${accountKey(accountOf(machine))} ${blueprintKey(machine)}`, machine);
    });
  }

  /** Where it cannot be known whether the cluster's own Machines hold them, none goes on. */
  async #verified(queued: Machine[]): Promise<Machine[]> {
    try {
      await this.#rivals?.verify(queued);
      return queued;
    } catch (error) {
      await Promise.all(
        queued.map(({ ref }) =>
          this.#shell.store.changeMachine(ref, { reason: 'terminate' }, (machine, world) =>
            isStillDue(machine, world.now)
              ? [stepFailed(machine, Step.TERMINATE, asStepError(error), world)]
              : [],
          ),
        ),
      );
      return [];
    }
  }

  async #flush(queued: [Machine, ...Machine[]]): Promise<void> {
    const { cloud, store, clock, fleet } = this.#shell;
    const [first] = queued;
    const heard = await this.#witness.hear(queued);
    const machines = (await this.#verified(queued))
      .flatMap(({ ref }) => fleet.machine(ref) ?? [])
      .filter((machine) => isStillDue(machine, clock.now()) && mayLeaveService(machine, store.world()));
    if (machines.length === 0) return;
    const items = machines.map((machine) => ({
      instance: {
        ...instanceRefOf(machine),
        ...(!mayEndByAbsence(machine, heard(store.world())) && { pastLag: false }),
      },
      memo: machine.vm?.terminationMemo,
      addresses: machine.vm?.instance.addresses ?? [],
    }));
    const sentAt = clock.now();
    const reply = await cloud.call(accountOf(first), Purpose.DELETE, async (actuator, scope) => ({
      result: await actuator.terminate({ scope, blueprint: blueprintOf(first), items }),
    }));

    await Promise.all(
      machines.map((machine) => {
        const result = 'results' in reply ? reply.results[instanceRefOf(machine).instanceId]?.result : reply;
        return store.changeMachine(machine.ref, { reason: 'terminate' }, (current, world) =>
          onTermination(current, required(result, 'a result for each instance'), sentAt, heard(world)),
        );
      }),
    );
  }
}

/** While it waited for its turn, a user may have released or hooked it, or another replica set a delay (P2). */
function isStillDue(machine: Machine, now: number): boolean {
  const next = nextCloudStep(machine);
  return machine.finalizers.includes(MACHINE_FINALIZER) && next?.step === 'terminate' && next.dueAt <= now;
}
