import { isDaemon } from '../../../libs/kube/pods.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import { hostOf } from '../../../libs/scheduler/host.js';
import { requestsOf } from '../../../libs/scheduler/resources.js';
import { NodeLabel } from '../../../libs/schema/well-known.js';
import { acceleratorsIn, devicesIn, NVIDIA_GPU } from '../state/accelerators.js';
import type { ClusterState } from '../state/cluster-state.js';
import { hintedAccelerator, offersDevicesByClaim } from '../state/from-zero.js';
import type { Group } from '../state/groups.js';
import { takesRoom } from '../state/pods.js';

export interface Utilization {
  underused: boolean;
  /** For people. */
  detail: string;
}

/** The largest share that pods request of its CPU, its memory or a device. With accelerators, only devices count. */
export function utilizationOf(
  node: Node,
  pods: readonly Pod[],
  { set, options: limits }: Group,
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
  const accelerators = acceleratorsIn(allocatable, labels, hintedAccelerator(set));
  const hasGpus = accelerators.length > 0 || (NodeLabel.accelerator in labels && !offersDevicesByClaim(set));
  const [first = NVIDIA_GPU, ...others] = hasGpus
    ? [...accelerators, ...devicesIn(allocatable)]
    : ['cpu', 'memory', ...devicesIn(allocatable)];
  const { resource, share } = others
    .map(shareOf)
    .reduce((most, each) => (each.share > most.share ? each : most), shareOf(first));
  return {
    underused: share <= (hasGpus ? limits.gpuUtilizationThreshold : limits.utilizationThreshold),
    detail: `pods request ${Math.round(share * 100)}% of its ${resource}`,
  };
}
