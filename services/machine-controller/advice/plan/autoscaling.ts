// The autoscaler decides by pods, which a plan does not read. So it says only what the input permits.

import type { Resource } from '../../../../libs/model/common/resource.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import {
  type MachineAutoscaler,
  rightfulOwnerOf,
  targetNameOf,
} from '../../../../libs/model/queries/autoscaler-bounds.js';
import { readNodeGroup } from '../../../../libs/resources/node-group.js';
import { valueAt } from '../../../../libs/util/json.js';
import { listOf } from '../../../../libs/util/text.js';

/** In a dry run, no MachineAutoscaler has written its bounds onto its set yet. */
export function boundsOf(set: MachineSet, fleet: Fleet): { min: number; max: number } | undefined {
  const spec = rightfulOwnerOf(set, fleet)?.spec;
  return spec ? { min: spec.minReplicas, max: spec.maxReplicas } : readNodeGroup(set.annotations).bounds;
}

export function noteOnBounds(autoscaler: MachineAutoscaler, fleet: Fleet): string {
  const target = targetNameOf(autoscaler);
  const set = fleet.machineSet(target);
  if (!set) return `it has no effect while there is no MachineSet ${target.name}`;
  const owner = rightfulOwnerOf(set, fleet)?.ref;
  if (owner && owner.uid !== autoscaler.ref.uid)
    return `it has no effect while MachineAutoscaler ${owner.name} has MachineSet ${target.name}`;
  if (fleet.count('ClusterAutoscaler') === 0) return 'it has no effect while there is no ClusterAutoscaler';
  const { minReplicas, maxReplicas } = autoscaler.spec;
  return `the autoscaler may resize MachineSet ${target.name} from its ${set.spec.replicas} replicas, between ${minReplicas} and ${maxReplicas}`;
}

export function noteOnSettings({ spec }: Resource, fleet: Fleet): string {
  const names = fleet.machineSets().flatMap((set) => (boundsOf(set, fleet) ? set.ref.name : []));
  const verbs = valueAt(spec, 'scaleDown', 'enabled') === false ? 'create' : 'create and remove';
  return names.length > 0
    ? `the autoscaler may ${verbs} Machines, which no plan counts, in these sets: ${listOf(names.sort())}`
    : 'it has no effect while no MachineSet is autoscaled';
}
