import type { RunInstancesRequest } from '@aws-sdk/client-ec2';
import { type CloudError, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { MonotonicClock } from '../../../libs/util/clock.js';

const REMEMBERED_MS = 3_600_000;
const TOO_MANY_AT_ONCE = 'ResourceCountExceeded';
const NO_ROOM = new Set(['InsufficientFreeAddressesInSubnet', 'ReservationCapacityExceeded']);

interface Limit {
  count: number;
  /** Room comes and goes, but EC2's limit for one call stays. */
  mayGrow: boolean;
  until: number;
}

/**
 * How many instances the next launch of a request should ask for. EC2 may refuse a count that does not
 * fit as a whole, so a refusal halves it. Only Resolve reads this: a sealed launch never changes (P3).
 */
export class BatchSizes {
  readonly #clock: MonotonicClock;
  readonly #limits = new Map<string, Limit>();

  constructor(clock: MonotonicClock) {
    this.#clock = clock;
  }

  limitOf(input: Partial<RunInstancesRequest>): number | undefined {
    return this.#current(input)?.count;
  }

  refused(input: Partial<RunInstancesRequest>, asked: number, { code, errorClass }: CloudError): void {
    if (code !== TOO_MANY_AT_ONCE && errorClass !== ErrorClass.QUOTA && !NO_ROOM.has(code)) return;
    const count = Math.min(Math.ceil(asked / 2), this.limitOf(input) ?? asked);
    const until = this.#clock.now() + REMEMBERED_MS;
    this.#limits.set(JSON.stringify(input), { count, mayGrow: code !== TOO_MANY_AT_ONCE, until });
  }

  launched(input: Partial<RunInstancesRequest>, count: number): void {
    const limit = this.#current(input);
    if (limit?.mayGrow) limit.count = Math.max(limit.count, 2 * count);
  }

  #current(input: Partial<RunInstancesRequest>): Limit | undefined {
    for (const [key, { until }] of this.#limits) if (until <= this.#clock.now()) this.#limits.delete(key);
    return this.#limits.get(JSON.stringify(input));
  }
}
