import { asksForRelease } from '../../resources/set-options.js';
import { MACHINE_FINALIZER } from '../../schema/well-known.js';
import { controllerOf } from '../common/resource.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Machine } from '../machine/state.js';
import type { MachineSet } from '../machine-set/state.js';

/** By name, since an exported Machine may not have been adopted. */
export function releasingSetOf(machine: Machine, fleet: Fleet): MachineSet | undefined {
  const owner = controllerOf(machine);
  const set = owner && fleet.machineSet({ ...machine.ref, kind: owner.kind, name: owner.name, uid: '' });
  return set && asksForRelease(set.annotations) ? set : undefined;
}

/** Too late once the cloud has begun to end the instance. */
export function isBeingHandedBack({ deletion, annotations, finalizers, vm }: Machine): boolean {
  const ending = vm?.terminationAccepted || vm?.terminationMemo !== undefined;
  return (
    Boolean(deletion) && asksForRelease(annotations) && finalizers.includes(MACHINE_FINALIZER) && !ending
  );
}
