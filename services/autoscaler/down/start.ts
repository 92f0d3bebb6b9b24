// Starts the removal of the unneeded Nodes whose time has come.

import { RemovalKind } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { resumedAt } from '../../../libs/model/fleet/mode.js';
import type { DecisionBuilder } from '../decision.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Candidate } from './assess.js';

const MAX_REMOVALS = 10;

/** The end of the pause that holds for every set. */
export function cooldownEnd({ recorded, options }: ClusterState): number {
  return Math.max(
    recorded.removedAt + options.delayAfterDelete,
    recorded.removalFailedAt + options.delayAfterFailure,
  );
}

export function startRemovals(
  unneeded: Candidate[],
  clusterState: ClusterState,
  decision: DecisionBuilder,
): void {
  const running = Object.values(clusterState.recorded.removals);
  let room = MAX_REMOVALS - running.length;
  let draining = running.some(({ drains }) => drains);

  for (const candidate of unneeded) {
    const { group, machine, node, ready, empty, detail } = candidate;
    const dueAt = dueTimeOf(candidate, clusterState);
    if (dueAt > clusterState.now) decision.scanAt = Math.min(decision.scanAt, dueAt);
    if (dueAt > clusterState.now || room <= 0 || (draining && !empty) || decision.hasOrderFor(group.set))
      continue;
    room--;
    draining ||= !empty;
    const { name, uid } = node.metadata;
    if (clusterState.observeOnly) {
      decision.withheld.push(`remove Node ${name}, which is unneeded`);
      continue;
    }
    const [kind, why] = !ready
      ? [RemovalKind.UNREADY, 'it is not ready']
      : empty
        ? [RemovalKind.EMPTY, 'it is empty']
        : [RemovalKind.UNDERUTILIZED, `${detail}, and fit elsewhere`];
    const seconds = Math.round((clusterState.now - candidate.since) / 1000);
    decision.record('removalStarted', {
      machine: machine.ref,
      node: name,
      nodeUid: uid,
      kind,
      drains: !empty,
      detail: `${why}; unneeded for ${seconds}s`,
    });
  }
}

/** A scale-up pauses only its own set. */
function dueTimeOf({ group, since, ready }: Candidate, clusterState: ClusterState): number {
  const { unneededTime, unreadyTime } = group.options;
  const afterAdd = (group.record?.grownAt ?? 0) + clusterState.options.delayAfterAdd;
  // A restored log holds timers that ran while nobody looked.
  const from = Math.max(since, resumedAt(clusterState.fleet));
  return Math.max(from + (ready ? unneededTime : unreadyTime), afterAdd, cooldownEnd(clusterState));
}
