import { dashboard } from './layout.js';
import { graph, stackedGraph, stat, table, troubleStat } from './panels.js';

const now = (series: string) => `max(${series})`;
const growth = (labels: string, counter: string) => `sum by (${labels}) (increase(${counter}[5m]))`;

const summary = [
  stat(
    { title: 'Unschedulable pods', description: 'Whether or not a set can grow for them.' },
    now('cluster_autoscaler_unschedulable_pods_count{type="unschedulable"}'),
  ),
  stat(
    { title: 'Unneeded Nodes', description: 'Their timers for removal run.' },
    now('cluster_autoscaler_unneeded_nodes_count'),
  ),
  stat(
    { title: 'Nodes being removed', description: 'Cordoned or draining.' },
    now('cluster_autoscaler_pending_node_deletions'),
  ),
  troubleStat(
    { title: 'Scaling stopped', description: '1 while the cluster is unhealthy or out of view.' },
    `1 - ${now('cluster_autoscaler_cluster_safe_to_autoscale')}`,
  ),
];

const nodes = stackedGraph(
  { title: 'Nodes by state', description: 'An unregistered one is a Machine that has no Node yet.' },
  { '{{state}}': 'max by (state) (cluster_autoscaler_nodes_count)' },
);

const sizes = graph(
  { title: 'Replicas per autoscaled set', description: 'What each set is asked to have.' },
  { '{{node_group}}': 'max by (node_group) (cluster_autoscaler_node_group_target_count)' },
);

const changes = graph(
  { title: 'Nodes added and removed', description: 'In the five minutes before each point.' },
  {
    added: growth('job', 'cluster_autoscaler_scaled_up_nodes_total'),
    'removed: {{reason}}': growth('reason', 'cluster_autoscaler_scaled_down_nodes_total'),
  },
);

const cores = graph(
  { title: 'Cores', description: 'Of all Nodes, autoscaled or not.' },
  { cores: now('cluster_autoscaler_cluster_cpu_current_cores') },
);

const headroom = graph(
  {
    title: 'Headroom',
    description: 'The pods for which each Headroom wants room, has it ready, and has it on its way.',
  },
  { '{{name}}: {{state}}': 'max by (name, state) (drover_autoscaler_headroom_pods)' },
);

const disputes = stackedGraph(
  {
    title: 'Disputes with the scheduler',
    description: 'Groups of alike pods that it refuses though they seem to fit. See drover explain pod.',
  },
  { '{{stage}}': 'max by (stage) (drover_autoscaler_scheduler_disputes)' },
);

const backoffs = table(
  { title: 'Back-offs', description: '1 for a set that is backed off, with the error that started it.' },
  'Backed off',
  'max by (node_group, reason) (cluster_autoscaler_node_group_backoff_status)',
);

const staying = stackedGraph(
  {
    title: 'Why Nodes stay',
    description:
      '1 annotated, 4 not unneeded for long enough, 6 set minimum, 8 cluster minimum, 11 busy, 14 no room for its pods, 15 blocked by a pod; or needed by a Headroom.',
  },
  { '{{reason}}': 'max by (reason) (cluster_autoscaler_unremovable_nodes_count)' },
);

const duration = graph(
  { title: 'Time per decision', description: 'The mean over five minutes.', unit: 's' },
  {
    mean: `${growth('job', 'cluster_autoscaler_function_duration_seconds_sum')} / ${growth('job', 'cluster_autoscaler_function_duration_seconds_count')}`,
  },
);

export const autoscaler = dashboard({
  uid: 'drover-autoscaler',
  title: 'Drover: autoscaler',
  description: 'What waits for Nodes, what was added and removed, and what stands in the way.',
  sections: {
    Now: [summary],
    Scaling: [
      [nodes, sizes],
      [changes, cores, headroom],
    ],
    Obstacles: [
      [backoffs, staying],
      [disputes, duration],
    ],
  },
});
