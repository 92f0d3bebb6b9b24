// The fields that decide where a pod can run, and whether it can be moved, as they are on the wire.
import type { LabelSelector, Requirement } from '../resources/selector.js';
import type { KubeNode, KubeObject, ObjectMeta } from './objects.js';

/** Quantities by resource name, such as `{ cpu: '500m' }`. */
export type ResourceList = Record<string, string>;

export type Taint = NonNullable<KubeNode['spec']['taints']>[number];

export interface NodeSelectorTerm {
  matchExpressions?: Requirement[];
  matchFields?: Requirement[];
}

interface NodeSelector {
  nodeSelectorTerms: NodeSelectorTerm[];
}

export interface PodAffinityTerm {
  topologyKey: string;
  labelSelector?: LabelSelector;
  namespaces?: string[];
  namespaceSelector?: LabelSelector;
}

export interface Affinity {
  nodeAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: NodeSelector };
  podAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: PodAffinityTerm[] };
  podAntiAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: PodAffinityTerm[] };
}

export interface SpreadConstraint {
  topologyKey: string;
  maxSkew: number;
  whenUnsatisfiable: string;
  labelSelector?: LabelSelector;
  matchLabelKeys?: string[];
  minDomains?: number;
  nodeAffinityPolicy?: string;
  nodeTaintsPolicy?: string;
}

export interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
  tolerationSeconds?: number;
}

export interface ResourceRequirements {
  requests?: ResourceList;
  limits?: ResourceList;
}

export interface Container {
  name: string;
  resources?: ResourceRequirements;
  ports?: { containerPort?: number; hostPort?: number; hostIP?: string; protocol?: string }[];
  /** `Always` makes an init container a sidecar. */
  restartPolicy?: string;
}

export interface ContainerStatus {
  name: string;
  resources?: ResourceRequirements;
  allocatedResources?: ResourceList;
}

export interface Volume {
  name: string;
  hostPath?: object;
  emptyDir?: { medium?: string };
  persistentVolumeClaim?: { claimName: string };
  ephemeral?: object;
}

export interface PodSpec {
  nodeName?: string;
  schedulerName?: string;
  resourceClaims?: { name: string }[];
  priority?: number;
  terminationGracePeriodSeconds?: number;
  volumes?: Volume[];
  containers?: Container[];
  initContainers?: Container[];
  resources?: ResourceRequirements;
  overhead?: ResourceList;
  hostNetwork?: boolean;
  nodeSelector?: Record<string, string>;
  affinity?: Affinity;
  tolerations?: Toleration[];
  topologySpreadConstraints?: SpreadConstraint[];
}

export interface Pod extends KubeObject {
  metadata: ObjectMeta & { deletionGracePeriodSeconds?: number };
  spec: PodSpec;
  status: {
    phase?: string;
    startTime?: string;
    nominatedNodeName?: string;
    conditions?: { type: string; status: string; reason?: string; message?: string }[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export interface Node extends KubeNode {
  status: KubeNode['status'] & { capacity?: ResourceList; allocatable?: ResourceList };
}

export interface DaemonSet extends KubeObject {
  spec: { template: { metadata?: { labels?: Record<string, string> }; spec: PodSpec } };
}

export interface VolumeClaim extends KubeObject {
  metadata: ObjectMeta & { ownerReferences?: { uid?: string }[] };
  spec: { volumeName?: string; storageClassName?: string; accessModes?: string[] };
  status?: { phase?: string };
}

export interface PersistentVolume extends KubeObject {
  spec: { nodeAffinity?: { required?: NodeSelector }; csi?: { driver: string; volumeHandle: string } };
}

export interface CsiNode extends KubeObject {
  spec: { drivers?: { name: string; allocatable?: { count?: number } }[] | null };
}

export interface CsiDriver extends KubeObject {
  spec: { storageCapacity?: boolean };
}

export interface StorageClass extends KubeObject {
  provisioner?: string;
  volumeBindingMode?: string;
  allowedTopologies?: { matchLabelExpressions?: { key: string; values: string[] }[] }[];
}
