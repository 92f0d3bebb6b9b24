// What a move may buy.
import { nextPriceOf } from '../../../libs/model/queries/prices.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import type { Offer } from '../solver/problem.js';
import { choicesOf } from '../state/choices.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import type { NodeTemplate } from '../state/template.js';
import { rememberedRest } from './rest.js';
import { isFresh } from './sources.js';

export interface SetOffer extends Offer {
  group: Group;
  instanceType: string;
  pool: string;
  template: NodeTemplate;
}

/** By the priority expander, where that is in use. A set that no pattern matches comes last. */
export function priorityOf({ id }: Group, { cluster, options }: ClusterState): number {
  if (!options.expanders.some((name) => name === 'Priority')) return 0;
  const matching = cluster.priorityTable?.priorities.filter(({ matches }) => matches(id)) ?? [];
  return Math.max(Number.MIN_SAFE_INTEGER, ...matching.map(({ priority }) => priority));
}

/** By the choice's id. */
export const offersOf = oncePerObject((clusterState: ClusterState): ReadonlyMap<string, SetOffer> => {
  const { fleet, groups, now } = clusterState;
  const avoided = rememberedRest(clusterState)?.avoided ?? [];
  const priorities = new Map(
    groups.filter(({ rollingOut }) => !rollingOut).map((group) => [group, priorityOf(group, clusterState)]),
  );
  const offers = new Map<string, SetOffer>();
  for (const { id, group, instanceType, pool, market, template, hourly, steadyHourly } of choicesOf(
    clusterState,
  )) {
    const priority = priorities.get(group);
    if (priority === undefined || hourly === undefined || avoided.includes(id)) continue;
    if (!isFresh(nextPriceOf(fleet, group.set, instanceType), now)) continue;
    offers.set(id, { id, group, instanceType, pool, market, template, hourly, steadyHourly, priority });
  }
  return offers;
});
