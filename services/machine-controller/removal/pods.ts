import type { KubeError } from '../../../libs/kube/api.js';
import { conditionOf, type KubeNode, type KubePod, qualifiedName } from '../../../libs/kube/objects.js';

const MIRROR = 'kubernetes.io/config.mirror';
const UNREACHABLE_GRACE_SECONDS = 1;

interface EvictionPlan {
  evict: KubePod[];
  /** Already told to end. */
  ending: KubePod[];
  createdUntil: number;
  /** Unset leaves each pod its own. */
  gracePeriodSeconds?: number;
}

/**
 * As `kubectl drain` does: DaemonSet and mirror pods stay, and every other pod that was there at first
 * is evicted. A later one tolerates the cordon, and so would each of its replacements, without end.
 */
export function planEvictions(
  pods: KubePod[],
  node: KubeNode,
  firstFound: number | undefined,
  now: number,
): EvictionPlan {
  const createdAt = ({ metadata }: KubePod) => Date.parse(metadata.creationTimestamp);
  const createdUntil = firstFound || Math.max(0, ...pods.map(createdAt));
  const unreachable = conditionOf(node, 'Ready')?.status === 'Unknown';
  const movable = pods.filter((pod) => !belongsToNode(pod) && createdAt(pod) <= createdUntil);
  // No kubelet will ever confirm the end of a pod on an unreachable Node.
  const givenUp = ({ metadata }: KubePod) =>
    unreachable && now - Date.parse(metadata.deletionTimestamp ?? '') > UNREACHABLE_GRACE_SECONDS * 1000;
  const ending = movable.filter((pod) => pod.metadata.deletionTimestamp && !givenUp(pod));
  return {
    evict: movable.filter(({ metadata }) => !metadata.deletionTimestamp),
    ending,
    createdUntil,
    gracePeriodSeconds: unreachable ? UNREACHABLE_GRACE_SECONDS : undefined,
  };
}

/** Names the pod and, where the API server does, the budget that holds it. */
export function describeRefusal(pod: KubePod, error: KubeError): string {
  const cause = error.status.details?.causes?.find(({ reason }) => reason === 'DisruptionBudget')?.message;
  return `pod ${qualifiedName(pod)}: ${cause ?? error.message}`;
}

function belongsToNode({ metadata }: KubePod): boolean {
  const daemon = metadata.ownerReferences?.some(({ kind, controller }) => controller && kind === 'DaemonSet');
  return daemon || metadata.annotations?.[MIRROR] !== undefined;
}
