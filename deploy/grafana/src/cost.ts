import { dashboard } from './layout.js';
import { graph, stackedGraph, stat, troubleStat } from './panels.js';

const HOURS_PER_MONTH = 730;
const SPEND = 'drover_cost_hourly';
const IDLE = 'drover_cost_idle_hourly';
const BELOW_ON_DEMAND = 'drover_cost_below_on_demand_hourly';
const CONSOLIDATED = 'drover_cost_consolidated_hourly_total';

/** Each replica reports everything. */
const once = (series: string) => `max by (instance_type, region, zone, market) (${series})`;
const monthly = (series: string) => `sum(${once(series)}) * ${HOURS_PER_MONTH}`;

const DIMENSIONS = { type: 'instance_type', zone: 'zone', market: 'market' };

const byDimension = (title: string, description: string, series: string) =>
  Object.entries(DIMENSIONS).map(([name, label]) =>
    stackedGraph(
      { title: `${title} by ${name}`, description },
      { [`{{${label}}}`]: `sum by (${label}) (${once(series)})` },
    ),
  );

const summary = [
  stat({ title: 'Spend a month', description: "At today's fleet and prices. VMs only." }, monthly(SPEND)),
  stat({ title: 'Idle a month', description: 'Paid for, and requested by no pod.' }, monthly(IDLE)),
  stat(
    {
      title: 'Cut from the hourly cost by consolidation',
      description:
        'By the moves of this time range, added up. Room that was bought and cut again counts again.',
    },
    // A fleet that grows and shrinks makes the same cut every day, so the total is no rate of saving.
    `sum(${once(`increase(${CONSOLIDATED}[$__range])`)})`,
  ),
  stat(
    { title: 'Saved a month by spot and discounts', description: 'Against the full on-demand prices.' },
    monthly(BELOW_ON_DEMAND),
  ),
];

const namespaces = stackedGraph(
  {
    title: 'Spend by namespace',
    description: "For an hour: each VM's price, divided by what its pods request.",
  },
  { '{{pod_namespace}}': 'max by (pod_namespace) (drover_cost_namespace_hourly)' },
);

const age = graph(
  { title: 'Age of prices', description: 'Since the last complete read from the cloud.', unit: 's' },
  {
    '{{provider}} {{region}}': 'time() - min by (provider, region) (drover_prices_read_timestamp_seconds)',
  },
);

const unpriced = troubleStat(
  { title: 'Machines without a price', description: 'Every amount leaves them out. See drover cost.' },
  'max(drover_cost_unpriced_machines)',
);

export const cost = dashboard({
  uid: 'drover-cost',
  title: 'Drover: cost',
  description: "What the VMs cost, what of that is idle, and what was saved, in the prices' own currency.",
  sections: {
    Now: [summary],
    Spend: [byDimension('Spend', 'For an hour.', SPEND), byDimension('Idle spend', 'For an hour.', IDLE)],
    Saved: [
      byDimension(
        'Saved by consolidation',
        'The cuts in the hourly cost so far, added up by what was removed.',
        CONSOLIDATED,
      ),
      byDimension('Saved by spot and discounts', 'For an hour.', BELOW_ON_DEMAND),
    ],
    Details: [[namespaces, age, unpriced]],
  },
});
