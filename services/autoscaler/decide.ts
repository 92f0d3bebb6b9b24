// One decision of the autoscaler: a pure function of its world.

import { type NodeAssessed, NodeVerdict } from '../../libs/gen/drover/v1/autoscaler_log.js';
import { isUnneeded } from '../../libs/model/autoscaler/state.js';
import { autoscalerOf } from '../../libs/model/queries/autoscaler.js';
import type { Decision } from '../../libs/runtime/decision.js';
import { jsonEqual } from '../../libs/util/json.js';
import { followMoves } from './consolidation/follow.js';
import { considerMoves, recordMoves } from './consolidation/plan.js';
import type { Outlook } from './consolidation/pose.js';
import { isLeftToMoves } from './consolidation/sources.js';
import { DecisionBuilder, type Effect, MAX_PER_DECISION } from './decision.js';
import { assess } from './down/assess.js';
import { followRemovals } from './down/removal.js';
import { recordVerdicts } from './down/verdicts.js';
import { forecast, pendingPods } from './forecast.js';
import { discarding, fillRoom } from './headroom/room.js';
import { reportHeadroom } from './headroom/status.js';
import { wantedRoom } from './headroom/wanted.js';
import { type Options, optionsOf, withDefaults } from './options.js';
import { followOrders, recordFindings } from './records.js';
import { type ClusterState, clusterStateOf } from './state/cluster-state.js';
import { displacementOf } from './state/displaced.js';
import { steerArrivals } from './steering/arrivals.js';
import { scaleUp } from './up/scale-up.js';
import { reportLinking, withdraw } from './withdraw.js';
import type { World } from './world.js';

/** Without a ClusterAutoscaler, all that is left to do is to undo what was begun. */
const TURNED_OFF = withDefaults({ scaleDown: { enabled: false } });

const UNHEALTHY =
  'more than 3 Nodes, and more than 45% of all, are not ready, so no Node is removed, and only sets that the fault has spared grow';

/** What a decision saw on its way, for the metrics and for the time of the next scan. */
export interface Observations extends Pick<DecisionBuilder, 'skipped' | 'scanAt' | 'sightings'> {
  /** Undefined unless autoscaling is on and the cluster is in view. */
  clusterState?: ClusterState;
  /** False if an outstanding order put the rest off. */
  complete: boolean;
}

export function decide(world: World): Decision<Effect> & Observations {
  const { fleet, cluster } = world;
  const decision = new DecisionBuilder(world);
  const options = optionsOf(fleet);
  const doubt = doubtOf(world);
  const found = cluster && !doubt ? stateToDecideOn(world, cluster, options) : undefined;
  const complete = !followOrders(world, decision);

  if (complete && found) step(found, options !== undefined, decision);
  if (options && doubt) decision.problems.push(doubt);
  const hindrance = options ? doubt : 'there is no ClusterAutoscaler';
  for (const each of hindrance
    ? wantedRoom({ ...world, groups: [], options: options ?? TURNED_OFF }, decision)
    : [])
    reportHeadroom(each, { unknown: true, hindrance }, decision);
  // A view that is only being set up says nothing new.
  if (complete && (cluster || doubt || !options)) recordNotices(world, decision);
  const { events, effects, skipped, wakeAt, scanAt, sightings } = decision;
  return { events, effects, skipped, wakeAt, scanAt, sightings, complete, clusterState: options && found };
}

function stateToDecideOn(
  world: World,
  cluster: NonNullable<World['cluster']>,
  options: Options | undefined,
): ClusterState {
  const found = clusterStateOf(world, cluster, options ?? TURNED_OFF);
  return options
    ? found
    : { ...found, groups: [], sets: found.sets.map((each) => ({ ...each, bounds: undefined })) };
}

/** Why the view of the cluster is no evidence (P6). */
export function doubtOf({ fleet, cluster }: World): string | undefined {
  const { attached, outage, uid } = fleet.cluster();
  if (!attached) return 'no cluster is attached';
  if (outage) return "the cluster's API is out of reach";
  return cluster && cluster.uid !== uid
    ? "the autoscaler's kubeconfig is for another cluster than the controller's"
    : undefined;
}

function step(found: ClusterState, enabled: boolean, decision: DecisionBuilder): void {
  const demand = {
    pending: enabled ? pendingPods(found, decision) : [],
    displacement: displacementOf(found, decision),
  };
  const wanted = enabled ? wantedRoom(found, decision) : [];
  const isKept = wanted.some(({ pods }) => pods > 0);
  const forecastOnce = once(() => forecast(found, demand, decision));
  const rooms = once(() =>
    isKept ? discarding(forecastOnce().simulation, () => fillRoom(wanted, found, forecastOnce())) : [],
  );

  for (const each of found.sets) {
    recordFindings(each, decision);
    reportLinking(each, found, decision);
  }
  if (enabled) decision.problems.push(...problemsOf(found));
  if (!found.observeOnly) followRemovals(found, { forecast: forecastOnce, rooms }, decision);
  const scalesDown = found.healthy && found.options.scaleDown;
  if (!scalesDown) recordVerdicts([], found, decision);
  if (!isKept) for (const each of wanted) reportHeadroom(each, {}, decision);

  for (const group of found.groups) withdraw(group, { demand, wanted }, found, decision);
  const displaces = enabled && [...demand.displacement.pods.values()].some((pods) => pods.length > 0);
  const asks = demand.pending.length > 0 || displaces || isKept;
  steerArrivals(found, () => forecastOnce().planned, decision);
  scaleUp(found, asks ? forecastOnce() : undefined, isKept ? wanted : [], decision);
  if (!found.observeOnly)
    followMoves(
      found,
      { forecast: forecastOnce, wanted, hasPendingPods: demand.pending.length > 0 },
      decision,
    );
  if (scalesDown && (found.scan || found.observeOnly))
    scan(found, { forecast: forecastOnce(), wanted }, decision);
}

/** Looks for the Nodes that are unneeded, and then for a cheaper layout of the others. */
function scan(found: ClusterState, outlook: Outlook, decision: DecisionBuilder): void {
  const assessed = assess(found, outlook, (source) => isLeftToMoves(source, found), decision);
  const { verdicts, moves } = considerMoves(found, outlook, decision);
  const given = assessed.filter(({ verdict }) => verdict !== NodeVerdict.NEEDED);
  // A Node that its set cannot do without may still give way to a cheaper one.
  const isReplaceable = ({ verdict }: NodeAssessed) => verdict === NodeVerdict.REPLACEABLE;
  const inRisingRank = [
    ...verdicts,
    ...given,
    ...verdicts.filter(isReplaceable),
    ...given.filter(isUnneeded),
  ];
  recordVerdicts(
    [...new Map(inRisingRank.map((each) => [each.machine?.uid, each])).values()],
    found,
    decision,
  );
  recordMoves(moves, found, decision);
}

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

function problemsOf({ healthy, sets, options, cluster }: ClusterState): string[] {
  const table = cluster.priorityTable ?? { problem: 'it does not exist' };
  const lacksPriorities = options.expanders.some((name) => name === 'Priority') && table.problem;
  return [
    ...(healthy ? [] : [UNHEALTHY]),
    ...(lacksPriorities
      ? [`the ConfigMap cluster-autoscaler-priority-expander has no effect: ${table.problem}`]
      : []),
    ...sets.flatMap(({ set, faults }) =>
      faults.map(({ annotation, message }) => `MachineSet ${set.ref.name}: ${annotation} ${message}`),
    ),
  ];
}

function recordNotices({ fleet }: World, decision: DecisionBuilder): void {
  const { problems, withheld } = autoscalerOf(fleet);
  const now = {
    problems: decision.problems.slice(0, MAX_PER_DECISION),
    withheld: decision.withheld.slice(0, MAX_PER_DECISION),
  };
  if (!jsonEqual(now, { problems, withheld })) decision.record('noticesChanged', now);
}
