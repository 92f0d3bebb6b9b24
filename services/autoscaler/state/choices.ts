// Every way to add a Node.

import { BackoffCause } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import type { SizeBackoff } from '../../../libs/model/autoscaler/state.js';
import { type Market, nextPriceOf, nextPurchaseOf } from '../../../libs/model/queries/prices.js';
import { backoffOn, sizeBackoffsFor } from '../../../libs/model/queries/size-backoffs.js';
import { obtain } from '../../../libs/scheduler/memo.js';
import type { ClusterState } from './cluster-state.js';
import type { Group } from './groups.js';
import { whyCaughtInOutage } from './outage.js';
import type { NodeTemplate } from './template.js';

export interface Choice {
  id: string;
  group: Group;
  /** As an order names it: empty for a set that has only its template's size. */
  instanceType: string;
  market: Market;
  /** Its instance type and zone. */
  pool: string;
  /** Undefined if unknown. */
  hourly: number | undefined;
  steadyHourly: number | undefined;
  template: NodeTemplate;
  /** The cloud has refused the offering of late, or taken an instance of it back. */
  backoff: SizeBackoff | undefined;
}

export const poolOf = ({ instanceType, zone }: { instanceType: string; zone: string }) =>
  `${instanceType.toLowerCase()}/${zone}`;

export const isReclaimed = ({ backoff }: Choice) => backoff?.cause === BackoffCause.RECLAIMED;

/** One that was reclaimed can still be had. */
export const isOnSale = (choice: Choice) => !choice.backoff || isReclaimed(choice);

export const canGrow = (group: Group, clusterState: ClusterState) =>
  group.healthy && !group.backoff && !whyCaughtInOutage(group, clusterState);

/** Those that can be taken now, if the limits allow. */
export function choicesOf(clusterState: ClusterState): Choice[] {
  return clusterState.groups
    .filter((group) => canGrow(group, clusterState))
    .flatMap((group) => choicesIn(group, clusterState))
    .filter(({ backoff }) => !backoff);
}

const known = new WeakMap<Group, Choice[]>();

/** Also those that are backed off. */
export function choicesIn(group: Group, clusterState: ClusterState): Choice[] {
  return obtain(known, group, () => {
    const { fleet, now, sets } = clusterState;
    const { set, offerings } = group;
    const started = new Map(sets.map((each) => [each.set.ref.uid, each.sizeBackoffs]));
    const backoffs = sizeBackoffsFor(set, fleet, now, started);
    const sold =
      offerings.length > 0
        ? offerings
        : [
            {
              hourly: undefined,
              steadyHourly: undefined,
              ...nextPurchaseOf(fleet, set),
              ...nextPriceOf(fleet, set),
            },
          ];
    return sold.flatMap((offering): Choice | [] => {
      const { market, hourly, steadyHourly } = offering;
      const instanceType = offerings.length > 0 ? offering.instanceType : '';
      const template = group.sizes.templateOf(instanceType);
      const backoff = backoffOn(offering.instanceType, backoffs, set, fleet);
      if (!template) return [];
      return {
        id: `${group.id}/${offering.instanceType}`,
        group,
        instanceType,
        market,
        pool: poolOf(offering),
        hourly,
        steadyHourly,
        template,
        // A set that has no other size goes by its own back-off.
        backoff: instanceType || backoff?.cause === BackoffCause.RECLAIMED ? backoff : undefined,
      };
    });
  });
}
