import { createHash } from 'node:crypto';
import type { Blueprint } from '../../../libs/gen/drover/v1/actuator.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSpec } from '../../../libs/resources/machine.js';
import { Label } from '../../../libs/schema/well-known.js';
import { canonicalJson, type JsonObject } from '../../../libs/util/json.js';

/** Specs are immutable and shared, so each is hashed once. */
const digests = new WeakMap<JsonObject, string>();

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

export function specDigest({ providerSpec: { value } }: MachineSpec): string {
  const digest = digests.get(value) ?? createHash('sha256').update(canonicalJson(value)).digest('base64url');
  digests.set(value, digest);
  return digest;
}
