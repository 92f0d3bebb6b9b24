import { callContext } from '../../../libs/cloud-call/call-context.js';
import { type Permit, RateLimiter } from '../../../libs/cloud-call/rate-limiter.js';
import { type CloudError, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { MonotonicClock } from '../../../libs/util/clock.js';
import type { Action } from './actions.js';

/** Allows for Azure's clock running a little slower than ours. */
const REFILL_MARGIN = 0.99;

type Bucket = [name: string, capacity: number, perSecond: number];

const LOGIN: Bucket = ['A login', 100, 20];
/** Another service than Resource Manager, whose throttling must pause nothing else. */
const PRICES: Bucket = ['A read of prices', 10, 5];
const OTHER_SERVICES: Partial<Record<Action['api'], Bucket>> = { login: LOGIN, prices: PRICES };
const READS: Bucket = ['A read', 250, 25];

/** Resource Manager's classes, which every request passes. */
const CLASSES: Record<Action['verb'], Bucket> = {
  get: READS,
  list: READS,
  write: ['A write', 200, 10],
  delete: ['A delete', 200, 10],
};

const VM_CALLS: Record<Action['verb'], Bucket> = {
  get: ['A read of a VM', 24_000, 8000 / 60],
  list: ['A list of VMs', 900, 300 / 60],
  write: ['The creation of a VM', 1500, 500 / 60],
  delete: ['The deletion of a VM', 1500, 500 / 60],
};
const NETWORK_READS: Bucket = ['A network read', 10_000, 10_000 / 300];
const NETWORK_CHANGES: Bucket = ['A network change', 1000, 1000 / 300];

function providerBucket({ api, name, verb }: Action): Bucket | undefined {
  if (api === 'network') return verb === 'get' || verb === 'list' ? NETWORK_READS : NETWORK_CHANGES;
  return name.startsWith('VirtualMachines.') ? VM_CALLS[verb] : undefined;
}

/** The rate limiters of one subscription. */
export class Pacer {
  readonly #scale: number;
  readonly #clock: MonotonicClock;
  readonly #limiters = new Map<string, RateLimiter>();

  constructor(scale: number, clock: MonotonicClock) {
    this.#scale = scale;
    this.#clock = clock;
  }

  /** Waits for the call's turn. Gives a function to call once with how it ended. */
  async admit(action: Action): Promise<(error?: CloudError) => void> {
    const ofClass = this.#limiter(OTHER_SERVICES[action.api] ?? CLASSES[action.verb]);
    const bucket = providerBucket(action);
    // The class comes last, so that no call is already past it when a pause begins.
    const provider = bucket && (await acquire(this.#limiter(bucket)));
    const permit = await acquire(ofClass).catch((thrown: unknown) => {
      provider?.settle('other', 0);
      throw thrown;
    });
    return (error) => {
      const throttled = error?.errorClass === ErrorClass.THROTTLED;
      if (throttled && error.retryAfterMs > 0) ofClass.pause({ ...error, action: action.name });
      // Azure does not always say which bucket ran dry, and a provider's takes minutes to fill.
      provider?.settle('other');
      if (throttled) permit.settle('throttled');
      else permit.settle(error ? 'other' : 'success');
    };
  }

  #limiter([name, capacity, perSecond]: Bucket): RateLimiter {
    const size = {
      capacity: Math.max(1, capacity * this.#scale),
      perSecond: perSecond * this.#scale * REFILL_MARGIN,
    };
    const limiter = this.#limiters.get(name) ?? new RateLimiter(name, size, this.#clock);
    this.#limiters.set(name, limiter);
    return limiter;
  }
}

function acquire(limiter: RateLimiter): Promise<Permit> {
  const { signal, patienceMs } = callContext();
  return limiter.acquire(1, { signal, patienceMs: patienceMs() });
}
