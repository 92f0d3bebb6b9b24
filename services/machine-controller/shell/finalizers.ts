import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Resource } from '../../../libs/model/common/resource.js';

/** A deleting object stays for as long as it has a finalizer. */
export function removeIfFinalized(
  { deletion, finalizers }: Resource<unknown>,
  instanceReleased = false,
): DomainEvent[] {
  const finalized = deletion && finalizers.length === 0;
  return finalized ? [event('objectRemoved', { instanceReleased })] : [];
}
