// Why no Node is added for a pod that waits for one which is ready. The log shows the other waits by itself.

import { isHeld } from '../../../libs/kube/steering.js';
import { workloadOf } from '../../../libs/model/autoscaler/state.js';
import { type DecisionBuilder, MAX_PER_DECISION } from '../decision.js';
import type { Forecast } from '../forecast.js';
import { NOTEWORTHY_MS } from '../sightings.js';
import { machineOfNode } from '../state/claims.js';
import type { ClusterState } from '../state/cluster-state.js';

export function recordExpectations(
  forecast: Forecast | undefined,
  clusterState: ClusterState,
  decision: DecisionBuilder,
): void {
  const { expectations } = clusterState.recorded;
  const found = forecast ? expectationsIn(forecast, clusterState, decision) : new Map<string, string>();
  for (const workload of Object.keys(expectations))
    if (!found.has(workload)) decision.record('roomExpected', { workload, detail: '' });
  for (const [workload, detail] of found)
    if (expectations[workload] !== detail) decision.record('roomExpected', { workload, detail });
}

function expectationsIn(
  { placed, refused }: Forecast,
  { cluster, fleet, nodeStates }: ClusterState,
  decision: DecisionBuilder,
): Map<string, string> {
  const fitting = new Set(refused.flatMap(({ pods }) => pods));
  const nodes = new Map(placed.size > 0 ? cluster.nodes.map((node) => [node.metadata.name, node]) : []);
  const found = new Map<string, string>();
  for (const [pod, name] of placed) {
    const node = nodes.get(name);
    if (!node || isHeld(node) || fitting.has(pod) || found.has(workloadOf(pod))) continue;
    const machine = machineOfNode(node, fleet);
    const link = machine?.node;
    if (machine && !(link?.wasEverReady && decision.hasPassed(link.readinessSince + NOTEWORTHY_MS))) continue;
    const detail =
      nodeStates.get(node) === 'ready'
        ? `Node ${name} will have room once other pods have been placed, and the Nodes that are coming or leaving have done so`
        : `Node ${name} will have room once it has lost its startup taints and shows its accelerators`;
    if (found.set(workloadOf(pod), detail).size >= MAX_PER_DECISION) break;
  }
  return found;
}
