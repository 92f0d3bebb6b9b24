// Which MachineAutoscaler gives a set its minimum and maximum.
import type { MachineAutoscalerSpec } from '../../resources/autoscalers.js';
import { BoundsAnnotation, readNodeGroup } from '../../resources/node-group.js';
import type { Resource } from '../common/resource.js';
import type { Fleet } from '../fleet/fleet.js';
import type { MachineSet } from '../machine-set/state.js';

export type MachineAutoscaler = Resource<MachineAutoscalerSpec>;

export const asMachineAutoscaler = (resource: Resource) => resource as unknown as MachineAutoscaler;

export const ownerNameOf = ({ ref }: MachineAutoscaler) => `${ref.namespace}/${ref.name}`;

export function machineAutoscalers(fleet: Fleet): MachineAutoscaler[] {
  return fleet
    .all('MachineAutoscaler')
    .flatMap((each) => (each.type === 'resource' ? asMachineAutoscaler(each.state) : []));
}

export function targetNameOf({ ref, spec }: MachineAutoscaler) {
  return { kind: 'MachineSet', namespace: ref.namespace, name: spec.scaleTargetRef.name, uid: '' };
}

export function targets(autoscaler: MachineAutoscaler, { ref }: Pick<MachineSet, 'ref'>): boolean {
  const { namespace, name } = targetNameOf(autoscaler);
  return !autoscaler.deletion && namespace === ref.namespace && name === ref.name;
}

export function isNamedBy(autoscaler: MachineAutoscaler, set: MachineSet): boolean {
  return set.annotations[BoundsAnnotation.owner] === ownerNameOf(autoscaler);
}

/** Of several, the one that the set names keeps it, and otherwise the oldest gets it. */
export function rightfulOwnerOf(set: MachineSet, fleet: Fleet): MachineAutoscaler | undefined {
  const claimants = machineAutoscalers(fleet).filter((each) => targets(each, set));
  return (
    claimants.find((each) => isNamedBy(each, set)) ??
    claimants.toSorted((a, b) => a.createdAt - b.createdAt || (a.ref.name < b.ref.name ? -1 : 1))[0]
  );
}

/** Even before a MachineAutoscaler has written them onto its set, as in a dry run. */
export function boundsOf(set: MachineSet, fleet: Fleet): { min: number; max: number } | undefined {
  const spec = rightfulOwnerOf(set, fleet)?.spec;
  return spec ? { min: spec.minReplicas, max: spec.maxReplicas } : readNodeGroup(set.annotations).bounds;
}
