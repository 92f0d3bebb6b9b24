// Chooses the sets that get new Nodes for some pods.

import type { Pod } from '../../../libs/kube/scheduling.js';
import { estimate } from '../../../libs/scheduler/estimate.js';
import { placeAll } from '../../../libs/scheduler/move.js';
import { shapeOf } from '../../../libs/scheduler/shape.js';
import type { Simulation } from '../../../libs/scheduler/simulation.js';
import { groupBy } from '../../../libs/util/collections.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import { hasDiedOut } from '../state/outage.js';
import { balance } from './balance.js';
import { choose, type Offer } from './expanders.js';
import type { Growth } from './growth.js';

/** Pods that spread over zones can take a round for each Node. The next decision follows at once. */
const MAX_ROUNDS = 20;
/** Sets are compared on about this many pods. The one that is chosen is sized on all. */
const SAMPLE_SIZE = 300;

/** What the steps of one scale-up share. */
export interface Plan {
  clusterState: ClusterState;
  simulation: Simulation;
  growth: Growth;
}

interface Step {
  offer: Offer;
  nodes: number;
}

interface Outcome {
  steps: Step[];
  /** The pods that are still without room. */
  left: Pod[];
  /** No set can give them any. */
  exhausted: boolean;
}

export function growFor(pods: Pod[], plan: Plan): Outcome {
  const isFew = pods.length > 0 && pods.length <= SAMPLE_SIZE;
  const leaner = isFew && plan.clusterState.groups.length > 1 ? leanerSteps(pods, plan) : [];
  return chooseInRounds(follow(leaner, pods, plan).left, plan);
}

/**
 * The Nodes that are chosen last, for the pods that fit nothing else, may have room for the other pods too. The
 * Nodes that were chosen first would then stay empty. Gives the steps in reverse if that saves one, or else none.
 */
function leanerSteps(pods: Pod[], plan: Plan): Step[] {
  const rehearse = <T>(work: (copy: Plan) => T) =>
    plan.simulation.attempt(
      () => work({ ...plan, growth: plan.growth.copy() }),
      () => false,
    );
  const nodesIn = (steps: Step[]) => steps.reduce((sum, { nodes }) => sum + nodes, 0);
  const forward = rehearse((copy) => chooseInRounds(pods, copy));
  if (forward.steps.length < 2) return [];
  const reverse = rehearse((copy) => follow(forward.steps.toReversed(), pods, copy));
  const helpsAll = reverse.left.every((pod) => forward.left.includes(pod));
  return helpsAll && nodesIn(reverse.steps) < nodesIn(forward.steps) ? reverse.steps : [];
}

function chooseInRounds(pods: Pod[], plan: Plan): Outcome {
  const { clusterState, simulation, growth } = plan;
  const steps: Step[] = [];
  let left = pods;
  for (let round = 0; left.length > 0 && round < MAX_ROUNDS; round++) {
    const offers = offersFor(left, plan);
    const chosen = choose(offers, clusterState);
    if (!chosen) return { steps, left, exhausted: !growth.awaitsOrder() };
    const needed = () => offerOf(chosen.group, left, plan)?.nodes ?? 0;
    const done = follow(balance({ chosen, offers, needed }, growth, clusterState.options), left, plan);
    steps.push(...done.steps);
    left = placeAll(simulation, done.left);
  }
  return { steps, left, exhausted: false };
}

/** Adds no more Nodes than each step allows, nor than the pods need. Gives the steps as they turned out. */
export function follow(
  allowed: Step[],
  pods: Pod[],
  { simulation, growth }: Plan,
): Omit<Outcome, 'exhausted'> {
  let left = pods;
  const steps = allowed.map(({ offer, nodes }) => {
    const { group, template } = offer;
    const { hosts, placed } = estimate(simulation, left, template, {
      maxHosts: Math.min(nodes, growth.roomIn(group)),
      namePrefix: `new/${group.id}/${growth.sizeOf(group)}/`,
    });
    growth.add(group, hosts.length, [...placed.keys()]);
    left = left.filter((pod) => !placed.has(pod));
    return { offer, nodes: hosts.length };
  });
  return { steps, left };
}

/** A set whose zone seems to be down is the last choice. */
export function offersFor(pods: Pod[], plan: Plan): Offer[] {
  const sample = sampleOf(pods);
  const offers = plan.clusterState.groups.flatMap((group) => offerOf(group, sample, plan) ?? []);
  const promising = offers.filter(({ group }) => !hasDiedOut(group, plan.clusterState));
  return promising.length > 0 ? promising : offers;
}

/** Every shape of pod, in its proportion. */
function sampleOf(pods: Pod[]): Pod[] {
  if (pods.length <= SAMPLE_SIZE) return pods;
  const share = SAMPLE_SIZE / pods.length;
  return [...groupBy(pods, shapeOf).values()].flatMap((alike) =>
    alike.slice(0, Math.ceil(alike.length * share)),
  );
}

function offerOf(group: Group, pods: Pod[], { simulation, growth }: Plan): Offer | undefined {
  const { template } = group;
  const maxHosts = growth.roomIn(group);
  if (!template || maxHosts === 0) return undefined;
  const { hosts, placed, refused } = simulation.attempt(
    () => estimate(simulation, pods, template, { maxHosts, namePrefix: 'offer/' }),
    () => false,
  );
  return hosts.length > 0
    ? { group, template, nodes: hosts.length, pods: [...placed.keys()], misfits: refused }
    : undefined;
}
