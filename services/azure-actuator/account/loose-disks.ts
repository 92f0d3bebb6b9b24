import type { Disk } from '@azure/arm-compute';
import { asFailure } from '../../../libs/cloud-call/failure.js';
import { ErrorCause } from '../../../libs/gen/drover/v1/cloud.js';
import type { MonotonicClock } from '../../../libs/util/clock.js';

const LONGEST_AGE_MS = 600_000;
/** For this long after a VM has gone, a list may still show its disks as they were. */
const LAG_MS = 60_000;

/**
 * A subscription's disks that no VM has. Listing them costs as much as listing the VMs, and they seldom
 * change but when a VM goes, so an idle fleet's resyncs share one list.
 */
export class LooseDisks {
  readonly #clock: MonotonicClock;
  #last: { disks: Disk[]; at: number } | undefined;
  #vmKeys: string[] = [];
  #settledAt = Number.NEGATIVE_INFINITY;

  constructor(clock: MonotonicClock) {
    this.#clock = clock;
  }

  async read(vms: ReadonlyMap<string, unknown>, anew: boolean, list: () => Promise<Disk[]>): Promise<Disk[]> {
    const now = this.#clock.now();
    if (this.#vmKeys.some((key) => !vms.has(key))) this.#settledAt = now + LAG_MS;
    this.#vmKeys = [...vms.keys()];
    const last = this.#last;
    if (!anew && last && last.at >= this.#settledAt && now - last.at < LONGEST_AGE_MS) return last.disks;

    const all = await list().catch((thrown: unknown) => {
      // A role that may not read disks must not hide the VMs.
      if (asFailure(thrown).error.diagnosis?.cause === ErrorCause.NOT_PERMITTED) return [];
      throw thrown;
    });
    this.#last = { disks: all.filter(({ managedBy }) => !managedBy), at: now };
    return this.#last.disks;
  }
}
