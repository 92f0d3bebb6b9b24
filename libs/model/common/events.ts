import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { Event } from '../../gen/drover/v1/log.js';

export type DomainEvent = NonNullable<Event['kind']>;
export type EventType = DomainEvent['$case'];
export type EventBody<Type extends EventType> = Extract<DomainEvent, { $case: Type }>['value'];

/** Only the controller's `removal/request.ts` starts a deletion. */
export function event<Type extends Exclude<EventType, 'deletionRequested'>>(
  type: Type,
  value: EventBody<Type>,
): DomainEvent {
  return { $case: type, value } as DomainEvent;
}

/** What an event shares with the others in its commit. */
export interface Occasion {
  object: ObjectRef;
  time: number;
}

/** The events of a family that has a proto file of its own, such as a Network's. */
export type FamilyEvent<Family extends { kind?: unknown }> = NonNullable<Family['kind']>;
