// The pending pods for which the model has room as the cluster stands, though the scheduler has refused them.

import { DisputeStage } from '../../libs/gen/drover/v1/autoscaler_log.js';
import type { Pod } from '../../libs/kube/scheduling.js';
import type { Host } from '../../libs/scheduler/host.js';
import { likenessOf } from '../../libs/scheduler/likeness.js';
import type { Simulation } from '../../libs/scheduler/simulation.js';
import { groupBy } from '../../libs/util/collections.js';
import type { DecisionBuilder } from './decision.js';
import type { ClusterState } from './state/cluster-state.js';

/** Every Node that turns ready has pods that fit it for a moment. That is not worth a commit. */
export const NOTEWORTHY_MS = 3000;

/** Alike pods that the scheduler has refused, each of which would fit a Node if it came alone. */
export interface Refused {
  likeness: string;
  pods: [Pod, ...Pod[]];
  /** Fits the first. */
  node: string;
  /** From when the scheduler has had the chance to place them, and has placed none. */
  since: number;
  /** They get Nodes only by `tryNewNodes`, since the model's word on them is worth nothing. */
  disputed: boolean;
}

export function refusedThoughFitting(
  pending: Pod[],
  { simulation, isReal }: { simulation: Simulation; isReal(host: Host): boolean },
  { sightings, recorded, tuning, now }: ClusterState,
  decision: DecisionBuilder,
): Refused[] {
  const fitting = pending.flatMap((pod) => {
    const node = simulation.findHost(pod, isReal);
    return node ? { pod, node } : [];
  });
  return [...groupBy(fitting, ({ pod }) => likenessOf(pod))].map(([likeness, [first, ...rest]]) => {
    const pods: Refused['pods'] = [first.pod, ...rest.map(({ pod }) => pod)];
    const last = sightings.get(likeness);
    const since = last && !last.awaitsNode && pods.length >= last.pods ? last.since : now;
    decision.sightings.set(likeness, { since, pods: pods.length, awaitsNode: false });
    const known = recorded.disputes[likeness];
    const disputed =
      (known !== undefined && known.stage !== DisputeStage.OVER) ||
      decision.hasPassed(since + Math.min(NOTEWORTHY_MS, tuning.schedulerPatience));
    return { likeness, pods, node: first.node, since, disputed };
  });
}
