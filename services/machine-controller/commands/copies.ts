import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { machineAutoscalers, targets } from '../../../libs/model/queries/autoscaler-bounds.js';
import type { MachineAutoscalerSpec } from '../../../libs/resources/autoscalers.js';
import { excessOf } from '../../../libs/resources/copies.js';
import type { MachineSetSpec } from '../../../libs/resources/machine-set.js';
import type { Manifest } from '../../../libs/resources/manifest.js';
import { BoundsAnnotation, readNodeGroup } from '../../../libs/resources/node-group.js';
import type { Report } from '../../../libs/schema/report.js';

/** A set and its MachineAutoscaler come in either order, so each is judged with the other. */
export function checkCopies(
  next: Manifest,
  current: Manifest | undefined,
  fleet: Fleet,
  report: Report,
): void {
  if (next.kind === 'MachineSet') checkSet(next, current, fleet, report);
  if (next.kind === 'MachineAutoscaler') checkAutoscaler(next, current, fleet, report);
}

function checkSet(next: Manifest, current: Manifest | undefined, fleet: Fleet, report: Report): void {
  const specOf = ({ spec }: Manifest) => spec as MachineSetSpec;
  const excessWith = (countOf: (set: Manifest) => number) => {
    const copiesOf = (set: Manifest) => ({ template: specOf(set).template, count: countOf(set) });
    return excessOf(copiesOf(next), current && copiesOf(current));
  };
  const ref = { ...next.metadata, kind: next.kind, uid: '' };
  const ofReplicas = excessWith((set) => specOf(set).replicas);
  const ofAutoscalers = machineAutoscalers(fleet).flatMap((each) => {
    const excess = targets(each, { ref }) && excessWith(() => each.spec.maxReplicas);
    return excess ? `with the maxReplicas of MachineAutoscaler ${each.ref.name}, ${excess}` : [];
  });
  const ofMaximum = excessWith(maximumOf);
  if (ofReplicas) report.at('spec', 'replicas').error(ofReplicas);
  else if (ofAutoscalers[0]) report.at('spec', 'template').error(ofAutoscalers[0]);
  else if (ofMaximum) report.at('metadata', 'annotations', BoundsAnnotation.max).error(ofMaximum);
}

function checkAutoscaler(next: Manifest, current: Manifest | undefined, fleet: Fleet, report: Report): void {
  const { scaleTargetRef, maxReplicas } = next.spec as MachineAutoscalerSpec;
  const before = current?.spec as MachineAutoscalerSpec | undefined;
  const { name } = scaleTargetRef;
  const set = fleet.machineSet({ kind: 'MachineSet', namespace: next.metadata.namespace, name, uid: '' });
  if (!set) return;
  const { template } = set.spec;
  const allowed = before?.scaleTargetRef.name === name ? before.maxReplicas : 0;
  const excess = excessOf({ template, count: maxReplicas }, { template, count: allowed });
  if (excess) report.at('spec', 'maxReplicas').error(`for MachineSet ${name}, ${excess}`);
}

const maximumOf = ({ metadata }: Manifest) => readNodeGroup(metadata.annotations).bounds?.max ?? 0;
