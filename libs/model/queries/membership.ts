import { isControlPlane } from '../../resources/guards.js';
import type { MachineSetSpec } from '../../resources/machine-set.js';
import { matches } from '../../resources/selector.js';
import { Label } from '../../schema/well-known.js';
import { controllerOf } from '../common/resource.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Machine } from '../machine/state.js';
import type { MachineSet } from '../machine-set/state.js';

/**
 * Only the labels that users wrote count. If those from the cloud did, a selector that excludes one
 * would make the set replace each Machine as soon as it had an instance, without end.
 */
export function fitsSet(machine: Machine, set: MachineSet): boolean {
  return (
    !machine.deletion &&
    machine.ref.namespace === set.ref.namespace &&
    matches(set.spec.selector, machine.labels)
  );
}

/** Whether the set of this name and template may adopt the Machine, going by its role. */
export function fitsRole(
  machine: Machine,
  setName: string,
  { metadata }: MachineSetSpec['template'],
): boolean {
  const { labels = {}, annotations = {} } = metadata ?? {};
  const controlPlane = isControlPlane(machine);
  if (controlPlane !== isControlPlane({ labels, annotations })) return false;
  // A set's own Machines keep their role when its template is given another.
  if (controlPlane || controllerOf(machine)?.name === setName) return true;
  const role = machine.labels[Label.role];
  return role === undefined || role === (labels[Label.role] ?? 'worker');
}

/** The Machines that fill the set's replicas. Failed ones count; deleting ones do not. */
export function membersOf(fleet: Fleet, set: MachineSet): Machine[] {
  return fleet.ownedBy(set.ref.uid).filter((machine) => fitsSet(machine, set));
}
