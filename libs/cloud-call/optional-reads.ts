import { type CloudError, ErrorCause, Purpose } from '../gen/drover/v1/cloud.js';
import type { Logger } from '../service/logger.js';
import type { MonotonicClock } from '../util/clock.js';
import { callContext, inStep } from './call-context.js';
import { asFailure, type CloudFailure } from './failure.js';

/** A right that is granted later is noticed within this time. */
const ASK_AGAIN_MS = 15 * 60_000;

/** The credentials lack a right that they need not have. That is no fault, and is logged only once. */
export function isWithheldRight(purpose: Purpose, error: CloudError): boolean {
  const isOptional = purpose === Purpose.WATCH || purpose === Purpose.OFFERINGS;
  return isOptional && error.diagnosis?.cause === ErrorCause.NOT_PERMITTED;
}

/** One account's reads that Machines can do without. */
export class OptionalReads {
  readonly #clock: MonotonicClock;
  readonly #log: Logger;
  readonly #denials = new Map<string, { failure: CloudFailure; askAgainAt: number }>();

  constructor(clock: MonotonicClock, log: Logger) {
    this.#clock = clock;
    this.#log = log;
  }

  /** `what` completes "may not read ...". After a denial, throws that again for a while, with no call. */
  async read<T>(what: string, work: () => Promise<T>): Promise<T> {
    const denial = this.#denials.get(what);
    if (denial && this.#clock.now() < denial.askAgainAt) throw denial.failure;
    try {
      const found = await inStep({ purpose: Purpose.WATCH }, work);
      this.#denials.delete(what);
      return found;
    } catch (thrown) {
      const failure = asFailure(thrown);
      if (!isWithheldRight(Purpose.WATCH, failure.error)) throw failure;
      if (!this.#denials.has(what)) {
        const { action, code } = failure.error;
        const { region } = callContext().account;
        this.#log.warn(
          { region, action, code },
          `the credentials may not read ${what}; going on without them`,
        );
      }
      this.#denials.set(what, { failure, askAgainAt: this.#clock.now() + ASK_AGAIN_MS });
      throw failure;
    }
  }

  /** For new credentials. */
  clear(): void {
    this.#denials.clear();
  }
}
