// Chooses the sets that get new Nodes for some pods.

import type { Pod } from '../../../libs/kube/scheduling.js';
import { estimate } from '../../../libs/scheduler/estimate.js';
import { placeAll } from '../../../libs/scheduler/move.js';
import { sampleOf } from '../../../libs/scheduler/shape.js';
import { groupBy } from '../../../libs/util/collections.js';
import { choicesIn } from '../state/choices.js';
import type { Group } from '../state/groups.js';
import { hasDiedOut } from '../state/outage.js';
import type { NodeTemplate } from '../state/template.js';
import { areSimilar, balance } from './balance.js';
import { buyByPrice } from './by-price.js';
import { choose, type Offer, priorityOf } from './expanders.js';
import type { Plan } from './growth.js';

/** Pods that spread over zones can take a round for each Node. The next decision follows at once. */
const MAX_ROUNDS = 20;
/** Sets are compared on about this many pods. The one that is chosen is sized on all. */
const SAMPLE_SIZE = 300;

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
  if (pods.length === 0) return { steps: [], left: [], exhausted: false };
  const { clusterState, growth } = plan;
  const { groups, options } = clusterState;
  const choosesSizes = groups.some(({ offerings }) => offerings.length > 0);
  const byPrice =
    options.optimizeCost &&
    groups.some((group) => choicesIn(group, clusterState).some(({ hourly }) => hourly));
  // A set that is giving back a refused Machine takes its next best size in a moment, and that may be the cheapest.
  if ((byPrice || choosesSizes) && !clusterState.observeOnly && growth.awaitsOrder())
    return { steps: [], left: pods, exhausted: false };
  if (byPrice) return buyInRounds(pods, plan);
  const leaner =
    pods.length <= SAMPLE_SIZE && groups.length > 1 && !choosesSizes ? leanerSteps(pods, plan) : [];
  return chooseInRounds(follow(leaner, pods, plan).left, plan);
}

/** Nodes of one tier can let in pods that another had to leave, by evening out a spread. */
function buyInRounds(pods: Pod[], plan: Plan): Outcome {
  let left = pods;
  for (let round = 0; left.length > 0 && round < MAX_ROUNDS; round++) {
    const before = left.length;
    left = placeAll(plan.simulation, buyByPrice(left, plan.clusterState.groups, plan));
    if (left.length === before) return { steps: [], left, exhausted: !plan.growth.awaitsOrder() };
  }
  return { steps: [], left, exhausted: false };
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
export function follow(allowed: Step[], pods: Pod[], plan: Plan): Omit<Outcome, 'exhausted'> {
  const { simulation, growth } = plan;
  let left = pods;
  const steps = allowed.map(({ offer, nodes }) => {
    const { group, kin } = offer;
    const { template } = group;
    if (kin || !template) {
      const before = growth.nodeCount();
      left = buyByPrice(left, kin ?? [], plan, nodes);
      return { offer, nodes: growth.nodeCount() - before };
    }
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
  const sample = sampleOf(pods, SAMPLE_SIZE);
  const offers = [
    ...plan.clusterState.groups.flatMap(
      (group) => (group.offerings.length === 0 && offerOf(group, sample, plan)) || [],
    ),
    ...kindredSets(plan).flatMap((kin) => offerOfKin(kin, sample, plan) ?? []),
  ];
  const promising = offers.filter(({ group }) => !hasDiedOut(group, plan.clusterState));
  return promising.length > 0 ? promising : offers;
}

function offerOf(group: Group, pods: Pod[], { simulation, growth }: Plan): Offer | undefined {
  const { template } = group;
  const maxHosts = growth.roomIn(group);
  if (!template || maxHosts === 0) return undefined;
  const { hosts, placed, refused } = simulation.attempt(
    () => estimate(simulation, pods, template, { maxHosts, namePrefix: 'offer/' }),
    () => false,
  );
  if (hosts.length === 0) return undefined;
  const capacity = capacityOf(hosts.map(() => template));
  return { group, nodes: hosts.length, capacity, pods: [...placed.keys()], misfits: refused };
}

const capacityOf = (templates: NodeTemplate[]) => {
  const total = (resource: string) =>
    templates.reduce((sum, { capacity }) => sum + (capacity[resource] ?? 0), 0);
  return { cpu: total('cpu'), memory: total('memory') };
};

/** The sets that choose their sizes. Planned one by one, they would buy a small Node for every few pods that spread. */
function kindredSets({ clusterState, growth }: Plan): [Group, ...Group[]][] {
  const { groups, options } = clusterState;
  const choosing = groups.filter((group) => group.offerings.length > 0 && growth.nodesLeftIn(group) > 0);
  const standing = (group: Group) => [
    -Number(hasDiedOut(group, clusterState)),
    priorityOf(group, clusterState),
  ];
  const families = groupBy(choosing, (group) => choosing.find((other) => areSimilar(group, other, options)));
  // The expanders judge a family by its first set.
  return [...families.values()].map((family) =>
    family.sort(
      (a, b) =>
        standing(b)
          .map((each, at) => Math.sign(each - (standing(a)[at] ?? 0)))
          .find(Boolean) ?? 0,
    ),
  );
}

function offerOfKin(kin: [Group, ...Group[]], pods: Pod[], plan: Plan): Offer | undefined {
  const growth = plan.growth.copy();
  const left = new Set(
    plan.simulation.attempt(
      () => buyByPrice(pods, kin, { ...plan, growth }),
      () => false,
    ),
  );
  const bought = growth.choices();
  for (const choice of plan.growth.choices()) bought.splice(bought.indexOf(choice), 1);
  if (bought.length === 0) return undefined;
  const capacity = capacityOf(bought.map(({ template }) => template));
  return {
    group: kin[0],
    kin,
    nodes: bought.length,
    capacity,
    pods: pods.filter((pod) => !left.has(pod)),
    misfits: new Map(),
  };
}
