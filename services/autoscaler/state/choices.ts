// Every way to add a Node.
import { nextPriceOf, nextPurchaseOf } from '../../../libs/model/queries/prices.js';
import type { ClusterState } from './cluster-state.js';
import { whyCaughtInOutage } from './outage.js';

/** Those that can be taken now, if the limits allow. */
export function choicesOf(clusterState: ClusterState) {
  const { fleet, groups } = clusterState;
  return groups.flatMap((group) => {
    const { set, template } = group;
    if (!template || !group.healthy || group.backoff || whyCaughtInOutage(group, clusterState)) return [];
    const { hourly, steadyHourly } = nextPriceOf(fleet, set) ?? {};
    const { market } = nextPurchaseOf(fleet, set);
    return { id: group.id, group, instanceType: '', market, hourly, steadyHourly, template };
  });
}
