// When an unneeded Node's time has come. The controller then removes it, as its limits and budgets allow.

import { type NodeAssessed, NodeVerdict, RemovalKind } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import { resumedAt } from '../../../libs/model/fleet/mode.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { isLeftOver } from '../../../libs/model/queries/moves.js';
import { cooldownEnd, dueOf, MAX_UNNEEDED } from '../../../libs/model/queries/scale-down.js';
import type { DecisionBuilder } from '../decision.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import type { Utilization } from './utilization.js';

export interface Candidate extends Utilization {
  group: Group;
  machine: Machine;
  node: Node;
  ready: boolean;
  /** Those that are there, and the pending ones that are about to land. */
  pods: readonly Pod[];
  empty: boolean;
  /** When it was first found unneeded. */
  since: number;
}

/** A verdict for each unneeded Node. No more of a set are due than may go at once, which keeps the log short. */
export function verdictsOn(
  unneeded: Candidate[],
  clusterState: ClusterState,
  decision: DecisionBuilder,
): NodeAssessed[] {
  const dueIn = new Map<Group, number>();
  return unneeded.map((candidate) => {
    const { group, machine, node, empty, detail } = candidate;
    const waiting = { machine: machine.ref, node: node.metadata.name, verdict: NodeVerdict.UNNEEDED, detail };
    const dueAt = dueTimeOf(candidate, clusterState, decision);
    const earlier = dueIn.get(group) ?? 0;
    if (dueAt > clusterState.now) decision.scanAt = Math.min(decision.scanAt, dueAt);
    if (dueAt > clusterState.now || earlier >= MAX_UNNEEDED) return waiting;
    dueIn.set(group, earlier + 1);
    if (clusterState.observeOnly) {
      decision.withheld.push(`remove Node ${waiting.node}, which is unneeded`);
      return waiting;
    }
    const [kind, why] = kindOf(candidate);
    const seconds = Math.round((clusterState.now - candidate.since) / 1000);
    return {
      ...waiting,
      verdict: NodeVerdict.DUE,
      detail: `${why}; unneeded for ${seconds}s`,
      due: {
        kind,
        drains: !empty,
        graceMs: clusterState.tuning.scaleDownGrace,
        afterAbort: machine.abort?.serial ?? 0,
      },
    };
  });
}

function kindOf({ ready, empty, detail }: Candidate): [RemovalKind, string] {
  if (!ready) return [RemovalKind.UNREADY, 'it is not ready'];
  return empty
    ? [RemovalKind.EMPTY, 'it is empty']
    : [RemovalKind.UNDERUTILIZED, `${detail}, and fit elsewhere`];
}

/** A scale-up pauses only its own set. */
function dueTimeOf(
  { group, machine, since, ready, empty }: Candidate,
  { fleet, options, now }: ClusterState,
  decision: DecisionBuilder,
): number {
  const due = dueOf(machine, fleet);
  if (due && due.foundAt === undefined) return 0;
  const { unneededTime, unreadyTime } = group.options;
  const grownAt = decision.grows(group.set) ? now : (group.record?.grownAt ?? 0);
  // A restored log holds timers that ran while nobody looked.
  const from = Math.max(since, resumedAt(fleet));
  const waited = Math.max(from + (ready ? unneededTime : unreadyTime), grownAt + options.delayAfterAdd);
  return Math.max(
    empty && isLeftOver(machine, group.set, fleet, now) ? 0 : waited,
    cooldownEnd(fleet),
    machine.abort?.retryAt ?? 0,
  );
}
