// Keeps on record which Machines are of the control plane, so that no label or outage can hide one.
import { CONTROL_PLANE_LABELS, type KubeNode } from '../../../libs/kube/objects.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { Guard, isControlPlane } from '../../../libs/resources/guards.js';
import type { Manifest } from '../../../libs/resources/manifest.js';
import type { Report } from '../../../libs/schema/report.js';
import type { ClusterView } from '../shell/cluster-view.js';

const MARK = { [Guard.controlPlane]: 'true' };

export function isControlPlaneNode(node: KubeNode | undefined): boolean {
  return CONTROL_PLANE_LABELS.some((label) => node?.metadata.labels?.[label] !== undefined);
}

/** For a Machine of which only its Node tells. */
export function markControlPlane(machine: Machine, cluster: ClusterView): DomainEvent[] {
  const node = machine.node && cluster.node(machine.node.name);
  const unmarked =
    isControlPlaneNode(node) && node?.metadata.uid === machine.node?.uid && !isControlPlane(machine);
  return unmarked ? [event('annotationsChanged', { set: MARK, removed: [] })] : [];
}

/** Taking a label off does not take a VM out of etcd. Only the mark set to "false" says that it never was in. */
export function keepControlPlane(next: Manifest, current: Machine | undefined, report: Report): Manifest {
  const { metadata } = next;
  const leaves = current?.vm && isControlPlane(current) && !isControlPlane(metadata);
  if (!leaves || Object.hasOwn(metadata.annotations, Guard.controlPlane)) return next;
  report
    .at('metadata', 'annotations', Guard.controlPlane)
    .warn('the Machine still counts as of the control plane; if it is not, set this annotation to "false"');
  return { ...next, metadata: { ...metadata, annotations: { ...metadata.annotations, ...MARK } } };
}
