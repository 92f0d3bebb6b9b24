import type { Affinity, Container, ContainerStatus, Pod, Volume } from '../kube/scheduling.js';
import { groupBy } from '../util/collections.js';
import { inTreeDiskOf } from './attachments.js';
import { oncePerObject } from './memo.js';
import { needsOf } from './needs.js';
import { isHard } from './pod-terms.js';
import { claimNamesOf } from './volumes.js';

/** Controllers number their pods with these. */
const ORDINAL_LABELS = new Set([
  'statefulset.kubernetes.io/pod-name',
  'apps.kubernetes.io/pod-index',
  'batch.kubernetes.io/job-completion-index',
]);

/**
 * Equal for pods that schedule alike, unless another pod's anti-affinity singles one out by its ordinal.
 * Pods with claims or disks of their own differ. `Simulation.groupAlike` has neither limit.
 */
export const shapeOf: (pod: Pod) => string = oncePerObject((pod: Pod) => {
  const labels = Object.entries(pod.metadata.labels ?? {})
    .filter(([key]) => !ORDINAL_LABELS.has(key))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const disks = pod.spec.volumes?.flatMap((volume) => inTreeDiskOf(volume) ?? []) ?? [];
  return needsOf(pod).key + JSON.stringify([labels, [...claimNamesOf(pod), ...disks]]);
});

/** Drops what no decision reads, which is most of a pod. */
export function trimPod({ metadata, spec, status }: Pod): Pod {
  return {
    // Field by field, so that all pods have one layout in memory: a decision reads each of them many times.
    metadata: {
      name: metadata.name,
      namespace: metadata.namespace,
      uid: metadata.uid,
      resourceVersion: metadata.resourceVersion,
      creationTimestamp: metadata.creationTimestamp,
      deletionTimestamp: metadata.deletionTimestamp,
      deletionGracePeriodSeconds: metadata.deletionGracePeriodSeconds,
      labels: metadata.labels,
      annotations: metadata.annotations,
      ownerReferences: metadata.ownerReferences,
    },
    spec: {
      nodeName: spec.nodeName,
      schedulerName: spec.schedulerName,
      resourceClaims: spec.resourceClaims,
      priority: spec.priority,
      terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds,
      volumes: spec.volumes?.flatMap(trimVolume),
      containers: spec.containers?.map(trimContainer),
      initContainers: spec.initContainers?.map(trimContainer),
      resources: spec.resources,
      overhead: spec.overhead,
      nodeSelector: spec.nodeSelector,
      affinity: spec.affinity && trimAffinity(spec.affinity),
      tolerations: spec.tolerations,
      topologySpreadConstraints: spec.topologySpreadConstraints?.filter(isHard),
    },
    status: {
      phase: status.phase,
      startTime: status.startTime,
      nominatedNodeName: status.nominatedNodeName,
      conditions: status.conditions?.map(({ type, status, reason, message }) =>
        reason === 'Unschedulable' ? { type, status, reason, message } : { type, status, reason },
      ),
      containerStatuses: status.containerStatuses?.map(trimStatus),
      initContainerStatuses: status.initContainerStatuses?.map(trimStatus),
    },
  };
}

function trimVolume(volume: Volume): Volume[] {
  const { name, hostPath, emptyDir, persistentVolumeClaim, ephemeral } = volume;
  if (inTreeDiskOf(volume)) return [volume];
  if (ephemeral) return [{ name, ephemeral: {} }];
  return hostPath || emptyDir || persistentVolumeClaim
    ? [{ name, hostPath, emptyDir, persistentVolumeClaim }]
    : [];
}

function trimContainer({ name, resources, ports, restartPolicy }: Container): Container {
  return {
    name,
    resources: resources && { requests: resources.requests },
    ports: ports?.filter(({ hostPort }) => hostPort),
    restartPolicy,
  };
}

function trimStatus({ name, resources, allocatedResources }: ContainerStatus): ContainerStatus {
  return { name, resources: resources && { requests: resources.requests }, allocatedResources };
}

function trimAffinity({ nodeAffinity, podAffinity, podAntiAffinity }: Affinity): Affinity {
  return {
    nodeAffinity: onlyRequired(nodeAffinity),
    podAffinity: onlyRequired(podAffinity),
    podAntiAffinity: onlyRequired(podAntiAffinity),
  };
}

function onlyRequired<T>(rules: { requiredDuringSchedulingIgnoredDuringExecution?: T } | undefined) {
  const required = rules?.requiredDuringSchedulingIgnoredDuringExecution;
  return required === undefined ? undefined : { requiredDuringSchedulingIgnoredDuringExecution: required };
}

/** About `size` of the pods, with every shape in its proportion. */
export function sampleOf(pods: Pod[], size: number): Pod[] {
  if (pods.length <= size) return pods;
  const share = size / pods.length;
  return [...groupBy(pods, shapeOf).values()].flatMap((alike) =>
    alike.slice(0, Math.ceil(alike.length * share)),
  );
}
