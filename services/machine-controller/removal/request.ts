import { Cascade } from '../../../libs/gen/drover/v1/controller.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import { evolveMachine, type Machine } from '../../../libs/model/machine/state.js';
import { releasingSetOf } from '../../../libs/model/queries/hand-back.js';
import { holdOn } from '../../../libs/model/queries/holds.js';
import { asksForRelease, SetOption } from '../../../libs/resources/set-options.js';

/** Goes in the commit that deletes the Machine, so that nothing which later befalls the set can undo it. */
function inheritRelease(machine: Machine, fleet: Fleet): DomainEvent[] {
  if (!releasingSetOf(machine, fleet) || asksForRelease(machine.annotations)) return [];
  return [event('annotationsChanged', { set: { [SetOption.release]: 'true' }, removed: [] })];
}

/** The one place where a deletion starts. */
const deletion = (cascade: Cascade, reason?: RemovalReason): DomainEvent => ({
  $case: 'deletionRequested',
  value: { cascade, reason },
});

/** For a user's delete of any kind of object, which has been judged already. */
export function requestForUser(aggregate: Aggregate, cascade: Cascade, fleet: Fleet): DomainEvent[] {
  if (aggregate.type !== 'machine') return [deletion(cascade)];
  return [...inheritRelease(aggregate.state, fleet), deletion(cascade, RemovalReason.DELETION)];
}

/** For a Machine whose set a user has deleted. Empty while the Machine is held. */
export function requestWithOwner(machine: Machine, fleet: Fleet): DomainEvent[] {
  return requestDeletion(machine, RemovalReason.DELETION, fleet);
}

/** Empty while the Machine is held. The lint lets no file outside this folder call it. */
export function requestDeletion(machine: Machine, reason: RemovalReason, fleet: Fleet): DomainEvent[] {
  if (machine.deletion || holdOn(withInheritedRelease(machine, fleet), fleet)) return [];
  return [...inheritRelease(machine, fleet), deletion(Cascade.BACKGROUND, reason)];
}

/** The Machine as the commit that deletes it would leave its annotations. */
export function withInheritedRelease(machine: Machine, fleet: Fleet): Machine {
  return inheritRelease(machine, fleet).reduce((state, each) => evolveMachine(state, each, 0), machine);
}
