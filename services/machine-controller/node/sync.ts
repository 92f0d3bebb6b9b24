import type { KubeNode } from '../../../libs/kube/objects.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { specOf } from '../../../libs/views/machine.js';

/** The merge patch that gives the Node its Machine's labels, annotations and taints. It removes nothing. */
export function nodePatch(machine: Machine, node: KubeNode): object | undefined {
  if (node.metadata.deletionTimestamp) return undefined;
  const { metadata, taints = [] } = specOf(machine);
  const owner = { [Annotation.machine]: `${machine.ref.namespace}/${machine.ref.name}` };
  const labels = lacking(metadata?.labels, node.metadata.labels);
  const annotations = lacking({ ...metadata?.annotations, ...owner }, node.metadata.annotations);
  const present = node.spec.taints ?? [];
  const added = taints.filter(
    (taint, index) =>
      ![...present, ...taints.slice(0, index)].some(
        ({ key, effect }) => key === taint.key && effect === taint.effect,
      ),
  );
  if (!labels && !annotations && added.length === 0) return undefined;

  // A patch replaces the whole list of taints, so it must not land on a newer Node than it was made from.
  const { uid, resourceVersion } = node.metadata;
  return added.length > 0
    ? { metadata: { uid, resourceVersion, labels, annotations }, spec: { taints: [...present, ...added] } }
    : { metadata: { uid, labels, annotations } };
}

function lacking(
  wanted: Record<string, string> = {},
  actual: Record<string, string> = {},
): Record<string, string> | undefined {
  const entries = Object.entries(wanted).filter(([key, value]) => actual[key] !== value);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
