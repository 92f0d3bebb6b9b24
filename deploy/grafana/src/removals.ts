import { graph, stackedGraph, table } from './panels.js';
import { perMinute } from './promql.js';

const begun = stackedGraph(
  {
    title: 'Removals per minute',
    description: "By reason. Interruption is the cloud's taking of a spot VM.",
  },
  { '{{reason}}': perMinute('reason', 'drover_removals_total') },
);

const pending = graph(
  { title: 'Removals held and under way', description: '`drover get removals` lists them.' },
  {
    held: 'sum(max by (reason, scheduled) (drover_removals_held))',
    'under way': 'sum(max by (reason) (drover_removals_under_way))',
    'with a remediator': 'max(drover_external_remediations{failing="false"})',
    'remediation request fails': 'max(drover_external_remediations{failing="true"})',
  },
);

const oldest = table(
  { title: 'Longest held removals', description: 'Scheduled ones wait for the end of a window.', unit: 's' },
  'held for',
  'max by (reason, scheduled) (drover_oldest_held_removal_seconds)',
);

const allowed = graph(
  {
    title: 'Room in each budget',
    description: 'How many more Machines may go, for its most limited reason.',
  },
  { '{{namespace}}/{{name}}': 'min by (namespace, name) (drover_budget_disruptions_allowed)' },
);

/** Rows of the fleet's dashboard. */
export const removals = [
  [begun, pending],
  [oldest, allowed],
];
