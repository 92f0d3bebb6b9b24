import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { allowsType } from '../../../libs/resources/instance-types.js';

/** The size of the replacement for a Machine of this chosen type. Empty for the template's. */
export function replacementType(type: string, set: MachineSet, _fleet: Fleet, _now: number): string {
  return allowsType(set.annotations, type) ? type : '';
}
