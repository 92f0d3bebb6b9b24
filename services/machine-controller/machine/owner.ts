import { event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import {
  deletedSetOf,
  hasOrphaned,
  liveSetOf,
  withoutController,
} from '../../../libs/model/queries/ownership.js';
import type { Proposal } from '../../../libs/runtime/store.js';
import { requestWithOwner } from '../removal/request.js';
import { handBack } from './hand-back.js';

/**
 * Carries a set's deletion on to its Machine, and a hand-back through with its set. It takes recorded
 * proof: an owner that this log has never heard of, as in another cluster's export, deletes nothing.
 */
export function followOwner(machine: Machine, fleet: Fleet): Proposal | undefined {
  if (machine.deletion) return handBack(machine, liveSetOf(machine, fleet));
  const set = deletedSetOf(machine, fleet);
  if (!set) return undefined;
  const events = hasOrphaned(fleet.tombstone(set.uid))
    ? [event('ownersChanged', { owners: withoutController(machine) })]
    : requestWithOwner(machine, fleet);
  // A Machine that is held goes on as any other meanwhile.
  return events.length > 0 ? { events, origin: { reason: 'owner-deleted', object: set } } : undefined;
}
