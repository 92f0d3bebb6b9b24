import { type Limit, TokenBuckets } from '../../core/token-buckets.js';
import type { World } from '../../core/world.js';
import { AzureError } from './errors.js';

type Access = 'reads' | 'writes' | 'deletes';
export type ComputePolicy = keyof typeof COMPUTE;

export interface Demand {
  subscription: string;
  principal: string;
  region: string;
  access: Access;
  network: boolean;
  policy?: ComputePolicy;
  vm?: string;
}

const perMinute = (capacity: number, refill: number): Limit => ({ capacity, perSecond: refill / 60 });

const ARM: Record<Access, Limit> = {
  reads: { capacity: 250, perSecond: 25 },
  writes: { capacity: 200, perSecond: 10 },
  deletes: { capacity: 200, perSecond: 10 },
};
const ALL_PRINCIPALS = 15;
/** For the subscription, then for each VM. */
const COMPUTE = {
  PutVM: [perMinute(1500, 500), perMinute(12, 4)],
  UpdateVM: [perMinute(1500, 500), perMinute(12, 4)],
  DeleteVM: [perMinute(1500, 500), perMinute(12, 4)],
  LowCostGet: [perMinute(24_000, 8000), perMinute(36, 12)],
  HighCostGet: [perMinute(900, 300), undefined],
  GetOperation: [perMinute(15_000, 5000), perMinute(45, 15)],
} as const;
const NETWORK_WINDOW_MS = 300_000;

interface Gate {
  key: string;
  layer: 'arm' | 'compute' | 'network';
  /** The header that reports what is left, and the text before the number. */
  header?: [string, string];
  /** Until it admits a request. */
  waitMs(): number;
  /** Gives what is left. */
  take(): number;
}

export class RateLimits {
  readonly #world: World;
  readonly #buckets: TokenBuckets;
  readonly #windows = new Map<string, { endsAt: number; used: number }>();
  readonly #penalties = new Map<string, { until: number; seconds: number }>();

  constructor(world: World) {
    this.#world = world;
    this.#buckets = new TokenBuckets(world.clock);
  }

  /** Passes every layer or none. Gives the headers that say what is left. */
  admit(demand: Demand): Record<string, string> {
    const { clock, config } = this.#world;
    if (!config.rateLimits) return {};
    const gates = this.#gatesOf(demand);
    for (const { key, layer, waitMs } of gates) {
      const penalty = this.#penalties.get(key);
      // A request that comes before Retry-After is up starts the wait afresh.
      const seconds = penalty && clock.now() < penalty.until ? penalty.seconds : Math.ceil(waitMs() / 1000);
      if (seconds <= 0) continue;
      this.#penalize(key, seconds);
      throw throttled(layer, demand, seconds);
    }
    const headers: Record<string, string> = {};
    for (const { header, take } of gates) {
      const left = take();
      if (!header) continue;
      const [name, label] = header;
      headers[name] = [headers[name], `${label}${left}`].filter(Boolean).join(',');
    }
    return headers;
  }

  /** Makes an injected 429 bind the caller as a real one would. */
  throttle(demand: Demand, seconds: number): void {
    const [own] = this.#gatesOf(demand);
    if (own && this.#world.config.rateLimits) this.#penalize(own.key, seconds);
  }

  #penalize(key: string, seconds: number): void {
    this.#penalties.set(key, { until: this.#world.clock.now() + seconds * 1000, seconds });
  }

  #gatesOf({ subscription, principal, region, access, network, policy, vm }: Demand): Gate[] {
    const key = (...parts: string[]) => [subscription, ...parts].join(' ').toLowerCase();
    const remaining = 'x-ms-ratelimit-remaining';
    const { capacity, perSecond } = ARM[access];
    const global = { capacity: capacity * ALL_PRINCIPALS, perSecond: perSecond * ALL_PRINCIPALS };
    const gates = [
      this.#bucket(key('arm', access, principal), 'arm', ARM[access], [
        `${remaining}-subscription-${access}`,
        '',
      ]),
      this.#bucket(key('global', access), 'arm', global, [`${remaining}-subscription-global-${access}`, '']),
    ];
    if (network) {
      const reads = access === 'reads';
      gates.push(this.#window(key('network', reads ? 'reads' : 'writes'), reads ? 10_000 : 1000));
    }
    if (policy) {
      const [shared, own] = COMPUTE[policy];
      const header = (of: string): Gate['header'] => [
        `${remaining}-resource`,
        `Microsoft.Compute/${policy}${of};`,
      ];
      gates.push(this.#bucket(key(policy, region), 'compute', shared, header('Subscription')));
      if (own && vm) gates.push(this.#bucket(key(policy, vm), 'compute', own, header('Resource')));
    }
    return gates;
  }

  #bucket(key: string, layer: Gate['layer'], limit: Limit, header: Gate['header']): Gate {
    const left = () => this.#buckets.available(key, limit);
    const take = () => (this.#buckets.take(key, limit, 1) ? Math.floor(left()) : 0);
    return { key, layer, header, take, waitMs: () => ((1 - left()) / limit.perSecond) * 1000 };
  }

  #window(key: string, allowance: number): Gate {
    const now = this.#world.clock.now();
    const open = this.#windows.get(key);
    const window = open && now < open.endsAt ? open : { endsAt: now + NETWORK_WINDOW_MS, used: 0 };
    const take = () => {
      this.#windows.set(key, window);
      return allowance - ++window.used;
    };
    return { key, layer: 'network', take, waitMs: () => (window.used < allowance ? 0 : window.endsAt - now) };
  }
}

function throttled(layer: Gate['layer'], { subscription, access }: Demand, retryAfterSeconds: number) {
  const message = `Too many ${access} for subscription '${subscription}'. Please try again after '${retryAfterSeconds}' seconds.`;
  const code = {
    arm: 'SubscriptionRequestsThrottled',
    compute: 'OperationNotAllowed',
    network: 'TooManyRequests',
  };
  const details = layer === 'compute' ? [{ code: 'TooManyRequests', message }] : undefined;
  return new AzureError(code[layer], message, { status: 429, retryAfterSeconds, details });
}
