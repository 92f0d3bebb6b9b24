// A Node's state, as the autoscaler counts it.

import { TO_BE_DELETED } from '../../../libs/kube/marks.js';
import { conditionOf, isReady } from '../../../libs/kube/objects.js';
import type { Node, Taint } from '../../../libs/kube/scheduling.js';
import { hostOf } from '../../../libs/scheduler/host.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { MINUTE, type Options } from '../options.js';

export const GPU = 'nvidia.com/gpu';
export const ACCELERATOR = 'cluster-api/accelerator';

const STARTUP_MS = 15 * MINUTE;
const UNREADY_TAINTS = ['not-ready', 'disk-pressure', 'network-unavailable'].map(
  (name) => `node.kubernetes.io/${name}`,
);
const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';
const STARTUP_PREFIXES = ['startup-taint', 'ignore-taint'].map(
  (name) => `${name}.cluster-autoscaler.kubernetes.io/`,
);
const PASSING_PREFIXES = [
  'node.kubernetes.io/',
  'node.cloudprovider.kubernetes.io/',
  'status-taint.cluster-autoscaler.kubernetes.io/',
  TO_BE_DELETED,
  'DeletionCandidateOfClusterAutoscaler',
];

export type NodeState = 'ready' | 'notStarted' | 'unready' | 'suspended';

/** What a Machine's Node is yet to get when it first turns ready. */
interface Expected {
  gpus: boolean;
}

function isStartupTaint({ key }: Taint, { startupTaints }: Options): boolean {
  return (
    key === UNINITIALIZED ||
    startupTaints.includes(key) ||
    STARTUP_PREFIXES.some((prefix) => key.startsWith(prefix))
  );
}

/** Says something of one Node at one time, and nothing of the next Node of its set. */
export function isPassingTaint(taint: Taint, options: Options): boolean {
  return isStartupTaint(taint, options) || PASSING_PREFIXES.some((prefix) => taint.key.startsWith(prefix));
}

/** It has a startup taint, or an accelerator that it does not offer yet. */
export function isUnfinished(node: Node, options: Options): boolean {
  const { labels, taints, allocatable } = hostOf(node);
  return (
    taints.some((taint) => isStartupTaint(taint, options)) ||
    (labels[ACCELERATOR] !== undefined && !allocatable[GPU])
  );
}

export function nodeStateOf(
  node: Node,
  expected: Expected | undefined,
  options: Options,
  now: number,
): NodeState {
  if (conditionOf(node, 'Suspended')?.status === 'True') return 'suspended';
  const { taints, allocatable } = hostOf(node);
  const hasGpus = (allocatable[GPU] ?? 0) > 0;
  const ready =
    isReady(node) &&
    ['DiskPressure', 'NetworkUnavailable'].every((type) => conditionOf(node, type)?.status !== 'True') &&
    !taints.some(({ key }) => UNREADY_TAINTS.includes(key)) &&
    !isUnfinished(node, options);
  if (now - Date.parse(node.metadata.creationTimestamp) >= STARTUP_MS) return ready ? 'ready' : 'unready';

  // The annotation comes with the Machine's labels and taints, just after the Node registers.
  const complete =
    !expected ||
    (node.metadata.annotations?.[Annotation.machine] !== undefined && (hasGpus || !expected.gpus));
  return ready && complete ? 'ready' : 'notStarted';
}

/** A few broken Nodes are normal. So many mean a fault that more Nodes, or fewer, would not mend. */
export function tooManyUnready(unready: number, all: number): boolean {
  return unready > 3 && unready > 0.45 * all;
}
