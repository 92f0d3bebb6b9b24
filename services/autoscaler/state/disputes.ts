// The Nodes that were added because the scheduler refused pods that seemed to fit.

import { DisputeStage } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { qualifiedName } from '../../../libs/kube/objects.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import type { Dispute } from '../../../libs/model/autoscaler/state.js';
import { likenessOf } from '../../../libs/scheduler/likeness.js';
import type { ClusterState } from './cluster-state.js';

/** The controller dates a Machine, and its clock may be a little behind. */
const SKEW_MS = 250;

/** The names of those of its last try, unless that is known to have helped. */
export function triedNodes({ sets, triedAt }: Dispute, clusterState: ClusterState): string[] {
  return clusterState.sets
    .filter(({ set }) => set.ref.name === sets.at(-1))
    .flatMap(({ members }) => members)
    .flatMap(({ machine, node }) =>
      node && machine.createdAt >= triedAt - SKEW_MS ? node.metadata.name : [],
    );
}

/** For a scale-down, which would otherwise take the model's word again and evict the pods that were helped. */
export function whyKeptByDispute(
  node: string,
  pods: readonly Pod[],
  clusterState: ClusterState,
): string | undefined {
  for (const dispute of Object.values(clusterState.recorded.disputes)) {
    const { stage, helpfulNodes, likeness, workload } = dispute;
    if (stage === DisputeStage.TRYING && triedNodes(dispute, clusterState).includes(node))
      return `it is being tried for the pods of ${workload}`;
    const helped = helpfulNodes.includes(node) && pods.find((pod) => likenessOf(pod) === likeness);
    if (helped)
      return `pod ${qualifiedName(helped)} is like those that the scheduler refused on the other Nodes`;
  }
  return undefined;
}
