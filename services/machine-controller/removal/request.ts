import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { Cascade } from '../../../libs/gen/drover/v1/controller.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { evolveMachine, type Machine } from '../../../libs/model/machine/state.js';
import { releasingSetOf } from '../../../libs/model/queries/hand-back.js';
import { holdOn } from '../../../libs/model/queries/holds.js';
import { asksForRelease, SetOption } from '../../../libs/resources/set-options.js';
import type { World } from '../shell/decision.js';

/** Goes in the commit that deletes the Machine, so that nothing which later befalls the set can undo it. */
export function inheritRelease(machine: Machine, fleet: Fleet): DomainEvent[] {
  if (!releasingSetOf(machine, fleet) || asksForRelease(machine.annotations)) return [];
  return [event('annotationsChanged', { set: { [SetOption.release]: 'true' }, removed: [] })];
}

/** Every deletion that Drover itself decides on. Empty while the Machine is held. */
export function requestDeletion(machine: Machine, { fleet }: Pick<World, 'fleet'>): DomainEvent[] {
  if (machine.deletion || holdOn(withInheritedRelease(machine, fleet), fleet)) return [];
  return [...inheritRelease(machine, fleet), event('deletionRequested', { cascade: Cascade.BACKGROUND })];
}

/** For a Machine that was picked earlier: it is held before its deletion could be requested. */
export function isReprieved(ref: ObjectRef | undefined, fleet: Fleet): boolean {
  const machine = ref && fleet.machine(ref);
  return machine !== undefined && !machine.deletion && requestDeletion(machine, { fleet }).length === 0;
}

/** The Machine as the commit that deletes it would leave its annotations. */
export function withInheritedRelease(machine: Machine, fleet: Fleet): Machine {
  return inheritRelease(machine, fleet).reduce((state, each) => evolveMachine(state, each, 0), machine);
}
