// Where the scheduler keeps refusing pods that seem to fit, it is believed, and a new Node is tried.
// The tries are in the log, so that no restart and no stream of such pods gets more of them.

import { DisputeStage, SchedulerDisputed } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { qualifiedName } from '../../../libs/kube/objects.js';
import { scheduledCondition } from '../../../libs/kube/pods.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { type Dispute, workloadOf } from '../../../libs/model/autoscaler/state.js';
import { placeAll } from '../../../libs/scheduler/move.js';
import { jsonEqual } from '../../../libs/util/json.js';
import { describeDispute } from '../../../libs/views/autoscaler-summary.js';
import { type DecisionBuilder, MAX_PER_DECISION } from '../decision.js';
import type { Forecast } from '../forecast.js';
import { MINUTE } from '../options.js';
import type { Refused } from '../sightings.js';
import type { ClusterState } from '../state/cluster-state.js';
import { triedNodes } from '../state/disputes.js';
import { choose } from './expanders.js';
import { follow, offersFor } from './grow.js';
import type { Plan } from './growth.js';

/** For alike pods, since the last that helped. */
const MAX_TRIES = 3;
/** In the whole cluster, within `REMEMBERED_MS`. */
const MAX_TRIES_IN_VAIN = 6;
const REMEMBERED_MS = 24 * 60 * MINUTE;
/** Each try that helps lets the next add twice the Nodes, up to this. */
const MAX_NODES_PER_TRY = 8;
const NAMED = 50;
const MAX_MESSAGE = 600;

/** Gives a pod for each dispute in which a Node is called for, and no set can give one. */
export function tryNewNodes(forecast: Forecast, plan: Plan, decision: DecisionBuilder): Pod[] {
  const { clusterState, simulation } = plan;
  const { recorded, now } = clusterState;
  const disputes = new Map(
    Object.values(recorded.disputes).map((known) => [known.likeness, withOutcome(known, clusterState)]),
  );
  const stuck: Pod[] = [];

  function next(refused: Refused, known: SchedulerDisputed): SchedulerDisputed {
    const { likeness, pods, believedAt } = refused;
    const awaitNode = () =>
      decision.sightings.set(likeness, { since: now, pods: pods.length, awaitsNode: true, judged: false });
    const waiting = known.tries > 0 ? known : { ...known, stage: DisputeStage.WAITING };
    if (known.stage === DisputeStage.GIVEN_UP && known.tries > 0) return known;
    if (simulation.findHost(pods[0], forecast.isComing)) {
      awaitNode();
      return waiting;
    }
    if (!decision.hasPassed(believedAt)) return waiting;
    if (known.tries >= MAX_TRIES) return { ...known, stage: DisputeStage.GIVEN_UP };
    const inVain = [...disputes.values()]
      .filter(({ triedAt }) => now - triedAt < REMEMBERED_MS)
      .reduce((sum, { tries }) => sum + tries, 0);
    if (inVain >= MAX_TRIES_IN_VAIN) return { ...known, stage: DisputeStage.HELD };
    const set = addNodes(refused, known, plan);
    if (!set && !plan.growth.awaitsOrder()) stuck.push(pods[0]);
    if (!set || clusterState.observeOnly) return { ...known, stage: DisputeStage.WAITING };
    awaitNode();
    return {
      ...known,
      ...wordsOn(refused),
      stage: DisputeStage.TRYING,
      tries: known.tries + 1,
      sets: [...known.sets, set],
      triedAt: now,
      pods: oldestOf(pods).map(qualifiedName),
    };
  }

  for (const refused of forecast.refused.filter(({ disputed }) => disputed)) {
    const { likeness, pods } = refused;
    const known = disputes.get(likeness);
    if (!known && disputes.size >= MAX_PER_DECISION) continue;
    const dispute = next(
      refused,
      known && known.stage !== DisputeStage.OVER ? known : opened(refused, known),
    );
    disputes.set(likeness, dispute);
    if (!jsonEqual(dispute, eventOf(recorded.disputes[likeness])))
      decision.record('schedulerDisputed', dispute);
    const reason = dispute.stage === DisputeStage.TRYING ? 'TriggeredScaleUp' : 'NotTriggerScaleUp';
    if (dispute.stage !== DisputeStage.WAITING)
      decision.act({ type: 'tellPods', pods, reason, message: describeDispute(dispute) });
  }
  return stuck;
}

/**
 * One pod of each dispute keeps a Node that it seems to fit. If the last of those went, the pod would be
 * ordinary demand again, and have a Node bought and removed without end.
 */
export function placeDisputed({ simulation, refused }: Forecast): void {
  placeAll(
    simulation,
    refused.flatMap(({ disputed, pods }) => (disputed ? pods[0] : [])),
  );
}

/** Ends the disputes whose pods wait no more, and forgets those that no longer bound or keep anything. */
export function closeDisputes(
  refused: Refused[],
  clusterState: ClusterState,
  decision: DecisionBuilder,
): void {
  const { recorded, cluster, now } = clusterState;
  for (const known of Object.values(recorded.disputes)) {
    const { likeness, workload, stage, since } = known;
    if (refused.some((each) => each.likeness === likeness)) continue;
    const dispute = { ...withOutcome(known, clusterState), stage: DisputeStage.OVER };
    const bounds = dispute.tries > 0 && (stage !== DisputeStage.OVER || now - since < REMEMBERED_MS);
    const keeps = cluster.nodes.some(({ metadata }) => dispute.helpfulNodes.includes(metadata.name));
    if (!bounds && !keeps) decision.record('disputeForgotten', { likeness, workload });
    else if (!jsonEqual(dispute, eventOf(known))) decision.record('schedulerDisputed', dispute);
  }
}

const eventOf = (dispute: Dispute | undefined) => dispute && SchedulerDisputed.create(dispute);

function opened(refused: Refused, earlier: SchedulerDisputed | undefined): SchedulerDisputed {
  const stage = (earlier?.tries ?? 0) >= MAX_TRIES ? DisputeStage.GIVEN_UP : DisputeStage.WAITING;
  return SchedulerDisputed.create({ ...earlier, ...wordsOn(refused), likeness: refused.likeness, stage });
}

function wordsOn({ pods: [pod], node }: Refused) {
  const said = (scheduledCondition(pod)?.message ?? 'Unschedulable').slice(0, MAX_MESSAGE);
  return { workload: workloadOf(pod), node, said };
}

/** A try has helped only if one of the very pods that it was for runs on its Node. Any others would have anyway. */
function withOutcome(known: Dispute, clusterState: ClusterState): SchedulerDisputed {
  const dispute = SchedulerDisputed.create(known);
  const helpful = triedNodes(known, clusterState).filter((name) =>
    clusterState.podsByNode.get(name)?.some((pod) => known.pods.includes(qualifiedName(pod))),
  );
  if (helpful.length === 0) return dispute;
  return {
    ...dispute,
    tries: 0,
    sets: [],
    pods: [],
    successes: known.tries === 1 ? known.successes + 1 : 1,
    helpfulNodes: [...known.helpfulNodes, ...triedNodes(known, clusterState)].slice(-MAX_PER_DECISION),
  };
}

/** What the model does not know may be a matter of the set, so one that has not been tried comes first. */
function addNodes(
  { pods }: Refused,
  { sets, tries, successes }: SchedulerDisputed,
  plan: Plan,
): string | undefined {
  const offers = offersFor(pods, plan);
  const untried = offers.filter(({ group }) => !sets.includes(group.set.ref.name));
  const chosen = choose(untried.length > 0 ? untried : offers, plan.clusterState);
  const nodes = tries > 0 ? 1 : Math.min(2 ** successes, MAX_NODES_PER_TRY);
  if (!chosen) return undefined;
  // The try is known by one set.
  const group = chosen.kin?.find(({ set }) => !sets.includes(set.ref.name)) ?? chosen.group;
  for (const each of new Set([group, ...(chosen.kin ?? [])])) {
    const offer = { ...chosen, group: each, kin: chosen.kin && [each] };
    if (follow([{ offer, nodes }], pods, plan).steps[0]?.nodes || !chosen.kin) return each.set.ref.name;
  }
  return undefined;
}

/** The scheduler takes these first. */
function oldestOf(pods: Pod[]): Pod[] {
  const createdAt = ({ metadata }: Pod) => Date.parse(metadata.creationTimestamp);
  return pods.toSorted((a, b) => createdAt(a) - createdAt(b)).slice(0, NAMED);
}
