import { OBSERVE_ONLY } from '../../../libs/cloud-call/write-guard.js';
import type { Sighting } from '../../../libs/gen/drover/v1/actuator.js';
import type { ObjectRef, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import type { ObjectFinding } from '../../../libs/gen/drover/v1/oversight.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import { accountKey, accountOf } from '../../../libs/model/machine/account.js';
import { isSettled, type Machine } from '../../../libs/model/machine/state.js';
import { Batcher } from '../../../libs/runtime/batcher.js';
import { blueprintKey, blueprintOf } from '../shell/blueprint.js';
import { stepFailed, stepRecovered } from '../shell/decision.js';
import { finding } from '../shell/finding.js';
import type { Shell } from '../shell/shell.js';

/** Naming takes a paced call for each instance, so a batch is slow and is kept small. */
const BATCH_SIZE = 100;
const DEADLINE_MS = 300_000;

interface Item {
  ref: ObjectRef;
  sighting: Sighting;
  purpose: Purpose;
  batchKey: string;
}

/** Has the actuator put tags and load balancers right after a read. Success is not recorded: reads show it. */
export class Configurer {
  readonly #shell: Shell;
  readonly #batcher: Batcher<Item>;
  readonly #calls = new Map<string, Promise<unknown>>();
  /** By the Machine's uid: the write that the actuator last refused, because Drover is observe-only. */
  readonly #withheld = new Map<string, { ref: ObjectRef; action: string }>();

  constructor(shell: Shell) {
    this.#shell = shell;
    this.#batcher = new Batcher(shell.clock, { maxSize: BATCH_SIZE, flush: (items) => this.#flush(items) });
  }

  async configure(ref: ObjectRef, sighting: Sighting, purpose: Purpose): Promise<void> {
    const machine = this.#due(ref);
    if (!machine || !sighting.instance || !isSettled(sighting.instance)) return;
    const batchKey = batchKeyOf(machine, purpose);
    await this.#batcher.add(batchKey, { ref, sighting, purpose, batchKey });
  }

  /** Lets a termination wait, so that no load balancer gains the instance after it has lost it. */
  async finished(ref: ObjectRef): Promise<void> {
    await this.#calls.get(ref.uid);
  }

  withheld(): ObjectFinding[] {
    for (const [uid, { ref }] of this.#withheld) if (!this.#due(ref)) this.#withheld.delete(uid);
    return [...this.#withheld.values()].map(({ ref, action }) =>
      finding('configure', ref, `Call ${action} for its instance`),
    );
  }

  #due(ref: ObjectRef): Machine | undefined {
    const machine = this.#shell.fleet.machine(ref);
    const retryAt = machine?.failures[Step.CONFIGURE]?.retryAt ?? 0;
    return machine?.deletion || machine?.failed || retryAt > this.#shell.clock.now() ? undefined : machine;
  }

  async #flush(queued: [Item, ...Item[]]): Promise<void> {
    const [{ purpose, batchKey }] = queued;
    const due = queued.flatMap(({ ref, sighting }) => {
      const machine = this.#due(ref);
      return machine && batchKeyOf(machine, purpose) === batchKey ? { machine, sighting } : [];
    });
    const first = due[0]?.machine;
    if (!first) return;

    const items = due.map(({ machine, sighting }) => ({ machine: machine.ref, sighting }));
    const observing = isObserveOnly(this.#shell.fleet);
    const call = this.#shell.cloud.call(accountOf(first), purpose, async (actuator, scope) => ({
      result: await actuator.configure(
        { scope, blueprint: blueprintOf(first), items },
        { deadlineMs: DEADLINE_MS },
      ),
    }));
    for (const { machine } of items) this.#calls.set(machine.uid, call);
    const reply = await call;
    for (const { machine } of items) this.#calls.delete(machine.uid);

    await Promise.all(
      items.map(({ machine: ref, sighting }) => {
        const error = 'errors' in reply ? reply.errors[sighting.instance?.id ?? ''] : reply.value;
        const withheld = observing && error?.code === OBSERVE_ONLY;
        if (withheld) this.#withheld.set(ref.uid, { ref, action: error.action });
        else this.#withheld.delete(ref.uid);
        return this.#shell.store.changeMachine(ref, { reason: 'configure' }, (machine, world) =>
          error && !withheld
            ? [stepFailed(machine, Step.CONFIGURE, error, world)]
            : stepRecovered(machine, Step.CONFIGURE),
        );
      }),
    );
  }
}

function batchKeyOf(machine: Machine, purpose: Purpose): string {
  return [purpose, accountKey(accountOf(machine)), blueprintKey(machine)].join(' ');
}
