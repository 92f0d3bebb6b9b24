import type { CloudError } from '../../../libs/gen/drover/v1/cloud.js';
import type { Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/events.js';
import type { Failures } from '../../../libs/model/failures.js';
import type { Fleet } from '../../../libs/model/fleet.js';
import type { ClusterView } from '../cluster/view.js';

/** All in milliseconds. */
export interface Policy {
  pendingRequeue: number;
  resync: number;
  missingTimeout: number;
  retryMin: number;
  retryMax: number;
  volumeDetachTimeout: number;
}

/** All that a decider may look at. It reads the fleet and never changes it. */
export interface World {
  fleet: Fleet;
  cluster: ClusterView;
  policy: Policy;
  now: number;
  /** Later than `now` while the host's clock has jumped ahead, which is right if the host was suspended. */
  latestNow?: number;
}

export interface Decision<Effect = never> {
  events?: DomainEvent[];
  /** Run once the events are committed. */
  effects?: Effect[];
  wakeAt?: number;
}

/** The one place where a delay is honoured (P2): before it is due, there is only a wake-up. */
export function whenDue<Effect>(dueAt: number, now: number, decision: Decision<Effect>): Decision<Effect> {
  return dueAt > now ? { wakeAt: dueAt } : decision;
}

/** Decisions on separate concerns of one object. Events go first: the rest is decided again after them. */
export function together<Effect>(...decisions: Decision<Effect>[]): Decision<Effect> {
  const committing = decisions.find(({ events }) => events?.length);
  if (committing) return committing;
  const effects = decisions.flatMap((decision) => decision.effects ?? []);
  const times = decisions.flatMap(({ wakeAt }) => wakeAt ?? []);
  return { ...(effects.length > 0 && { effects }), ...(times.length > 0 && { wakeAt: Math.min(...times) }) };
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
