import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { clusterAutoscalerSpec, optimizesCost, removalOptions } from '../../libs/model/queries/scale-down.js';
import type { ClusterAutoscalerSpec } from '../../libs/resources/autoscalers.js';
import type { GroupOptions } from '../../libs/resources/node-group.js';
import { parseDuration } from '../../libs/schema/duration.js';

export const MINUTE = 60_000;
export const GIB = 2 ** 30;

export type Options = ReturnType<typeof withDefaults>;

/** Undefined unless there is a ClusterAutoscaler. */
export function optionsOf(fleet: Fleet): Options | undefined {
  const spec = clusterAutoscalerSpec(fleet);
  return spec && withDefaults(spec, optimizesCost(fleet));
}

export function withDefaults(spec: ClusterAutoscalerSpec, optimizeCost = false) {
  const { resourceLimits = {}, scaleDown, scaleUp } = spec;
  const { cores = { min: 0, max: 320_000 }, memory = { min: 0, max: 6_400_000 }, gpus = [] } = resourceLimits;
  const time = (text: string | undefined, fallback: number) => parseDuration(text ?? '') ?? fallback;
  const group: GroupOptions = {
    utilizationThreshold: Number(scaleDown?.utilizationThreshold ?? 0.5),
    gpuUtilizationThreshold: 0.5,
    unneededTime: time(scaleDown?.unneededTime, 10 * MINUTE),
    unreadyTime: 20 * MINUTE,
    provisionTime: time(spec.maxNodeProvisionTime, 15 * MINUTE),
  };
  return {
    group,
    optimizeCost,
    maxNodes: resourceLimits.maxNodesTotal || Number.POSITIVE_INFINITY,
    cores,
    memoryBytes: { min: memory.min * GIB, max: memory.max * GIB },
    gpus,
    scaleDown: scaleDown?.enabled ?? true,
    delayAfterAdd: time(scaleDown?.delayAfterAdd, 10 * MINUTE),
    ...removalOptions(spec),
    newPodDelay: time(scaleUp?.newPodScaleUpDelay, 0),
    balance: spec.balanceSimilarNodeGroups ?? false,
    balancingIgnoredLabels: spec.balancingIgnoredLabels ?? [],
    ignoreDaemonSets: spec.ignoreDaemonsetsUtilization ?? false,
    keepLocalStorage: spec.skipNodesWithLocalStorage ?? true,
    expanders: spec.expanders?.length ? spec.expanders : (['LeastWaste'] as const),
    enforceMinimum: spec.enforceNodeGroupMinSize === 'Enabled',
    startupTaints: spec.startupTaints ?? [],
    verbose: (spec.logVerbosity ?? 1) >= 4,
  };
}
