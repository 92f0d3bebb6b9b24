import type { Machine } from '../../../libs/model/machine/state.js';
import { needsMajority } from '../../../libs/model/queries/control-plane.js';
import { Guard, isProtected } from '../../../libs/resources/guards.js';

/** The autoscaler drains outside the control plane's turns, so it leaves those Machines alone altogether. */
export function whyKept(machine: Machine): string | undefined {
  if (isProtected(machine.annotations)) return `its Machine is annotated ${Guard.protect}`;
  return needsMajority(machine) ? 'its Machine is of the control plane' : undefined;
}
