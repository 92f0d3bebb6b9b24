// Which taints are only of one Node at one time.

import { TO_BE_DELETED } from './marks.js';
import type { KubeNode } from './objects.js';
import { SHUNNED } from './steering.js';

/** On a Node: the keys of the taints that it had before it was first ready, and that nothing else explains. */
export const REGISTERED_TAINTS = 'drover.dev/registered-taints';
/** On a new Node: the keys of its Machine's taints that it came with, or that were put back once. */
export const WATCHED_TAINTS = 'drover.dev/watched-taints';
/** Those of them that were then taken off, which shows that an agent lifts them. */
export const LIFTED_TAINTS = 'drover.dev/lifted-taints';

const OF_CONDITIONS = 'node.kubernetes.io/';
const STARTUP_PREFIXES = [
  'startup-taint.cluster-autoscaler.kubernetes.io/',
  'ignore-taint.cluster-autoscaler.kubernetes.io/',
  'readiness.k8s.io/',
  'nidhogg.uswitch.com/',
  'skyhook.nvidia.com',
];
/** As network, storage and mesh agents name theirs, such as `node.cilium.io/agent-not-ready`. */
const STARTUP_NAME =
  /(not[-_]?ready|unready|(un|not-?)initialized|initializing|unregistered|startup-taint)$/i;
/** The keys by which Nodes are commonly set aside. */
const RESERVING_KEY =
  /^(os|sku|dedicated|CriticalAddonsOnly|node-role\.kubernetes\.io\/.*|(nvidia|amd)\.com\/gpu|aws\.amazon\.com\/neuron)$/;
const PASSING_PREFIXES = [
  OF_CONDITIONS,
  'node.cloudprovider.kubernetes.io/',
  'status-taint.cluster-autoscaler.kubernetes.io/',
  TO_BE_DELETED,
  SHUNNED,
  'DeletionCandidateOfClusterAutoscaler',
];

/** An agent lifts it once the Node is ready for pods. `configured` is the ClusterAutoscaler's `startupTaints`. */
export function isStartupTaint({ key }: { key: string }, configured: readonly string[]): boolean {
  return (
    configured.includes(key) ||
    STARTUP_PREFIXES.some((prefix) => key.startsWith(prefix)) ||
    (STARTUP_NAME.test(key) && !key.startsWith(OF_CONDITIONS))
  );
}

export const isReservingTaint = ({ key }: { key: string }) => RESERVING_KEY.test(key);

/** Its key alone shows that it says nothing of the next Node. */
export function isPassingTaint(taint: { key: string }, configured: readonly string[]): boolean {
  return isStartupTaint(taint, configured) || PASSING_PREFIXES.some((prefix) => taint.key.startsWith(prefix));
}

/** Those that keep pods off, and are neither `declared` nor known to pass. */
export function unexplainedTaintsOf(
  { spec: { taints = [] } }: KubeNode,
  declared: readonly { key: string }[],
  configured: readonly string[],
) {
  return taints.filter(
    (taint) =>
      taint.effect !== 'PreferNoSchedule' &&
      !isPassingTaint(taint, configured) &&
      !declared.some(({ key }) => key === taint.key),
  );
}

export const keysIn = ({ metadata }: KubeNode, annotation: string) =>
  metadata.annotations?.[annotation]?.split(',') ?? [];

export const taintText = ({ key, value, effect }: { key: string; value?: string; effect: string }) =>
  `${key}${value ? `=${value}` : ''}:${effect}`;

/** Undefined unless the text is as `taintText` gives it. */
export function parseTaint(text: string) {
  const [, key, value, effect] =
    /^([^=:]+)(?:=([^:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)$/.exec(text) ?? [];
  return key && effect ? { key, value, effect } : undefined;
}
