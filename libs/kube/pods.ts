// The classes of pods that a drain and the autoscaler tell apart.
import type { Pod } from './scheduling.js';

export const ANNOTATION_PREFIX = 'cluster-autoscaler.kubernetes.io/';

const OVERDUE_MS = 30_000;

export const annotationOf = (pod: Pod, name: string) => pod.metadata.annotations?.[ANNOTATION_PREFIX + name];

export const ownerOf = (pod: Pod) => pod.metadata.ownerReferences?.find(({ controller }) => controller);

export const isOfDaemonSet = (pod: Pod) => ownerOf(pod)?.kind === 'DaemonSet';

/** It serves its own Node, so it needs no other. */
export const isDaemon = (pod: Pod) => isOfDaemonSet(pod) || annotationOf(pod, 'daemonset-pod') === 'true';

export const isMirror = (pod: Pod) => pod.metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;

export const isFinished = ({ status }: Pod) => status.phase === 'Succeeded' || status.phase === 'Failed';

export const isPodReady = ({ status }: Pod) =>
  status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;

/** A deletionTimestamp is the end of the grace period, not its start. */
export const isOverdue = ({ metadata }: Pod, now: number) =>
  metadata.deletionTimestamp !== undefined && now - Date.parse(metadata.deletionTimestamp) > OVERDUE_MS;

export const scheduledCondition = ({ status }: Pod) =>
  status.conditions?.find(({ type }) => type === 'PodScheduled');

export const isUnbound = (pod: Pod) =>
  !pod.spec.nodeName && !pod.metadata.deletionTimestamp && !isFinished(pod);

/** The scheduler has yet to look at it. */
export const isUnprocessed = (pod: Pod) => isUnbound(pod) && !scheduledCondition(pod);

/** A field selector. */
export const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';
