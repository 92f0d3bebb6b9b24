// The classes of pods that the autoscaler tells apart.

import {
  isDaemon,
  isFinished,
  isMirror,
  isOverdue,
  isUnbound,
  scheduledCondition,
} from '../../../libs/kube/pods.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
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
