import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { canAdopt, ownerReferenceTo, withoutController } from '../../../libs/model/queries/ownership.js';

export function adopt(set: MachineSet, machine: Machine, fleet: Fleet): DomainEvent[] {
  if (!canAdopt(set, machine, fleet)) return [];
  return [event('ownersChanged', { owners: [...withoutController(machine), ownerReferenceTo(set)] })];
}
