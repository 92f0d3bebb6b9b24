// Chooses the sets that get new Nodes for some pods.

import type { Pod } from '../../../libs/kube/scheduling.js';
import { estimate } from '../../../libs/scheduler/estimate.js';
import { placeAll } from '../../../libs/scheduler/move.js';
import { shapeOf } from '../../../libs/scheduler/shape.js';
import type { Simulation } from '../../../libs/scheduler/simulation.js';
import { groupBy } from '../../../libs/util/collections.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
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

/** Gives the pods that are still without room, and whether no set can give them any. */
export function growFor(pods: Pod[], plan: Plan): { left: Pod[]; exhausted: boolean } {
  const { clusterState, simulation, growth } = plan;
  let left = pods;
  for (let round = 0; left.length > 0 && round < MAX_ROUNDS; round++) {
    const offers = offersFor(left, plan);
    const chosen = choose(offers, clusterState);
    if (!chosen) return { left, exhausted: !growth.awaitsOrder() };
    const needed = () => offerOf(chosen.group, left, plan)?.nodes ?? 0;
    for (const { offer, nodes } of balance({ chosen, offers, needed }, growth, clusterState.options)) {
      const placed = accept(offer, nodes, left, plan);
      left = left.filter((pod) => !placed.has(pod));
    }
    left = placeAll(simulation, left);
  }
  return { left, exhausted: false };
}

/** A set whose Nodes have all died is the last choice, since its zone is likely to be down. */
export function offersFor(pods: Pod[], plan: Plan): Offer[] {
  const sample = sampleOf(pods);
  const offers = plan.clusterState.groups.flatMap((group) => offerOf(group, sample, plan) ?? []);
  const promising = offers.filter(({ group }) => !hasDiedOut(group));
  return promising.length > 0 ? promising : offers;
}

/** Adds up to `most` Nodes of the offer's set, and gives the pods that they hold. */
export function accept(
  { group, template }: Offer,
  most: number,
  pods: Pod[],
  { simulation, growth }: Plan,
): ReadonlyMap<Pod, string> {
  const { hosts, placed } = estimate(simulation, pods, template, {
    maxHosts: Math.min(most, growth.roomIn(group)),
    namePrefix: `new/${group.id}/${growth.sizeOf(group)}/`,
  });
  growth.add(group, hosts.length, [...placed.keys()]);
  return placed;
}

function hasDiedOut({ members }: Group): boolean {
  const served = members.filter(({ machine }) => machine.node?.wasEverReady);
  return served.length > 1 && served.every(({ machine }) => !machine.node?.ready);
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
