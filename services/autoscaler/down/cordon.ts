// The marks on a Node that is being removed.
import type { Node } from '../../../libs/kube/scheduling.js';
import { TO_BE_DELETED } from '../survey/nodes.js';

/** Tells a cordon of the autoscaler's from a person's, which must outlast a removal that is called off. */
const CORDONED = 'drover.dev/cordoned-by-autoscaler';

export const isTainted = ({ spec }: Node) => spec.taints?.some(({ key }) => key === TO_BE_DELETED) ?? false;

export const isMarked = (node: Node) =>
  isTainted(node) || node.metadata.annotations?.[CORDONED] !== undefined;

/** A patch replaces the whole list of taints, so it must not land on a newer Node than it was made from. */
function patchOf(
  { metadata: { uid, resourceVersion }, spec }: Node,
  added: object[],
  unschedulable: boolean | undefined,
) {
  const taints = [...(spec.taints ?? []).filter(({ key }) => key !== TO_BE_DELETED), ...added];
  const annotations = unschedulable === undefined ? undefined : { [CORDONED]: unschedulable ? 'true' : null };
  return { metadata: { uid, resourceVersion, annotations }, spec: { taints, unschedulable } };
}

export function cordonPatch(node: Node, unschedulable: boolean, now: number): object {
  const taint = { key: TO_BE_DELETED, value: String(Math.floor(now / 1000)), effect: 'NoSchedule' };
  return patchOf(node, [taint], unschedulable && !node.spec.unschedulable ? true : undefined);
}

export function uncordonPatch(node: Node): object {
  return patchOf(node, [], node.metadata.annotations?.[CORDONED] === undefined ? undefined : false);
}
