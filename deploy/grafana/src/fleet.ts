import { dashboard } from './layout.js';
import { networks } from './networks.js';
import { graph, stackedGraph, stat, table, troubleStat } from './panels.js';
import { countOf, perMinute, recentQuantile } from './promql.js';
import { removals } from './removals.js';

const LAUNCH_TIMES = 'mapi_machine_phase_transition_seconds_bucket{phase="Provisioned"}';

const createdIn = (phase: string) => `mapi_machine_created_timestamp_seconds{phase="${phase}"}`;
const STUCK_MEANS = 'Failed, or Provisioning or Deleting for over 15 minutes.';
const STUCK_AGES = `time() - max by (namespace, name, phase) (${[
  createdIn('Failed'),
  `${createdIn('Provisioning')} < time() - 15 * 60`,
  `${createdIn('Deleting')} and ${createdIn('Deleting')} offset 15m`,
].join(' or ')})`;

const summary = [
  stat({ title: 'Machines', description: 'In every phase.' }, 'max(mapi_machine_items)'),
  stat({ title: 'MachineSets', description: 'In every namespace.' }, 'max(mapi_machineset_items)'),
  stat(
    { title: 'Median time to launch', description: 'Over every launch there has been.', unit: 's' },
    `histogram_quantile(0.5, sum by (le) (${LAUNCH_TIMES}))`,
  ),
  troubleStat({ title: 'Stuck Machines', description: STUCK_MEANS }, countOf(STUCK_AGES)),
  troubleStat({ title: 'Services down', description: 'Those that Prometheus cannot scrape.' }, 'sum(1 - up)'),
  troubleStat(
    { title: 'Alerts firing', description: 'docs/reference/alerts.md says what to do about each.' },
    'count(ALERTS{alertstate="firing"}) or vector(0)',
  ),
];

const phases = stackedGraph(
  { title: 'Machines by phase', description: 'Every Machine is in one phase.' },
  { '{{phase}}': 'max by (phase) (drover_machines)' },
);

const replicas = graph(
  { title: 'Replicas per set', description: "Each set's members, Failed ones included." },
  { '{{namespace}}/{{name}}': 'max by (namespace, name) (mapi_machine_set_status_replicas)' },
);

const timeToLaunch = graph(
  {
    title: 'Time to launch',
    description: "From a Machine's creation to Provisioned, over the launches of the past hour.",
    unit: 's',
  },
  {
    median: recentQuantile(0.5, LAUNCH_TIMES, '1h'),
    '95th percentile': recentQuantile(0.95, LAUNCH_TIMES, '1h'),
  },
);

const stuck = table(
  { title: 'Stuck Machines, by age', description: STUCK_MEANS, unit: 's' },
  'age',
  STUCK_AGES,
);

const failedCreates = table(
  {
    title: 'Failed creates by Machine',
    description: "`drover history machine NAME` has the cloud's message.",
  },
  'failures',
  'topk(100, max by (namespace, name, reason) (mapi_instance_create_failed))',
);

const failures = graph(
  {
    title: 'Failures per minute',
    description: 'A failed cloud call counts once for each Machine that it served.',
  },
  { '{{operation}}': perMinute('operation', 'drover_instance_failures_total') },
);

const blocked = stackedGraph(
  {
    title: 'Objects held back',
    description: 'Machines, sets, launches and accounts whose last try failed, by error class.',
  },
  { '{{class}}': 'sum by (class) (max by (kind, class) (drover_blocked_objects))' },
);

const strays = graph(
  {
    title: 'Strays',
    description: "Cloud resources with the cluster's tag and no Machine. `drover get strays` lists them.",
  },
  {
    unclaimed: 'max(drover_strays{released="false"})',
    released: 'max(drover_strays{released="true"})',
  },
);

const withheld = graph(
  { title: 'Withheld actions', description: 'What Drover would do if it were not observe-only.' },
  { withheld: 'sum(max by (action) (drover_withheld_actions)) or vector(0)' },
);

const twoManagers = graph(
  {
    title: 'Two managers',
    description:
      "Drover neither drains nor ends a VM that the cluster's own API holds too, as it does during a move.",
  },
  {
    'VMs that both hold': countOf('max by (namespace, name) (drover_machine_two_managers)'),
    'sets that wait for a move or take-over':
      'sum(max by (namespace, name) (drover_machineset_awaiting_take_over)) or vector(0)',
  },
);

const overdue = graph(
  {
    title: 'Longest overdue step',
    description: 'Time since a delayed step fell due. It includes the cloud calls in flight.',
    unit: 's',
  },
  { '{{kind}}': 'max by (kind) (drover_oldest_overdue_wakeup_seconds)' },
);

const lag = graph(
  { title: 'Consumer lag', description: 'Messages that a service has yet to read.' },
  { '{{consumer}} on {{stream}}': 'max by (consumer, stream) (drover_consumer_lag_messages)' },
);

const backupAge = graph(
  {
    title: 'Age of the newest backup',
    description: 'Empty while the log has no scheduled backup.',
    unit: 's',
  },
  {
    age: 'time() - (max(drover_backup_last_success_timestamp_seconds) > 0)',
    interval: 'max(drover_backup_interval_seconds)',
  },
);

export const fleet = dashboard({
  uid: 'drover-fleet',
  title: 'Drover: fleet',
  description: 'The Machines, how fast they launch, and what holds them back.',
  sections: {
    Fleet: [summary, [phases, replicas, timeToLaunch]],
    Trouble: [
      [stuck, failedCreates],
      [failures, blocked],
      [strays, withheld, twoManagers],
    ],
    Removals: removals,
    Networks: [networks],
    Services: [[overdue, lag, backupAge]],
  },
});
