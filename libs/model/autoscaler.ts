import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import type { DomainEvent, Occasion } from './events.js';

export const AUTOSCALER = 'Autoscaler';

export interface Autoscaler {
  ref: ObjectRef;
}

export function evolveAutoscaler(
  state: Autoscaler | undefined,
  _event: DomainEvent,
  { object }: Occasion,
): Autoscaler {
  return state ?? { ref: object };
}
