import type { Disk } from '@azure/arm-compute';
import { asFailure } from '../../../libs/cloud-call/failure.js';
import { type CloudError, ErrorCause } from '../../../libs/gen/drover/v1/cloud.js';
import type { MonotonicClock } from '../../../libs/util/clock.js';

const LONGEST_AGE_MS = 600_000;
/** For this long after a VM has gone, a list may still show its disks as they were. */
const LAG_MS = 60_000;

interface Listed {
  disks: Disk[];
  /** Why they are those of an earlier list, or none. */
  error?: CloudError;
}

/**
 * A subscription's disks that no VM has. Listing them costs as much as listing the VMs, and they seldom
 * change but when a VM goes, so an idle fleet's resyncs share one list.
 */
export class LooseDisks {
  readonly #clock: MonotonicClock;
  #last: (Listed & { at: number }) | undefined;
  #vmKeys: string[] = [];
  #settledAt = Number.NEGATIVE_INFINITY;

  constructor(clock: MonotonicClock) {
    this.#clock = clock;
  }

  /** Never fails, since that would cost the Machines their list. */
  async read(vms: ReadonlyMap<string, unknown>, anew: boolean, list: () => Promise<Disk[]>): Promise<Listed> {
    const now = this.#clock.now();
    if (this.#vmKeys.some((key) => !vms.has(key))) this.#settledAt = now + LAG_MS;
    this.#vmKeys = [...vms.keys()];
    const last = this.#last;
    if (!anew && last && last.at >= this.#settledAt && now - last.at < LONGEST_AGE_MS) return last;

    try {
      const disks = (await list()).filter(({ managedBy }) => !managedBy);
      this.#last = { disks, at: now };
      return this.#last;
    } catch (thrown) {
      const { error } = asFailure(thrown);
      const stale = { disks: this.#last?.disks ?? [], error };
      // A role that may not read disks would be denied at every resync.
      if (error.diagnosis?.cause === ErrorCause.NOT_PERMITTED) this.#last = { ...stale, at: now };
      return stale;
    }
  }
}
