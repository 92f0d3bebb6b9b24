// Says why a scale-up took the sizes that it did.
import { currencyOf } from '../../../libs/model/queries/prices.js';
import { counted, listOf } from '../../../libs/util/text.js';
import { describeSizes } from '../../../libs/views/sizes.js';
import { choicesIn, isReclaimed } from '../state/choices.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import type { Added } from './growth.js';

/** Empty if the planner had no part in it. */
export function rationaleOf(group: Group, { bought, compared }: Added, clusterState: ClusterState): string {
  if (bought.length === 0) return '';
  const choices = bought.map(({ choice }) => choice);
  const hourly = choices.reduce((sum, each) => sum + (each.hourly ?? Number.NaN), 0);
  const among = counted(compared, 'offering');
  const chosen = Number.isNaN(hourly)
    ? `${describeSizes(choices)}, chosen by size among ${among}, since the price is unknown`
    : `${describeSizes(choices)} for ${Number(hourly.toPrecision(4))} ${currencyOf(clusterState.fleet)} an hour, chosen by price among ${among}`;
  const avoided = choicesIn(group, clusterState).flatMap((each) =>
    each.backoff && each.instanceType && !choices.includes(each)
      ? `${each.instanceType} (${isReclaimed(each) ? 'just reclaimed' : each.backoff.code})`
      : [],
  );
  return avoided.length > 0 ? `${chosen}, passing over ${listOf(avoided)}` : chosen;
}
