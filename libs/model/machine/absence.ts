// Tells a VM that the cloud merely does not show from one that it says has ended.

import { type Instance, Lifecycle } from '../../gen/drover/v1/cloud.js';
import { cloudOf } from '../../providers/clouds.js';
import type { Machine } from './state.js';

/** Where an ended VM leaves no trace, the actuator reports "not found" as an end. */
export function standsForAbsence({ lifecycle, state }: Instance, { spec }: Machine): boolean {
  const { absentState } = cloudOf(spec.providerSpec.value).machine;
  return lifecycle === Lifecycle.GONE && state === absentState;
}

/** Its VM counts as gone only because no read showed it. */
export function isGoneByAbsence(machine: Machine): boolean {
  const { vm } = machine;
  return vm !== undefined && !vm.terminationAccepted && (vm.lost || standsForAbsence(vm.instance, machine));
}

/** The Node that was reporting in when a read last missed the Machine's VM. */
export function contradictingNode({ vm }: Machine): string | undefined {
  // A Node outlives a VM that the cloud is known to be ending, until the cluster notices.
  return vm?.instance.lifecycle === Lifecycle.TERMINATING || vm?.lost ? undefined : vm?.missing?.liveNode;
}
