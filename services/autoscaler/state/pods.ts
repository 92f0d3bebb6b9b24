// The classes of pods that the autoscaler tells apart.

import {
  isDaemon,
  isFinished,
  isMirror,
  isOverdue,
  isUnbound,
  ownerOf,
  scheduledCondition,
} from '../../../libs/kube/pods.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { tolerates } from '../../../libs/scheduler/node-rules.js';
import type { Options } from '../options.js';

export const isExpendable = (pod: Pod, { priorityThreshold }: Options) =>
  (pod.spec.priority ?? 0) < priorityThreshold;

/** Whether the pod takes room that another could not have. */
export const takesRoom = (pod: Pod, options: Options, now: number) =>
  !isFinished(pod) && !isExpendable(pod, options) && !isOverdue(pod, now);

/** Whether the pod must leave before its Node can go. */
export const mustLeave = (pod: Pod, options: Options, now: number) =>
  takesRoom(pod, options, now) && !isDaemon(pod) && !isMirror(pod);

export function isUnschedulable(pod: Pod): boolean {
  const condition = isUnbound(pod) ? scheduledCondition(pod) : undefined;
  return condition?.status === 'False' && condition.reason === 'Unschedulable';
}

/** Once a pod is being deleted its successor exists, except in a StatefulSet, which waits for the name. */
export function isMadeAgain(pod: Pod): boolean {
  const owner = ownerOf(pod);
  return owner !== undefined && (!pod.metadata.deletionTimestamp || owner.kind === 'StatefulSet');
}

/** Kubernetes never evicts it from a Node that has died. */
export function outlastsItsNode({ spec: { tolerations = [] } }: Pod): boolean {
  const lasting = tolerations.filter(({ tolerationSeconds }) => tolerationSeconds === undefined);
  return tolerates(lasting, { key: 'node.kubernetes.io/unreachable', effect: 'NoExecute' });
}
