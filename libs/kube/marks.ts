// The marks on a Node that is being emptied while its removal can still be undone.
import type { KubeNode } from './objects.js';

export const TO_BE_DELETED = 'ToBeDeletedByClusterAutoscaler';

/** `cordoned` or `tainted`. A cordon that was a person's must outlast a removal that is called off. */
const MARK = 'drover.dev/scale-down';

export const isTainted = ({ spec }: KubeNode) =>
  spec.taints?.some(({ key }) => key === TO_BE_DELETED) ?? false;

export const wasMarkedByDrover = ({ metadata }: KubeNode) => metadata.annotations?.[MARK] !== undefined;

export const wasCordonedByDrover = ({ metadata }: KubeNode) => metadata.annotations?.[MARK] === 'cordoned';

/** A patch replaces the whole list of taints, so it must not land on a newer Node than it was made from. */
function patchOf(
  { metadata: { uid, resourceVersion }, spec }: KubeNode,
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

export function cordonPatch(node: KubeNode, unschedulable: boolean, now: number): object {
  const taint = { key: TO_BE_DELETED, value: String(Math.floor(now / 1000)), effect: 'NoSchedule' };
  return wasCordonedByDrover(node) || (unschedulable && !node.spec.unschedulable)
    ? patchOf(node, 'cordoned', [taint], true)
    : patchOf(node, 'tainted', [taint]);
}

export function uncordonPatch(node: KubeNode): object {
  return patchOf(node, null, [], wasCordonedByDrover(node) ? false : undefined);
}
