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

// A scheduler that is busy may not have come to a pod again. It has an empty queue once it has been quiet for this
// share of the patience. One that is never quiet gets this many times the patience.
const QUIET_SHARE = 1 / 3;
const LONGEST_QUEUE = 10;

/** Alike pods that the scheduler has refused, each of which would fit a Node if it came alone. */
export interface Refused {
  likeness: string;
  pods: [Pod, ...Pod[]];
  /** Fits the first. */
  node: string;
  /** When the scheduler will have had its chance to place them, if it places none. */
  believedAt: number;
  /** They get Nodes only by `tryNewNodes`, since the model's word on them is worth nothing. */
  disputed: boolean;
}

export function refusedThoughFitting(
  pending: Pod[],
  { simulation, isReal }: { simulation: Simulation; isReal(host: Host): boolean },
  { sightings, scheduler, recorded, tuning, now }: ClusterState,
  decision: DecisionBuilder,
): Refused[] {
  const fitting = pending.flatMap((pod) => {
    const node = simulation.findHost(pod, isReal);
    return node ? { pod, node } : [];
  });
  return [...groupBy(fitting, ({ pod }) => likenessOf(pod))].map(([likeness, [first, ...rest]]) => {
    const pods: Refused['pods'] = [first.pod, ...rest.map(({ pod }) => pod)];
    const last = sightings.get(likeness);
    const unbroken = last && !last.awaitsNode && pods.length >= last.pods ? last : undefined;
    const since = unbroken?.since ?? now;
    const judged = unbroken?.judged || pods.some(({ metadata }) => scheduler.refused.has(metadata.uid));
    decision.sightings.set(likeness, { since, judged, pods: pods.length, awaitsNode: false });
    const patience = tuning.schedulerPatience;
    const caughtUpAt = Math.min(
      scheduler.activeAt + patience * QUIET_SHARE,
      since + patience * LONGEST_QUEUE,
    );
    const believedAt = Math.max(since + patience, judged ? 0 : caughtUpAt);
    const known = recorded.disputes[likeness];
    const disputed =
      (known !== undefined && known.stage !== DisputeStage.OVER) ||
      decision.hasPassed(since + Math.min(NOTEWORTHY_MS, patience));
    return { likeness, pods, node: first.node, believedAt, disputed };
  });
}
