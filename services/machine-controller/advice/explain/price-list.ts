import type { PriceList } from '../../../../libs/model/queries/price-book.js';
import { currencyOf } from '../../../../libs/model/queries/prices.js';
import { billsOf } from '../../../../libs/model/queries/spend.js';
import { counted, listOf } from '../../../../libs/util/text.js';
import type { World } from '../../shell/decision.js';
import { type Explanation, explanation, heldByFinalizers, point } from './point.js';

export function explainPriceList(
  { ref, spec, deletion, finalizers }: PriceList,
  { fleet }: World,
): Explanation {
  const subject = `PriceList ${ref.name}`;
  if (deletion)
    return explanation(`${subject} is being deleted, and sets no price.`, heldByFinalizers(finalizers));

  const prices = billsOf(fleet).map(({ machine, price }) => ({ name: machine.ref.name, price }));
  const listed = prices.filter(({ price }) => price?.listedBy === ref.name);
  const discounted = prices.filter(({ price }) => price?.discount?.list === ref.name);
  const unpriced = prices.flatMap(({ name, price }) => (price ? [] : name));
  const currency = currencyOf(fleet);
  const isForeign = Boolean(spec.prices?.length) && (spec.currency || currency) !== currency;

  const points = [
    isForeign &&
      point(
        `Its prices are in ${spec.currency} and count for nothing, since an earlier PriceList is in ${currency}.`,
        {
          advice: 'Give every PriceList one currency.',
        },
      ),
    unpriced.length > 0 &&
      point(`These Machines have no price: ${listOf(unpriced)}.`, { advice: 'See why with `drover cost`.' }),
    !isForeign &&
      prices.length > 0 &&
      listed.length + discounted.length === 0 &&
      point(
        'No entry matches a running Machine, or others win. It still counts for the sizes that it names.',
        {
          advice: 'Compare its provider, region, zone, market and types with `drover cost`.',
        },
      ),
  ].flatMap((each) => each || []);
  return explanation(
    `${subject} sets the price of ${counted(listed.length, 'Machine')}, and a discount on ${discounted.length}.`,
    points,
    !isForeign,
  );
}
