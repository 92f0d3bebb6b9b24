import { type Limit, TokenBuckets } from '../../core/token-buckets.js';
import type { World } from '../../core/world.js';
import { AwsError } from './errors.js';

export type AwsService =
  'ec2' | 'elb' | 'elbv2' | 'iam' | 'kms' | 'pricing' | 'route53' | 'servicequotas' | 'sts';

const limit = (capacity: number, perSecond: number): Limit => ({ capacity, perSecond });

const EC2_WRITES = new Map([
  ['RunInstances', limit(5, 2)],
  ['TerminateInstances', limit(100, 5)],
  ['CreateTags', limit(100, 10)],
  ['CreateNatGateway', limit(10, 1)],
  ['DeleteNatGateway', limit(10, 1)],
]);
const INSTANCES = { RunInstances: limit(1000, 2), TerminateInstances: limit(1000, 20) };
const COSTLY_WHEN_UNBOUNDED = new Set(['DescribeInstances', 'DescribeSecurityGroups']);
const THROTTLED = 'Request limit exceeded.';

export class RateLimits {
  readonly #world: World;
  readonly #buckets: TokenBuckets;

  constructor(world: World) {
    this.#world = world;
    this.#buckets = new TokenBuckets(world.clock);
  }

  /** `bounded` says that the request has ids, filters or paging. */
  admitRequest(service: AwsService, region: string, action: string, bounded: boolean): void {
    const { rateLimits, elbThrottleCode } = this.#world.config;
    if (!rateLimits || ['iam', 'kms', 'pricing', 'servicequotas', 'sts'].includes(service)) return;
    if (service === 'route53') {
      if (this.#buckets.take(service, limit(5, 5), 1)) return;
      throw new AwsError('Throttling', 'Rate exceeded');
    }
    const take = (bucket: string, size: Limit) =>
      this.#buckets.take(`${region}/${service}/${bucket}`, size, 1);
    const reads = action.startsWith('Describe');

    if (service !== 'ec2') {
      if (reads ? take('reads', limit(40, 10)) : take('changes', limit(20, 4))) return;
      throw new AwsError(elbThrottleCode, 'Rate exceeded');
    }
    const admitted =
      !bounded && COSTLY_WHEN_UNBOUNDED.has(action)
        ? take(`${action}/unbounded`, limit(50, 10))
        : take(action, reads ? limit(100, 20) : (EC2_WRITES.get(action) ?? limit(50, 5)));
    if (!admitted) throw new AwsError('RequestLimitExceeded', THROTTLED);
  }

  /** Gives how many instances the call may act on, which is never below `least`. */
  admitInstances(region: string, action: keyof typeof INSTANCES, wanted: number, least = wanted): number {
    const { rateLimits, instanceBucketCode } = this.#world.config;
    if (!rateLimits) return wanted;
    const key = `${region}/instances/${action}`;
    const granted = Math.min(wanted, Math.floor(this.#buckets.available(key, INSTANCES[action])));
    if (granted < least) throw new AwsError(instanceBucketCode, THROTTLED);
    this.#buckets.take(key, INSTANCES[action], granted);
    return granted;
  }
}
