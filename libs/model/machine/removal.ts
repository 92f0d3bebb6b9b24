// What a Machine's own subject holds of its removal.

import type { RemovalAborted, RemovalEvent, RemovalReason } from '../../gen/drover/v1/removal_log.js';

export interface Abort extends RemovalAborted {
  at: number;
  /** How many removals of the Machine have failed, this one included. */
  failures: number;
}

export interface RemovalState {
  /** Why it is being deleted. */
  removalReason?: RemovalReason;
  /** The last removal that was given up. */
  abort?: Abort;
}

export function evolveRemoval({ abort }: RemovalState, { kind }: RemovalEvent, time: number): RemovalState {
  if (kind?.$case !== 'removalAborted') return {};
  const failures = (abort?.failures ?? 0) + Number(kind.value.retryAt > 0);
  return { abort: { ...kind.value, at: time, failures } };
}
