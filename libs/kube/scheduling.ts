// The fields that decide where a pod can run, and whether it can be moved, as they are on the wire.
import type { KubeNode, KubeObject, ObjectMeta } from './objects.js';

/** Quantities by resource name, such as `{ cpu: '500m' }`. */
export type ResourceList = Record<string, string>;

export type Taint = NonNullable<KubeNode['spec']['taints']>[number];

export interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface KubeSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: Requirement[];
}

export interface Volume {
  name: string;
  hostPath?: object;
  emptyDir?: { medium?: string };
  persistentVolumeClaim?: { claimName: string };
}

export interface PodSpec {
  nodeName?: string;
  priority?: number;
  terminationGracePeriodSeconds?: number;
  volumes?: Volume[];
}

export interface Pod extends KubeObject {
  metadata: ObjectMeta & { deletionGracePeriodSeconds?: number };
  spec: PodSpec;
  status: {
    phase?: string;
    nominatedNodeName?: string;
    conditions?: { type: string; status: string; reason?: string }[];
  };
}

export interface Node extends KubeNode {
  status: KubeNode['status'] & { capacity?: ResourceList; allocatable?: ResourceList };
}

export interface DaemonSet extends KubeObject {
  spec: { template: { metadata?: { labels?: Record<string, string> }; spec: PodSpec } };
}

export interface VolumeClaim extends KubeObject {
  spec: { volumeName?: string; storageClassName?: string };
}

export interface PersistentVolume extends KubeObject {
  spec: object;
}

export interface StorageClass extends KubeObject {
  volumeBindingMode?: string;
}
