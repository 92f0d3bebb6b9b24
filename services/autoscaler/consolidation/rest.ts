// What keeps consolidation from going round in circles.
import type { Node } from '../../../libs/kube/scheduling.js';
import { AFTERMATH_MS, type Move } from '../../../libs/model/autoscaler/moves.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import { totalRequest } from '../../../libs/scheduler/resources.js';
import type { DecisionBuilder } from '../decision.js';
import { GIB, MINUTE } from '../options.js';
import type { ClusterState } from '../state/cluster-state.js';
import { mustLeave } from '../state/pods.js';

const SHORTEST_REST_MS = 10_000;
const LONGEST_REST_MS = 6 * 60 * MINUTE;
const FORGOTTEN_AFTER_MS = 24 * 60 * MINUTE;
/** A change of the pods' requests by this share makes it another cluster to plan for. */
const NEW_DEMAND = 0.1;

export function rememberedRest({ recorded: { rest }, now }: ClusterState) {
  return rest && now - rest.until < FORGOTTEN_AFTER_MS ? rest : undefined;
}

/** A move that was dropped before it began costs nothing, but must not be planned and dropped at every scan. */
export function restEnd({ recorded: { rest, abandoned } }: ClusterState): number {
  return Math.max(rest?.until ?? 0, ...Object.values(abandoned).map(({ at }) => at + SHORTEST_REST_MS));
}

/** Moves that fail together count once. */
export function restAfter(
  { since }: Move,
  { cause, choice }: { cause: string; choice?: string },
  clusterState: ClusterState,
  decision: DecisionBuilder,
): void {
  const last = rememberedRest(clusterState);
  const known = last?.avoided ?? [];
  const avoided = choice && !known.includes(choice) ? [...known, choice] : known;
  if (last && last.at >= since) {
    const { failures, until } = last;
    if (avoided !== known) decision.record('consolidationRested', { cause, failures, until, avoided });
    return;
  }
  const failures = (last?.failures ?? 0) + 1;
  const first = Math.max(clusterState.options.delayAfterFailure, SHORTEST_REST_MS);
  const until = clusterState.now + Math.min(first * 2 ** (failures - 1), Math.max(first, LONGEST_REST_MS));
  decision.record('consolidationRested', { cause, failures, until, avoided });
}

/** In millicores, with 4 GiB counted as a core. */
export const demandOf = oncePerObject(({ cluster, options, now }: ClusterState) => {
  const pods = cluster.pods.filter((pod) => mustLeave(pod, options, now) && !pod.metadata.deletionTimestamp);
  return totalRequest(pods, 'cpu') + (totalRequest(pods, 'memory') / GIB) * 250;
});

/** Pods that have just moved are not moved again for the same workload. */
export function tookPodsLately({ metadata }: Node, clusterState: ClusterState): boolean {
  const filled = clusterState.recorded.filled[metadata.name];
  if (!filled || clusterState.now - filled.at >= AFTERMATH_MS) return false;
  return Math.abs(demandOf(clusterState) - filled.demand) <= NEW_DEMAND * filled.demand;
}
