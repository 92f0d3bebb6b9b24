// What a move may buy.
import { accountOfSet, nextPurchaseOf, priceBookOf } from '../../../libs/model/queries/prices.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import type { Offer } from '../solver/problem.js';
import { choicesOf } from '../state/choices.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import type { NodeTemplate } from '../state/template.js';
import { priorityOf } from '../up/expanders.js';
import { rememberedRest } from './rest.js';
import { isFresh } from './sources.js';

export interface SetOffer extends Offer {
  group: Group;
  instanceType: string;
  pool: string;
  template: NodeTemplate;
}

/** By the choice's id. */
export const offersOf = oncePerObject((clusterState: ClusterState): ReadonlyMap<string, SetOffer> => {
  const { fleet, groups, now } = clusterState;
  const avoided = rememberedRest(clusterState)?.avoided ?? [];
  const termsOf = (group: Group) => ({
    priority: priorityOf(group, clusterState),
    book: priceBookOf(fleet, accountOfSet(group.set)),
    purchase: nextPurchaseOf(fleet, group.set),
  });
  const terms = new Map(
    groups.filter(({ rollingOut }) => !rollingOut).map((group) => [group, termsOf(group)]),
  );
  const offers = new Map<string, SetOffer>();
  for (const { id, group, instanceType, pool, market, template } of choicesOf(clusterState)) {
    const known = terms.get(group);
    if (!known || avoided.includes(id)) continue;
    const { priority, book, purchase } = known;
    const price = book.priceOf({ ...purchase, instanceType: instanceType || purchase.instanceType });
    if (!isFresh(price, now)) continue;
    const { hourly, steadyHourly } = price;
    offers.set(id, { id, group, instanceType, pool, market, template, hourly, steadyHourly, priority });
  }
  return offers;
});
