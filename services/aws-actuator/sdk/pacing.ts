import { callContext } from '../../../libs/cloud-call/call-context.js';
import { CloudFailure } from '../../../libs/cloud-call/failure.js';
import { type BucketSize, type Permit, RateLimiter } from '../../../libs/cloud-call/rate-limiter.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { MonotonicClock } from '../../../libs/util/clock.js';
import type { AwsService } from './error-classes.js';

/** Allows for AWS's clock running a little slower than ours. */
const REFILL_MARGIN = 0.98;

const MAX_PAID_TOKENS = 1000;

const size = (capacity: number, perSecond: number): BucketSize => ({ capacity, perSecond });

const EC2_REQUESTS = new Map([
  ['RunInstances', size(5, 2)],
  ['TerminateInstances', size(100, 5)],
  ['CreateTags', size(100, 10)],
  ['CreateNatGateway', size(10, 1)],
  ['DeleteNatGateway', size(10, 1)],
]);

/** The second bucket of an action, which holds a token for each instance. */
const EC2_INSTANCES = new Map([
  ['RunInstances', size(1000, 2)],
  ['TerminateInstances', size(1000, 20)],
]);

/** Each EC2 action has a bucket to itself. A load balancer API has one for reads and one for writes. */
function requestBucket(service: AwsService, action: string): [name: string, size: BucketSize] {
  const reads = action.startsWith('Describe');
  if (service === 'sts') return ['A request to STS', size(100, 20)];
  if (['iam', 'kms', 'pricing', 'servicequotas'].includes(service))
    return [`A request to ${service}`, size(5, 5)];
  if (service === 'route53') return ['A request to Route 53', size(5, 5)];
  if (service === 'ec2') return [action, EC2_REQUESTS.get(action) ?? (reads ? size(100, 20) : size(50, 5))];
  const api = service === 'elb' ? 'classic' : 'network';
  return reads
    ? [`A ${api} load balancer read`, size(40, 10)]
    : [`A ${api} load balancer change`, size(20, 4)];
}

interface PacedCall<Reply> {
  service: AwsService;
  action: string;
  input: { DryRun?: boolean; MaxCount?: number; ClientToken?: string; InstanceIds?: string[] };
  send(): Promise<Reply>;
}

/** The rate limiters of one account in one region. */
export class Pacer {
  readonly #scale: number;
  readonly #clock: MonotonicClock;
  readonly #limiters = new Map<string, RateLimiter>();
  /** Launches that were charged for an unclear attempt. Their replays cannot start instances twice. */
  readonly #paidTokens = new Set<string | undefined>();

  constructor(scale: number, clock: MonotonicClock) {
    this.#scale = scale;
    this.#clock = clock;
  }

  async pace<Reply extends { output: object }>(call: PacedCall<Reply>): Promise<Reply> {
    const instances = await this.#holdInstances(call);
    let request: Permit | undefined;
    try {
      request = await this.#acquire(...requestBucket(call.service, call.action), 1);
      const reply = await call.send();
      request.settle('success');
      instances?.settle('success', (reply.output as { Instances?: unknown[] }).Instances?.length);
      return reply;
    } catch (thrown) {
      const failure = thrown instanceof CloudFailure ? thrown : undefined;
      // AWS does not say which bucket ran dry. Emptying the instance bucket on a guess would hold
      // launches back for minutes, so only the request bucket slows down.
      request?.settle(failure?.error.errorClass === ErrorClass.THROTTLED ? 'throttled' : 'other');
      const unused = failure?.mayHaveActed === false;
      instances?.settle('other', unused ? 0 : undefined);
      if (instances && !unused && call.input.ClientToken) this.#markPaid(call.input.ClientToken);
      throw thrown;
    }
  }

  async #holdInstances({ action, input }: PacedCall<unknown>): Promise<Permit | undefined> {
    if (input.DryRun || this.#paidTokens.has(input.ClientToken)) return undefined;
    const bucket = EC2_INSTANCES.get(action);
    const count = input.MaxCount ?? input.InstanceIds?.length ?? 0;
    return bucket && this.#acquire(`${action} for this many instances`, bucket, count);
  }

  #markPaid(token: string): void {
    const [oldest] = this.#paidTokens.add(token);
    if (this.#paidTokens.size > MAX_PAID_TOKENS) this.#paidTokens.delete(oldest);
  }

  #acquire(name: string, { capacity, perSecond }: BucketSize, cost: number): Promise<Permit> {
    let limiter = this.#limiters.get(name);
    if (!limiter) {
      const scaled = size(Math.max(1, capacity * this.#scale), perSecond * this.#scale * REFILL_MARGIN);
      limiter = new RateLimiter(name, scaled, this.#clock);
      this.#limiters.set(name, limiter);
    }
    const { signal, patienceMs } = callContext();
    return limiter.acquire(cost, { signal, patienceMs: patienceMs() });
  }
}
