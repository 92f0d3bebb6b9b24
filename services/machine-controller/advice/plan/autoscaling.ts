// The autoscaler decides by pods, which a plan does not read. So it says only what the input permits.

import type { Resource } from '../../../../libs/model/common/resource.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Headroom } from '../../../../libs/model/headroom/state.js';
import {
  boundsOf,
  type MachineAutoscaler,
  rightfulOwnerOf,
  targetNameOf,
} from '../../../../libs/model/queries/autoscaler-bounds.js';
import { valueAt } from '../../../../libs/util/json.js';
import { counted, listOf } from '../../../../libs/util/text.js';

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

export function noteOnHeadroom({ spec }: Headroom, fleet: Fleet): string {
  if (fleet.count('ClusterAutoscaler') === 0) return 'it has no effect while there is no ClusterAutoscaler';
  return `the autoscaler may create Machines, which no plan counts, to keep room for ${counted(spec.pods, 'pod')}`;
}
