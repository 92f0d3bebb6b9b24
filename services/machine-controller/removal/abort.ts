import type { RemovalAborted } from '../../../libs/gen/drover/v1/removal_log.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { type Grant, removalEvent } from '../../../libs/model/removal/state.js';
import type { World } from '../shell/decision.js';

const REST_MS = { first: 10 * 60_000, longest: 24 * 3_600_000 };

/** After one that `failed`, no abortable removal is proposed for a while, which doubles each time. */
export function abortRemoval(
  { abort }: Machine,
  { serial, reason, successor }: Grant,
  cause: string,
  failed: boolean,
  { now }: World,
  blame: Pick<RemovalAborted, 'successorFailed'> = {},
): DomainEvent[] {
  const rest = Math.min(REST_MS.first * 2 ** (abort?.failures ?? 0), REST_MS.longest);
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
