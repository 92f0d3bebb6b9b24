import { type RemovalAborted, RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { type Grant, removalEvent } from '../../../libs/model/removal/state.js';
import type { World } from '../shell/decision.js';

const REST_MS = { first: 10 * 60_000, longest: 24 * 3_600_000 };

/** After one that `failed`, no abortable removal is proposed for a while, which doubles each time. */
export function abortRemoval(
  machine: Machine,
  { serial, reason, successor, setUid }: Grant,
  cause: string,
  failed: boolean,
  { fleet, now }: World,
  blame: Pick<RemovalAborted, 'successorFailed'> = {},
): DomainEvent[] {
  // A bad image rests the whole set, whichever Machine's turn it was.
  const affected =
    reason === RemovalReason.DRIFT && blame.successorFailed ? fleet.ownedBy(setUid) : [machine];
  const failures = affected.reduce((sum, { abort }) => sum + (abort?.failures ?? 0), 0);
  const rest = Math.min(REST_MS.first * 2 ** failures, REST_MS.longest);
  return [
    removalEvent('removalAborted', {
      serial,
      reason,
      cause,
      retryAt: failed ? now + rest : 0,
      successor,
      ...blame,
    }),
  ];
}
