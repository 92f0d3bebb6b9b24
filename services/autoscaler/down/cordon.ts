// The marks on a Node that is being removed.
import type { Node } from '../../../libs/kube/scheduling.js';
import { TO_BE_DELETED } from '../state/nodes.js';

/** `cordoned` or `tainted`. A cordon that was a person's must outlast a removal that is called off. */
const MARK = 'drover.dev/scale-down';

export const isTainted = ({ spec }: Node) => spec.taints?.some(({ key }) => key === TO_BE_DELETED) ?? false;

export const wasMarkedByDrover = ({ metadata }: Node) => metadata.annotations?.[MARK] !== undefined;

export const isMarked = (node: Node) => isTainted(node) || wasMarkedByDrover(node);

/** A patch replaces the whole list of taints, so it must not land on a newer Node than it was made from. */
function patchOf(
  { metadata: { uid, resourceVersion }, spec }: Node,
  mark: string | null,
  added: object[],
  unschedulable?: boolean,
) {
  const taints = [...(spec.taints ?? []).filter(({ key }) => key !== TO_BE_DELETED), ...added];
  return {
    metadata: { uid, resourceVersion, annotations: { [MARK]: mark } },
    spec: { taints, unschedulable },
  };
}

export function cordonPatch(node: Node, unschedulable: boolean, now: number): object {
  const taint = { key: TO_BE_DELETED, value: String(Math.floor(now / 1000)), effect: 'NoSchedule' };
  return unschedulable && !node.spec.unschedulable
    ? patchOf(node, 'cordoned', [taint], true)
    : patchOf(node, 'tainted', [taint]);
}

export function uncordonPatch(node: Node): object {
  return patchOf(node, null, [], node.metadata.annotations?.[MARK] === 'cordoned' ? false : undefined);
}
