// Whether a pending pod can count on the Node that it is nominated for.
import type { Node } from '../../../libs/kube/scheduling.js';
import { isHeld } from '../../../libs/kube/steering.js';
import { loadOfMachine } from '../../../libs/model/queries/sizes.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import { MINUTE } from '../options.js';
import { machineOfNode } from '../state/claims.js';
import type { ClusterState } from '../state/cluster-state.js';

/** By then a planned Node has been opened, and the scheduler has tried its pods there. */
const BINDING_MS = MINUTE;

/** The names of the Nodes for which a nomination counts. The scheduler may take minutes to notice that one has gone. */
export const nominatingNodes = oncePerObject((clusterState: ClusterState): ReadonlySet<string> => {
  const { cluster, leaving, podsByNode } = clusterState;
  const named = new Set((podsByNode.get('') ?? []).map(({ status }) => status.nominatedNodeName));
  return new Set(
    cluster.nodes
      .filter((node) => named.has(node.metadata.name) && !leaving.has(node) && !hasLapsed(node, clusterState))
      .map(({ metadata }) => metadata.name),
  );
});

/** Drover's own nomination can be wrong, and the scheduler never clears that of a pod that may not preempt. */
function hasLapsed(node: Node, { fleet, podsByNode, now }: ClusterState): boolean {
  const machine = machineOfNode(node, fleet);
  if (!machine?.node || isHeld(node) || !loadOfMachine(machine, fleet)) return false;
  const mayBePreempting = podsByNode
    .get(node.metadata.name)
    ?.some(({ metadata }) => metadata.deletionTimestamp);
  return !mayBePreempting && now - machine.node.readinessSince >= BINDING_MS;
}
