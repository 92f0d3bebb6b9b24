// Leads pending pods to the Nodes that were bought for them. The controller cordons such a Node as it registers.
// The scheduler tries a pod's nominated Node first and keeps its room there, but forgets the nomination when the
// pod fits nowhere. So pods are nominated only once the Node could take them, and then it is opened.

import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import { isHeld } from '../../../libs/kube/steering.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { needsOf } from '../../../libs/scheduler/needs.js';
import { NodeLabel } from '../../../libs/schema/well-known.js';
import type { DecisionBuilder } from '../decision.js';
import { machineOfNode } from '../state/claims.js';
import type { ClusterState } from '../state/cluster-state.js';
import { takesPodsOnceOpen } from '../state/nodes.js';

/** A scheduler that has been quiet for so long has finished trying pods on the Nodes that came before. */
const QUIET_MS = 300;
/** One that is never quiet is waited for no longer. */
const PATIENCE_MS = 5000;
/** Pods that spread would crowd into the first zone to have a Node, so it waits this long for the others. */
const SIBLINGS_MS = 15_000;
/** By then the Node opens, with whatever nominations have lasted. */
const LAST_CHANCE_MS = 20_000;

/**
 * A pod that spreads over zones is not nominated: the scheduler would count all that are nominated to a Node
 * against each of them. It takes the room that the others leave.
 */
const spreadsWidely = (pod: Pod) =>
  needsOf(pod).spreads.some(({ scope }) => scope.topologyKey !== NodeLabel.hostname);

/** `planned` gives the Machine of each pending pod that is not nominated yet. */
export function steerArrivals(
  clusterState: ClusterState,
  planned: () => ReadonlyMap<Pod, Machine>,
  decision: DecisionBuilder,
): void {
  const { cluster, fleet, leaving, options, scheduler, now } = clusterState;
  const ready = cluster.nodes.flatMap((node) => {
    const machine = isHeld(node) && !leaving.has(node) ? machineOfNode(node, fleet) : undefined;
    return machine?.node?.ready && takesPodsOnceOpen(node, options)
      ? { node, uid: machine.ref.uid, since: machine.node.readinessSince }
      : [];
  });
  if (ready.length === 0) return;
  const since = Math.min(...ready.map((each) => each.since));
  const nodes = new Map(ready.map(({ uid, node }) => [uid, node]));
  const all = [...planned()];
  const here = all.filter(([, { ref }]) => nodes.has(ref.uid));

  const open = new Set(cluster.nodes.flatMap((node) => (isHeld(node) ? [] : node.metadata.name)));
  const isAwaited = ([pod, { ref, node }]: [Pod, Machine]) =>
    spreadsWidely(pod) && !nodes.has(ref.uid) && !(node?.ready && open.has(node.name));
  const awaitsSiblings = here.some(([pod]) => spreadsWidely(pod)) && all.some(isAwaited);
  if (awaitsSiblings && !decision.hasPassed(since + SIBLINGS_MS)) return;
  const unnominated = now < since + LAST_CHANCE_MS ? here.filter(([pod]) => !spreadsWidely(pod)) : [];
  if (unnominated.length === 0) {
    decision.act({ type: 'openNodes', nodes: [...nodes.values()] });
  } else if (decision.hasPassed(Math.min(scheduler.activeAt + QUIET_MS, since + PATIENCE_MS))) {
    const nominations = unnominated.map(([pod, { ref }]) => ({
      pod,
      node: (nodes.get(ref.uid) as Node).metadata.name,
    }));
    decision.act({ type: 'nominate', nominations });
    decision.hasPassed(since + LAST_CHANCE_MS);
  }
}
