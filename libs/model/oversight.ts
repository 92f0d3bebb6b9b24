import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import type { DomainEvent, Occasion } from './events.js';
import type { Fleet } from './fleet.js';

/** The kind of the subjects for observe-only mode, restores and strays. */
export const OVERSIGHT = 'Oversight';

export interface Oversight {
  ref: ObjectRef;
}

export function evolveOversight(
  state: Oversight | undefined,
  _event: DomainEvent,
  { object }: Occasion,
): Oversight {
  return state ?? { ref: object };
}

/** While this holds, nothing may write to a cloud or to the cluster. */
export function isObserveOnly(_fleet: Fleet): boolean {
  return false;
}
