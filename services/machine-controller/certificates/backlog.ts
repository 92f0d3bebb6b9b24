// A flood of requests means that something is wrong, so it stops all approval.
import type { CertificateBacklogChanged as Backlog } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { World } from '../shell/decision.js';

const RECENT_MS = 3_600_000;
const HEADROOM = 100;

export function backlogOf(pending: { createdAt: number }[], { fleet, cluster, now }: World): Backlog {
  return {
    pending: pending.filter(({ createdAt }) => now - createdAt < RECENT_MS).length,
    limit: Math.max(fleet.count('Machine'), cluster.nodes().length) + HEADROOM,
  };
}

export function isOverLimit({ pending, limit }: Backlog): boolean {
  return pending > limit;
}

/** No backlog stands for approval being off. */
export function backlogEvents(backlog: Backlog | undefined, { fleet }: World): DomainEvent[] {
  const recorded = fleet.cluster().certificates;
  if (recorded?.pending === backlog?.pending && recorded?.limit === backlog?.limit) return [];
  return [event('certificateBacklogChanged', backlog ?? { pending: 0, limit: 0 })];
}
