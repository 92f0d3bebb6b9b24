import { OFFERING_PARTS } from '../../libs/model/catalog/state.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { accountOf } from '../../libs/model/machine/account.js';
import { autoscalerOf } from '../../libs/model/queries/autoscaler.js';
import { accountsInUse, catalogOf, currencyOf, priceBookOf } from '../../libs/model/queries/prices.js';
import { type Bill, billsOf, labelsOf } from '../../libs/model/queries/spend.js';
import { groupBy } from '../../libs/util/collections.js';
import { counter, type Family, gauge } from './family.js';
import type { Count } from './tally.js';

function summed(counts: Count[], add = (a: number, b: number) => a + b): Count[] {
  return [...groupBy(counts, ({ labels }) => JSON.stringify(labels)).values()].map((alike) => ({
    labels: alike[0].labels,
    value: alike.map(({ value }) => value).reduce((a, b) => add(a, b)),
  }));
}

/** How far below the full on-demand price it is, by spot or by a discount. */
function belowOnDemand(bill: Bill, hourly: number, fleet: Fleet): number {
  const onDemand = priceBookOf(fleet, accountOf(bill.machine)).priceOf({ ...bill, market: 'on-demand' });
  return onDemand ? onDemand.hourly / (1 - (onDemand.discount?.percent ?? 0) / 100) - hourly : 0;
}

export function costSeries(fleet: Fleet): Family[] {
  const currency = currencyOf(fleet);
  const bills = billsOf(fleet);
  const amounts = (amountOf: (bill: Bill, hourly: number) => number) =>
    summed(
      bills.flatMap((bill) =>
        bill.price
          ? { labels: { ...labelsOf(bill), currency }, value: amountOf(bill, bill.price.hourly) }
          : [],
      ),
    );
  // A move names a type as its Machine did, and a cloud may take it in any case.
  const books = accountsInUse(fleet).map((account) => priceBookOf(fleet, account));
  const spellingOf = (type: string) => books.find((book) => book.shapeOf(type))?.spellingOf(type) ?? type;
  // Each offering in use starts at 0, so that its first saving shows as an increase.
  const savings = [...bills.map((bill) => ({ ...bill, hourly: 0 })), ...autoscalerOf(fleet).savings].map(
    ({ instanceType, zone, market, hourly }) => ({
      labels: { instance_type: spellingOf(instanceType), zone, market, currency },
      value: hourly,
    }),
  );
  const reads = accountsInUse(fleet).flatMap((account) => {
    const catalog = catalogOf(fleet, account);
    return OFFERING_PARTS.flatMap((part) => {
      const readAt = catalog?.reads[part]?.readAt;
      const name = part.replace('OFFERING_PART_', '').toLowerCase();
      const labels = { provider: account.provider, region: catalog?.region ?? '', part: name };
      return readAt ? { labels, value: readAt / 1000 } : [];
    });
  });
  return [
    gauge(
      'drover_cost_hourly',
      'What an hour of the VMs costs',
      amounts((_, hourly) => hourly),
    ),
    gauge(
      'drover_cost_below_on_demand_hourly',
      'What spot prices and discounts save in an hour',
      amounts((bill, hourly) => belowOnDemand(bill, hourly, fleet)),
    ),
    counter(
      'drover_cost_consolidated_hourly_total',
      'The hourly savings of the finished moves, by what they removed',
      summed(savings),
    ),
    gauge('drover_cost_unpriced_machines', 'Machines whose VM is billed at an unknown price', [
      { labels: {}, value: bills.filter(({ price }) => !price).length },
    ]),
    gauge(
      'drover_prices_read_timestamp_seconds',
      'When the offerings were last read whole',
      summed(reads, Math.min),
    ),
  ];
}
