import type { KubeNode } from '../../../libs/kube/objects.js';

/** The attached cluster's Nodes, as this process last saw them. */
export interface ClusterView {
  attached: boolean;
  /** False while the API is down or the watch is in doubt. Then nothing below is evidence (P6). */
  fresh: boolean;
  /** When this process first had a fresh view. */
  watchingSince: number;
  nodes(): KubeNode[];
  node(name: string): KubeNode | undefined;
  withProviderId(providerId: string): KubeNode[];
  withInternalIp(address: string): KubeNode[];
}

export const NO_CLUSTER_VIEW: ClusterView = {
  attached: false,
  fresh: false,
  watchingSince: 0,
  nodes: () => [],
  node: () => undefined,
  withProviderId: () => [],
  withInternalIp: () => [],
};
