import { Commit } from '../../../libs/gen/drover/v1/log.js';
import type { MovePlanned } from '../../../libs/gen/drover/v1/move_log.js';
import { event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { allowedSizesOf } from '../../../libs/model/queries/allowed-sizes.js';
import { billsOf, hourlyOf } from '../../../libs/model/queries/spend.js';
import { SetOption } from '../../../libs/resources/set-options.js';
import { groupBy } from '../../../libs/util/collections.js';
import {
  amountOf,
  type ClusterAnswer,
  type CostQuestion,
  type Layout,
  type PlannedMove,
} from '../../../libs/views/cost.js';
import { reachableLayout } from '../consolidation/reachable.js';
import { optionsOf, withDefaults } from '../options.js';
import type { Solver } from '../solver/problem.js';
import { type ClusterState, clusterStateOf } from '../state/cluster-state.js';
import type { ClusterSnapshot, World } from '../world.js';
import { clusterCostOf, useOf } from './shares.js';

const MOST_MOVES = 200;
const MOST_REASONS = 50;

export async function answerOf(
  { withLayout, withUse, instanceTypes }: CostQuestion,
  world: World,
  cluster: ClusterSnapshot,
  solve: Solver,
): Promise<ClusterAnswer> {
  const fleet = instanceTypes ? withInstanceTypes(world.fleet, instanceTypes, world.now) : world.fleet;
  const state = clusterStateOf({ ...world, fleet }, cluster, optionsOf(fleet) ?? withDefaults({}));
  const [cost, use] = [clusterCostOf(state), withUse ? useOf(state) : undefined];
  return {
    cluster: { ...cost, layout: withLayout ? await layoutOf(state, instanceTypes, solve) : undefined },
    use,
  };
}

/** A private copy, in which every set may choose among these. One that none suits, as on another cloud, keeps its own. */
function withInstanceTypes(fleet: Fleet, patterns: string, time: number): Fleet {
  const copy = fleet.copy(time);
  const set = { [SetOption.instanceTypes]: patterns };
  const kind = event('annotationsChanged', { set, removed: [] });
  const suited = fleet
    .machineSets()
    .filter(
      (each) =>
        allowedSizesOf({ ...each, annotations: { ...each.annotations, ...set } }, fleet).suitable.length > 0,
    );
  for (const { ref: object } of suited)
    copy.apply({
      commit: Commit.fromPartial({ object, time, events: [{ kind }] }),
      sequence: copy.position + 1,
    });
  return copy;
}

async function layoutOf(state: ClusterState, instanceTypes: string, solve: Solver): Promise<Layout> {
  // The fleet moves on during the search.
  const hourly = hourlyOf(billsOf(state.fleet));
  // Only the autoscaler chooses sizes, so a set can choose only if it is autoscaled.
  const choosing = state.fleet
    .machineSets()
    .filter(({ annotations }) => instanceTypes && annotations[SetOption.instanceTypes] === instanceTypes)
    .map(({ ref }) => ref.uid);
  const { moves, hourlySaving, stays, assumedAutoscaled } = await reachableLayout(state, solve, choosing);
  const assumed = state.groups.length > 0 ? 'every fixed set that the types suit' : 'every set';
  const assumptions = [
    assumedAutoscaled > 0 && `${assumed} is autoscaled, with no minimum or maximum`,
    instanceTypes && `every set may choose among ${instanceTypes}`,
  ].flatMap((each) => each || []);
  const { optimizeCost, scaleDown } = state.options;
  return {
    cost: amountOf(hourly - hourlySaving),
    saving: amountOf(hourlySaving),
    enabled: optimizeCost && scaleDown && !state.observeOnly && assumptions.length === 0,
    assumptions,
    moveCount: moves.length,
    moves: moves.slice(0, MOST_MOVES).map(moveOf),
    staying: [...groupBy(Object.values(stays), (reason) => reason)]
      .map(([reason, alike]) => ({ reason, nodes: alike.length }))
      .sort((a, b) => b.nodes - a.nodes)
      .slice(0, MOST_REASONS),
  };
}

function moveOf({ remove, add, pods, hourlySaving }: MovePlanned): PlannedMove {
  return {
    remove: remove.map(({ node, machine, instanceType }) => ({
      node,
      machine: machine?.name ?? '',
      instanceType,
    })),
    add: add.map(({ machineSet, instanceType, zone, market }) => ({
      set: machineSet?.name ?? '',
      instanceType,
      zone,
      market,
    })),
    pods,
    saving: amountOf(hourlySaving),
  };
}
