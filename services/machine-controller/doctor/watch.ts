import { type CloudError, ErrorClass, type ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { accountOf } from '../../../libs/model/machine/account.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { failedCheck, failedWith, passed, type Verdict } from '../../../libs/providers/aspects.js';
import { remedyFor } from '../shell/remedies.js';
import type { Shell } from '../shell/shell.js';

const POLL_MS = 100;

/** Waits on the fleet's copy of a trial's Machine, within one deadline. Throws once the caller has gone. */
export class Watch {
  /** A wait has ended without what it waited for. */
  gaveUp = false;
  readonly #shell: Shell;
  readonly #ref: ObjectRef;
  readonly #signal: AbortSignal;
  readonly #since: number;
  readonly #timeoutMs: number;

  constructor(shell: Shell, ref: ObjectRef, timeoutMs: number, signal: AbortSignal) {
    this.#shell = shell;
    this.#ref = ref;
    this.#signal = signal;
    this.#since = shell.clock.now();
    this.#timeoutMs = timeoutMs;
  }

  machine(): Machine | undefined {
    return this.#shell.fleet.machine(this.#ref);
  }

  /** False once the time is up. */
  async pause(ms = POLL_MS): Promise<boolean> {
    await this.#shell.clock.sleep(ms);
    this.#signal.throwIfAborted();
    return this.#elapsed() < this.#timeoutMs;
  }

  async until(reached: (machine: Machine) => boolean, found: string, remedy = ''): Promise<Verdict> {
    for (let inTime = true; ; inTime = await this.pause()) {
      const machine = this.machine();
      if (machine && !machine.deletion && reached(machine))
        return { ...passed(found), durationMs: this.#elapsed() };
      const failure = this.#failureOf(machine, inTime, remedy);
      if (!failure) continue;
      this.gaveUp = true;
      return failure;
    }
  }

  async untilRemoved(): Promise<Verdict> {
    let inTime = true;
    for (let machine = this.machine(); machine; machine = this.machine()) {
      const error = machine.failures[Step.TERMINATE]?.error;
      if (!inTime || error?.errorClass === ErrorClass.AUTH) {
        const remedy = `Drover keeps trying. "drover explain machine ${this.#ref.name}" says what it waits for.`;
        return { ...failedCheck('the Machine is still there', remedy), error };
      }
      inTime = await this.pause();
    }
    return { ...passed('the Machine has gone, with all that was made for it'), durationMs: this.#elapsed() };
  }

  #failureOf(machine: Machine | undefined, inTime: boolean, remedy: string): Verdict | undefined {
    const error = machine && errorOf(machine, this.#shell.fleet);
    const cause = error && { error, remedy: remedyFor(error, accountOf(machine)) };
    if (machine?.failed) return { ...failedCheck(error ? '' : machine.failed.message), ...cause };
    if (error && isSettled(error)) return { ...failedWith(error), ...cause };
    // The Machine's own deadline comes a moment before this one.
    if (!inTime || this.#elapsed() > this.#timeoutMs - POLL_MS * 5)
      return { ...failedCheck(`not within ${this.#timeoutMs / 1000} s`, remedy), ...cause };
    return !machine || machine.deletion ? failedCheck('the Machine was deleted meanwhile') : undefined;
  }

  #elapsed(): number {
    return Math.round(this.#shell.clock.now() - this.#since);
  }
}

function errorOf(machine: Machine, fleet: Fleet): CloudError | undefined {
  const { failed, failures, claim, vm } = machine;
  if (failed) return failed.error;
  if (vm) return (failures[Step.CONFIGURE] ?? failures[Step.LOOK])?.error;
  return (fleet.launch(claim)?.lastFailure ?? failures[Step.LAUNCH])?.error;
}

/** Waiting would not change it soon. */
const isSettled = ({ errorClass }: CloudError) =>
  errorClass === ErrorClass.AUTH || errorClass === ErrorClass.QUOTA || errorClass === ErrorClass.CAPACITY;
