// The fields that Drover reads of Kubernetes objects, as they are on the wire.
import { jsonEqual } from '../util/json.js';

/** A Node with either label is of the control plane. */
export const CONTROL_PLANE_LABELS = [
  'node-role.kubernetes.io/control-plane',
  'node-role.kubernetes.io/master',
];

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { kind: string; name: string; controller?: boolean }[];
}

export interface KubeObject {
  metadata: ObjectMeta;
}

export interface KubeList<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[];
}

export interface KubeStatus {
  code?: number;
  message?: string;
  details?: { causes?: { reason?: string; message?: string }[] };
}

export interface NodeCondition {
  type: string;
  status: string;
  lastTransitionTime?: string;
}

export interface KubeNode extends KubeObject {
  spec: {
    providerID?: string;
    unschedulable?: boolean;
    taints?: { key: string; value?: string; effect: string; timeAdded?: string }[];
  };
  status: {
    conditions?: NodeCondition[];
    addresses?: { type: string; address: string }[];
    volumesAttached?: { name: string }[];
  };
}

export interface KubePod extends KubeObject {
  spec: { nodeName?: string };
  status: { phase?: string };
}

export function conditionOf(node: KubeNode, type: string): NodeCondition | undefined {
  return node.status.conditions?.find((condition) => condition.type === type);
}

export function isReady(node: KubeNode): boolean {
  return conditionOf(node, 'Ready')?.status === 'True';
}

/** Its kubelet posts a status, ready or not. The cluster sets Ready=Unknown once that stops. */
export function reportsIn(node: KubeNode): boolean {
  return isReady(node) || conditionOf(node, 'Ready')?.status === 'False';
}

export function qualifiedName({ metadata: { namespace, name } }: KubeObject): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Most updates of a Node are heartbeats, which change nothing that is kept. */
export function sameButForVersion(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
  const bare = (object: KubeObject | undefined) =>
    object && { ...object, metadata: { ...object.metadata, resourceVersion: '' } };
  return jsonEqual(bare(before), bare(after));
}
