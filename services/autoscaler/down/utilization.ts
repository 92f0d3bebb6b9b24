import { isDaemon } from '../../../libs/kube/pods.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import { hostOf } from '../../../libs/scheduler/host.js';
import { requestsOf } from '../../../libs/scheduler/resources.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import { ACCELERATOR, GPU } from '../state/nodes.js';
import { takesRoom } from '../state/pods.js';

export interface Utilization {
  underused: boolean;
  /** For people. */
  detail: string;
}

/** The larger of the CPU and memory shares that pods request. On a GPU Node only the GPUs count. */
export function utilizationOf(
  node: Node,
  pods: readonly Pod[],
  { options: limits }: Group,
  { options, now }: ClusterState,
): Utilization {
  const { allocatable, labels } = hostOf(node);
  const counted = pods.filter((pod) => takesRoom(pod, options, now));
  const shareOf = (resource: string) => {
    let [used, available] = [0, allocatable[resource] ?? 0];
    for (const pod of counted) {
      const amount = requestsOf(pod)[resource] ?? 0;
      if (options.ignoreDaemonSets && isDaemon(pod)) available -= amount;
      else used += amount;
    }
    return { resource, share: used === 0 ? 0 : used / Math.max(available, used) };
  };
  const hasGpus = (allocatable[GPU] ?? 0) > 0 || labels[ACCELERATOR] !== undefined;
  const [cpu, memory] = [shareOf('cpu'), shareOf('memory')];
  const { resource, share } = hasGpus ? shareOf(GPU) : cpu.share >= memory.share ? cpu : memory;
  return {
    underused: share <= (hasGpus ? limits.gpuUtilizationThreshold : limits.utilizationThreshold),
    detail: `pods request ${Math.round(share * 100)}% of its ${resource}`,
  };
}
