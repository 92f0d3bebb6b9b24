// The classes of pods that the autoscaler tells apart.
import type { Pod } from '../../../libs/kube/scheduling.js';
import type { Options } from '../options.js';

export const ANNOTATION_PREFIX = 'cluster-autoscaler.kubernetes.io/';

const OVERDUE_MS = 30_000;

export const annotationOf = (pod: Pod, name: string) => pod.metadata.annotations?.[ANNOTATION_PREFIX + name];

export const ownerOf = (pod: Pod) => pod.metadata.ownerReferences?.find(({ controller }) => controller);

export const isDaemon = (pod: Pod) =>
  ownerOf(pod)?.kind === 'DaemonSet' || annotationOf(pod, 'daemonset-pod') === 'true';

export const isMirror = (pod: Pod) => pod.metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;

export const isFinished = ({ status }: Pod) => status.phase === 'Succeeded' || status.phase === 'Failed';

export const isExpendable = (pod: Pod, { priorityThreshold }: Options) =>
  (pod.spec.priority ?? 0) < priorityThreshold;

/** A deletionTimestamp is the end of the grace period, not its start. */
const isOverdue = ({ metadata }: Pod, now: number) =>
  metadata.deletionTimestamp !== undefined && now - Date.parse(metadata.deletionTimestamp) > OVERDUE_MS;

/** Whether the pod takes room that another could not have. */
export const takesRoom = (pod: Pod, options: Options, now: number) =>
  !isFinished(pod) && !isExpendable(pod, options) && !isOverdue(pod, now);

/** Whether the pod must leave before its Node can go. */
export const mustLeave = (pod: Pod, options: Options, now: number) =>
  takesRoom(pod, options, now) && !isDaemon(pod) && !isMirror(pod);

const scheduledCondition = ({ status }: Pod) =>
  status.conditions?.find(({ type }) => type === 'PodScheduled');

const isUnbound = (pod: Pod) => !pod.spec.nodeName && !pod.metadata.deletionTimestamp && !isFinished(pod);

export function isUnschedulable(pod: Pod): boolean {
  const condition = isUnbound(pod) ? scheduledCondition(pod) : undefined;
  return condition?.status === 'False' && condition.reason === 'Unschedulable';
}

export const isUnprocessed = (pod: Pod) => isUnbound(pod) && !scheduledCondition(pod);
