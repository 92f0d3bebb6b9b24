import type { Blueprint } from '../../../libs/gen/drover/v1/actuator.js';
import { digestOf } from '../../../libs/model/common/shared-json.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { cloudOf } from '../../../libs/providers/clouds.js';
import type { MachineSpec } from '../../../libs/resources/machine.js';
import { Label } from '../../../libs/schema/well-known.js';
import type { Policy } from './decision.js';

export function clusterIdOf(machine: Machine): string {
  return machine.labels[Label.cluster] ?? '';
}

function setNameOf(machine: Machine): string {
  return machine.labels[Label.machineSet] ?? '';
}

export function blueprintOf(machine: Machine): Blueprint {
  return {
    providerSpecJson: JSON.stringify(machine.spec.providerSpec.value),
    namespace: machine.ref.namespace,
    clusterId: clusterIdOf(machine),
    machineSet: setNameOf(machine),
  };
}

/** Equal for Machines that can share a launch. */
export function blueprintKey(machine: Machine): string {
  return [machine.ref.namespace, clusterIdOf(machine), setNameOf(machine), specDigest(machine.spec)].join(
    '/',
  );
}

/** How many Machines of this spec fill a launch. */
export function launchSizeOf({ providerSpec }: MachineSpec, policy: Policy): number {
  return Math.min(
    cloudOf(providerSpec.value).machine.launchSize,
    policy.fullLaunch ?? Number.POSITIVE_INFINITY,
  );
}

export function specDigest({ providerSpec }: MachineSpec): string {
  return digestOf(providerSpec.value);
}
