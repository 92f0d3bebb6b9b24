// The pods that will need another Node, though they are still bound to one that is dead or leaving.

import { DrainCause } from '../../../libs/gen/drover/v1/log.js';
import { conditionOf, isReady } from '../../../libs/kube/objects.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { isCondemned, isLeaving } from '../../../libs/model/queries/removals.js';
import { autoscalerGrantOf } from '../../../libs/model/queries/scale-down.js';
import { matches } from '../../../libs/resources/selector.js';
import { parseDuration } from '../../../libs/schema/duration.js';
import type { DecisionBuilder } from '../decision.js';
import { MINUTE } from '../options.js';
import { machineOfNode } from './claims.js';
import type { ClusterState } from './cluster-state.js';
import { hasBrokenDown } from './nodes.js';
import { isMadeAgain, mustLeave, outlastsItsNode } from './pods.js';

/** A kubelet that reports trouble often recovers. One that is silent has been so for a while already. */
const RECOVERY_MS = MINUTE;
/** A health check that acts this soon brings a replacement about as early as a scale-up would. */
const SOON_MS = MINUTE;
const REMEDIATION_MS = 5000;

export interface Displacement {
  pods: ReadonlyMap<Node, Pod[]>;
  /** The Nodes that have stopped working, and are not leaving. */
  down: ReadonlySet<Node>;
  /** The leaving Nodes whose drain waits for room. Until it has that, they stay a domain to spread over. */
  held: Node[];
}

export function displacementOf(clusterState: ClusterState, decision: DecisionBuilder): Displacement {
  const { cluster, fleet, leaving, nodeStates, podsByNode, options, now } = clusterState;
  const pods = new Map<Node, Pod[]>();
  const down = new Set<Node>();
  const held: Node[] = [];
  const movingOff = ({ metadata }: Node) =>
    (podsByNode.get(metadata.name) ?? []).filter((pod) => mustLeave(pod, options, now) && isMadeAgain(pod));

  for (const node of cluster.nodes) {
    if (nodeStates.get(node) === 'ready' && !leaving.has(node)) continue;
    const machine = machineOfNode(node, fleet);
    if (machine && leaving.has(node)) {
      if (!givesUpItsPods(machine, fleet)) continue;
      pods.set(node, movingOff(node));
      if (machine.drain?.cause === DrainCause.NO_ROOM) held.push(node);
    } else if (machine ? hasBrokenDown(node, machine) : !isReady(node)) {
      down.add(node);
      const moving = movingOff(node).filter((pod) => !outlastsItsNode(pod));
      if (moving.length > 0 && decision.hasPassed(countsAsDeadAt(node, machine, fleet)))
        pods.set(node, moving);
    }
  }
  return { pods, down, held };
}

function givesUpItsPods(machine: Machine, fleet: Fleet): boolean {
  if (machine.deletion) return true;
  // An unneeded Node stays if room is short. A condemned one is a moment away from its deletion, and only
  // then is its replacement counted as on its way.
  if (autoscalerGrantOf(machine, fleet) || isCondemned(machine, fleet)) return false;
  return machine.drain !== undefined && isLeaving(machine, fleet);
}

const readinessOf = (node: Node) => conditionOf(node, 'Ready')?.status;

function countsAsDeadAt(node: Node, machine: Machine | undefined, fleet: Fleet): number {
  if (!machine?.node) return 0;
  // The controller is about to record since when.
  if (machine.node.ready) return Number.POSITIVE_INFINITY;
  const readiness = readinessOf(node);
  const remediations = fleet
    .healthChecks()
    .filter(
      ({ ref, spec }) => ref.namespace === machine.ref.namespace && matches(spec.selector, machine.labels),
    )
    .flatMap(({ spec }) => spec.unhealthyConditions)
    .filter(({ type, status }) => type === 'Ready' && status === readiness)
    .map(({ timeout }) => parseDuration(timeout) ?? 0)
    .filter((timeout) => timeout <= SOON_MS);
  const forRemediation = remediations.length > 0 ? Math.min(...remediations) + REMEDIATION_MS : 0;
  return machine.node.readinessSince + Math.max(forRemediation, readiness === 'False' ? RECOVERY_MS : 0);
}
