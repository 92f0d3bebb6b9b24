import type { CloudError } from '../../../libs/gen/drover/v1/cloud.js';
import type { Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Failures } from '../../../libs/model/common/failures.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { AdmissionContext } from '../../../libs/resources/manifest.js';
import type { ClusterView } from './cluster-view.js';

/** All in milliseconds. */
export interface Policy {
  pendingRequeue: number;
  resync: number;
  missingTimeout: number;
  retryMin: number;
  retryMax: number;
  volumeDetachTimeout: number;
  /** Without it, no prices are read. */
  priceRefresh?: number;
  /** A count, and no time: so many Machines fill a launch, where a simulation has too few for a cloud's. */
  fullLaunch?: number;
}

/** All that a decider may look at. It reads the fleet and never changes it. */
export interface World {
  fleet: Fleet;
  cluster: ClusterView;
  policy: Policy;
  now: number;
  /** Later than `now` while the host's clock has jumped ahead, which is right if the host was suspended. */
  latestNow?: number;
  /** When this process began. */
  startedAt?: number;
  /** Only for a user's write. */
  hasSecret?: AdmissionContext['hasSecret'];
}

/**
 * When the cloud's lag no longer explains what has been missing since then. Time before this process began
 * is not counted, since it cannot tell having been down from a clock that has jumped ahead.
 */
export function goneAt(
  since: number,
  { startedAt = 0, policy }: Pick<World, 'startedAt' | 'policy'>,
): number {
  return Math.max(since, startedAt) + policy.missingTimeout;
}

export function backoff(earlierFailures: number, error: CloudError, policy: Policy): number {
  return Math.max(error.retryAfterMs, Math.min(policy.retryMin * 2 ** earlierFailures, policy.retryMax));
}

export function stepFailed(
  { failures }: { failures: Failures },
  step: Step,
  error: CloudError,
  { policy, now }: Pick<World, 'policy' | 'now'>,
): DomainEvent {
  return event('stepFailed', {
    step,
    error,
    retryAt: now + backoff(failures[step]?.count ?? 0, error, policy),
  });
}

export function stepRecovered({ failures }: { failures: Failures }, step: Step): DomainEvent[] {
  return failures[step] ? [event('stepRecovered', { step })] : [];
}
