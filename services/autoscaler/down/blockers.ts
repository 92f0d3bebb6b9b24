// The pods that keep their Node from being removed.

import { budgetsHolding, budgetsOn, describeHolding } from '../../../libs/kube/disruption.js';
import { qualifiedName } from '../../../libs/kube/objects.js';
import {
  ANNOTATION_PREFIX,
  annotationOf,
  isDaemon,
  isFinished,
  isMirror,
  isOfDaemonSet,
  ownerOf,
} from '../../../libs/kube/pods.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import { attachmentsOf } from '../../../libs/scheduler/attachments.js';
import { blindSpotOf } from '../../../libs/scheduler/blind-spots.js';
import { parseDuration } from '../../../libs/schema/duration.js';
import { MINUTE } from '../options.js';
import type { ClusterState } from '../state/cluster-state.js';
import { mustLeave, takesRoom } from '../state/pods.js';

const RECREATING_KINDS = ['ReplicationController', 'ReplicaSet', 'Job', 'StatefulSet'];
const SYSTEM_POD_MS = 60 * MINUTE;

const SCALE_DOWN_DISABLED = `${ANNOTATION_PREFIX}scale-down-disabled`;
const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';

export function whyProtected({ metadata }: Node, { options }: ClusterState): string | undefined {
  const keys = options.optimizeCost ? [SCALE_DOWN_DISABLED, DO_NOT_DISRUPT] : [SCALE_DOWN_DISABLED];
  const key = keys.find((each) => metadata.annotations?.[each] === 'true');
  return key && `it is annotated ${key}`;
}

/** Names the first pod that blocks, and why. During a drain, budgets are left to the eviction API. */
export function blockerAmong(
  pods: readonly Pod[],
  clusterState: ClusterState,
  { draining = false } = {},
): string | undefined {
  for (const pod of pods) {
    const reason =
      draining && pod.metadata.deletionTimestamp
        ? undefined
        : (whyUndisturbed(pod, clusterState) ??
          reasonToBlock(pod, clusterState) ??
          whyUnpredictable(pod, clusterState) ??
          (draining ? undefined : whyNotEvictable(pod, clusterState)));
    if (reason) return `pod ${qualifiedName(pod)} ${reason}`;
  }
  return undefined;
}

/** Karpenter's annotation is "true", or a duration from the pod's start. */
function whyUndisturbed(pod: Pod, { options, now }: ClusterState): string | undefined {
  const value = options.optimizeCost ? pod.metadata.annotations?.[DO_NOT_DISRUPT] : undefined;
  if (value === undefined || isFinished(pod) || pod.metadata.deletionTimestamp) return undefined;
  const { startTime } = pod.status;
  const age = startTime ? Math.max(0, now - Date.parse(startTime)) : 0;
  const holds = value === 'true' || age < (parseDuration(value) ?? 0);
  return holds ? `is annotated ${DO_NOT_DISRUPT}: "${value}"` : undefined;
}

function reasonToBlock(pod: Pod, { cluster, options, now }: ClusterState): string | undefined {
  if (!takesRoom(pod, options, now) || isMirror(pod)) return undefined;
  const { namespace = '', creationTimestamp } = pod.metadata;
  const owner = ownerOf(pod);
  const recreated = owner !== undefined && RECREATING_KINDS.includes(owner.kind);
  if ((recreated || owner?.kind === 'DaemonSet') && !cluster.hasController(owner.kind, namespace, owner.name))
    return `belongs to ${owner.kind} ${owner.name}, which no longer exists`;

  const safeToEvict = annotationOf(pod, 'safe-to-evict');
  if (isDaemon(pod) || safeToEvict === 'true') return undefined;
  if (safeToEvict === 'on-completion') return 'may be evicted only once it has finished';
  if (!recreated) return 'has no controller that would make it again';

  if (
    namespace === 'kube-system' &&
    budgetsOn(pod, cluster.budgets).length === 0 &&
    now - Date.parse(creationTimestamp) < SYSTEM_POD_MS
  )
    return 'is in kube-system, has no disruption budget and is less than an hour old';
  if (safeToEvict === 'false') return 'is annotated safe-to-evict: "false"';
  const volume = options.keepLocalStorage ? localVolumeOf(pod) : undefined;
  return volume && `keeps data on the Node, in the volume ${volume}`;
}

/** `safe-to-evict` lets a pod be moved, and does not say that it need not run again. */
function whyUnpredictable(pod: Pod, { cluster, options, now }: ClusterState): string | undefined {
  if (pod.metadata.deletionTimestamp || !mustLeave(pod, options, now)) return undefined;
  const blindSpot =
    cluster.blindToDrivers && attachmentsOf(pod, cluster.surroundings).length > 0
      ? 'has a volume, and the autoscaler may not list CSINodes and CSIDrivers'
      : blindSpotOf(pod, cluster.surroundings, cluster.tracksCapacity);
  return blindSpot && `${blindSpot}, so Drover cannot tell whether it would run elsewhere`;
}

/** The eviction API knows nothing of annotations or priorities, so this holds for every pod that a drain evicts. */
function whyNotEvictable(pod: Pod, { cluster }: ClusterState): string | undefined {
  const holding = isOfDaemonSet(pod) || isMirror(pod) ? [] : budgetsHolding(pod, cluster.budgets);
  return holding.length > 0 ? describeHolding(holding) : undefined;
}

function localVolumeOf(pod: Pod): string | undefined {
  if (!pod.spec.volumes?.length) return undefined;
  const released = (annotationOf(pod, 'safe-to-evict-local-volumes') ?? '')
    .split(',')
    .map((name) => name.trim());
  return pod.spec.volumes.find(
    ({ name, hostPath, emptyDir }) =>
      (hostPath || (emptyDir && emptyDir.medium !== 'Memory')) && !released.includes(name),
  )?.name;
}
