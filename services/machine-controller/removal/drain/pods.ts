// Which of a Node's pods a drain evicts, and in what order.
import { conditionOf, type KubeNode } from '../../../../libs/kube/objects.js';
import {
  annotationOf,
  isDaemon,
  isFinished,
  isMirror,
  isOfDaemonSet,
  isOverdue,
} from '../../../../libs/kube/pods.js';
import type { Pod } from '../../../../libs/kube/scheduling.js';
import type { Machine } from '../../../../libs/model/machine/state.js';

const UNREACHABLE_GRACE_SECONDS = 1;
const DEFAULT_GRACE_SECONDS = 30;

export interface EvictionPlan {
  /** All that have yet to be evicted. */
  remaining: Pod[];
  /** Those of them whose turn it is. */
  evict: Pod[];
  /** Already told to end. */
  ending: Pod[];
  /** Neither evicted nor waited for. */
  staying: Pod[];
  createdUntil: number;
}

const isUnreachable = (node: KubeNode) => conditionOf(node, 'Ready')?.status === 'Unknown';

/**
 * As `kubectl drain` does: DaemonSet and mirror pods stay, and every other pod that was there at first
 * is evicted. A later one tolerates the cordon, and so would each of its replacements, without end.
 */
export function planEvictions(
  pods: Pod[],
  node: KubeNode,
  { drain, deletion }: Pick<Machine, 'drain' | 'deletion'>,
  now: number,
): EvictionPlan {
  const createdAt = ({ metadata }: Pod) => Date.parse(metadata.creationTimestamp);
  // Someone has uncordoned the Node since the last pass, so any pod may have landed on it.
  const wasOpen = deletion !== undefined && !node.spec.unschedulable;
  const createdUntil = (!wasOpen && drain?.podsCreatedUntil) || Math.max(0, ...pods.map(createdAt));
  const isMovable = (pod: Pod) => !isOfDaemonSet(pod) && !isMirror(pod) && createdAt(pod) <= createdUntil;
  // No kubelet will ever confirm the end of a pod on an unreachable Node. A stuck pod fails no evacuation.
  const givenUp = (pod: Pod) =>
    isUnreachable(node)
      ? now - Date.parse(pod.metadata.deletionTimestamp ?? '') > UNREACHABLE_GRACE_SECONDS * 1000
      : !deletion && isOverdue(pod, now);
  const movable = pods.filter((pod) => isMovable(pod) && !givenUp(pod));
  const remaining = movable.filter(({ metadata }) => !metadata.deletionTimestamp);
  return {
    remaining,
    // An agent outlives the pods that need it.
    evict: movable.every(isDaemon) ? remaining : remaining.filter((pod) => !isDaemon(pod)),
    ending: movable.filter(({ metadata }) => metadata.deletionTimestamp),
    staying: pods.filter((pod) => !isMovable(pod) && !isFinished(pod)),
    createdUntil,
  };
}

/** The DaemonSets' pods that the autoscaler's removals end, once nothing else is left to need them. */
export function daemonsToEvict({ staying }: EvictionPlan, hadPods: boolean): Pod[] {
  if (!staying.every((pod) => isDaemon(pod) || isMirror(pod))) return [];
  return staying.filter(
    (pod) =>
      isOfDaemonSet(pod) &&
      !pod.metadata.deletionTimestamp &&
      (annotationOf(pod, 'enable-ds-eviction') ?? String(hadPods)) === 'true',
  );
}

/** Undefined leaves the pod its own. */
export function gracePeriodOf(pod: Pod, node: KubeNode, maxSeconds: number | undefined): number | undefined {
  if (isUnreachable(node)) return UNREACHABLE_GRACE_SECONDS;
  const own = pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
  return maxSeconds === undefined ? undefined : Math.min(own, maxSeconds);
}
