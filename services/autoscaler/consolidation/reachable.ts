// The layout that scale-down and consolidation would reach, whether they are on or not.

import { NodeVerdict } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import type { MovePlanned } from '../../../libs/gen/drover/v1/move_log.js';
import { isUnneeded } from '../../../libs/model/autoscaler/state.js';
import { DecisionBuilder } from '../decision.js';
import { assess } from '../down/assess.js';
import { forecast, pendingPods } from '../forecast.js';
import { wantedRoom } from '../headroom/wanted.js';
import type { Solver } from '../solver/problem.js';
import type { ClusterState } from '../state/cluster-state.js';
import { displacementOf } from '../state/displaced.js';
import { isGroup } from '../state/groups.js';
import { pose } from './pose.js';
import { pricedMove } from './priced-move.js';
import { whyUnpriced } from './sources.js';

/** A set that is close to its maximum needs several plans. */
const ROUNDS = 4;
const AT_MINIMUM: NodeVerdict[] = [NodeVerdict.SET_AT_MINIMUM, NodeVerdict.CLUSTER_AT_MINIMUM];
const UNBOUNDED = { min: 0, max: Number.POSITIVE_INFINITY };

export interface ReachableLayout {
  /** An unneeded Node is a move of its own. */
  moves: MovePlanned[];
  hourlySaving: number;
  /** Why each other Node stays, by its name. */
  stays: Record<string, string>;
  /** How many sets of fixed size were taken to be autoscaled, without bounds. */
  assumedAutoscaled: number;
}

/**
 * Timers and budgets' windows only put a saving off, so they are left aside. A set of fixed size takes part if its
 * uid is in `choosing`, or if no set is autoscaled.
 */
export async function reachableLayout(
  found: ClusterState,
  solve: Solver,
  choosing: string[] = [],
): Promise<ReachableLayout> {
  const sets = found.sets.map((each) => {
    const takesPart = found.groups.length === 0 || choosing.includes(each.set.ref.uid);
    return takesPart && !isGroup(each) ? { ...each, bounds: UNBOUNDED } : each;
  });
  const options = { ...found.options, optimizeCost: true, scaleDown: true };
  const clusterState = { ...found, sets, groups: sets.filter(isGroup), options };
  const scratch = new DecisionBuilder(clusterState);
  const demand = {
    pending: pendingPods(clusterState, scratch),
    displacement: displacementOf(clusterState, scratch),
  };
  const outlook = {
    forecast: forecast(clusterState, demand, scratch),
    wanted: wantedRoom(clusterState, scratch),
  };
  const verdicts = assess(clusterState, outlook, (source) => !whyUnpriced(source, clusterState), scratch);
  const unneeded = verdicts
    .filter(isUnneeded)
    .map(({ node }) => ({ remove: [node], add: [], destinations: [], pods: 0 }));
  const solution = await solve({ ...pose(clusterState, outlook, () => undefined), rounds: ROUNDS });
  const moves = [...unneeded, ...solution.moves].flatMap(
    (move, index) => pricedMove(move, `${index + 1}`, clusterState) ?? [],
  );
  const hourlySaving = moves.reduce((sum, move) => sum + move.hourlySaving, 0);
  const assumedAutoscaled = clusterState.groups.length - found.groups.length;
  // To the planner a minimum is one more bound, so it only says that it found nothing.
  const stays = { ...solution.stays };
  for (const { node, verdict, detail } of verdicts)
    if (node in stays && AT_MINIMUM.includes(verdict)) stays[node] = detail;
  return { moves, hourlySaving, stays, assumedAutoscaled };
}
