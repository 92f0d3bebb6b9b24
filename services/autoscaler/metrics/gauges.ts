// The cluster autoscaler's gauges, under its names, from the last decision.

import { Gauge, type Registry } from 'prom-client';
import { DisputeStage, NodeVerdict } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { isUnprocessed } from '../../../libs/kube/pods.js';
import { isUnneeded } from '../../../libs/model/autoscaler/state.js';
import { autoscalerOf, headroomsOf } from '../../../libs/model/queries/autoscaler.js';
import { isLeaving } from '../../../libs/model/queries/removals.js';
import { cooldownEnd } from '../../../libs/model/queries/scale-down.js';
import { nodesBeingRemoved } from '../down/removal.js';
import { isUnderWay } from '../down/verdicts.js';
import type { ClusterState } from '../state/cluster-state.js';
import { type Group, inState } from '../state/groups.js';
import { isUnschedulable } from '../state/pods.js';
import { amountsOfNode, CORES, MEMORY } from '../state/totals.js';
import { linkingProblemOf } from '../withdraw.js';

type Sample = [labels: Record<string, string>, value: number];

interface Definition {
  name: string;
  help: string;
  labelNames?: string[];
  read(clusterState: ClusterState): number | Sample[];
}

/** The cluster autoscaler's numbers for why a Node stays. */
const UNREMOVABLE: Partial<Record<NodeVerdict, string>> = {
  [NodeVerdict.ANNOTATED]: '1',
  [NodeVerdict.UNNEEDED]: '4',
  [NodeVerdict.SET_AT_MINIMUM]: '6',
  [NodeVerdict.CLUSTER_AT_MINIMUM]: '8',
  [NodeVerdict.NO_ROOM]: '14',
  [NodeVerdict.BLOCKED_BY_POD]: '15',
  [NodeVerdict.HEADROOM]: 'headroom',
};
const NOT_UNDERUTILIZED = '11';
const OPEN_STAGES = {
  waiting: DisputeStage.WAITING,
  trying: DisputeStage.TRYING,
  given_up: DisputeStage.GIVEN_UP,
  held: DisputeStage.HELD,
};

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
/** A Node that is due counts as unneeded until its removal is granted. */
function withVerdict({ fleet }: ClusterState, wanted: string): number {
  return Object.values(autoscalerOf(fleet).verdicts).filter((each) =>
    wanted === NodeVerdict.UNNEEDED ? isUnneeded(each) && !isUnderWay(each, fleet) : each.verdict === wanted,
  ).length;
}
const present = (resource: string) => (clusterState: ClusterState) =>
  sum(clusterState.cluster.nodes.map((node) => amountsOfNode(node).get(resource) ?? 0));
const range = ({ min, max }: { min: number; max: number }): Sample[] => [
  [{ direction: 'minimum' }, min],
  [{ direction: 'maximum' }, max],
];
const perGroup = (
  name: string,
  help: string,
  read: (group: Group, clusterState: ClusterState) => number,
): Definition => ({
  name,
  help,
  labelNames: ['node_group'],
  read: (clusterState) =>
    clusterState.groups.map((group) => [{ node_group: group.id }, read(group, clusterState)]),
});

const GAUGES: Definition[] = [
  {
    name: 'cluster_autoscaler_scale_down_in_cooldown',
    help: '1 while scale-down is paused for every set',
    read: (clusterState) =>
      Number(!clusterState.options.scaleDown || cooldownEnd(clusterState.fleet) > clusterState.now),
  },
  {
    name: 'cluster_autoscaler_nodes_count',
    help: 'Nodes, and Machines that should have one, by state',
    labelNames: ['state'],
    read: ({ nodeStates, groups }) => [
      ...['ready', 'unready', 'notStarted', 'suspended'].map(
        (state): Sample => [{ state }, [...nodeStates.values()].filter((each) => each === state).length],
      ),
      [
        { state: 'unregistered' },
        sum(groups.map(({ members }) => inState(members, 'launching', 'unregistered').length)),
      ],
      [
        { state: 'longUnregistered' },
        sum(groups.map(({ members }) => inState(members, 'longUnregistered').length)),
      ],
    ],
  },
  {
    name: 'cluster_autoscaler_node_groups_count',
    help: 'Autoscaled MachineSets',
    labelNames: ['node_group_type'],
    read: ({ groups }) => [
      [{ node_group_type: 'autoscaled' }, groups.length],
      [{ node_group_type: 'autoprovisioned' }, 0],
    ],
  },
  {
    name: 'cluster_autoscaler_unschedulable_pods_count',
    help: 'Pods that the scheduler has refused, or not yet seen',
    labelNames: ['type'],
    read: ({ podsByNode }) => [
      [{ type: 'unschedulable' }, podsByNode.get('')?.filter(isUnschedulable).length ?? 0],
      [{ type: 'scheduler_unprocessed' }, podsByNode.get('')?.filter(isUnprocessed).length ?? 0],
    ],
  },
  {
    name: 'cluster_autoscaler_max_nodes_count',
    help: "The sum of the sets' maximums, capped by maxNodesTotal",
    read: ({ groups, options }) => Math.min(options.maxNodes, sum(groups.map(({ bounds }) => bounds.max))),
  },
  { name: 'cluster_autoscaler_cluster_cpu_current_cores', help: 'Cores of all Nodes', read: present(CORES) },
  {
    name: 'cluster_autoscaler_cluster_memory_current_bytes',
    help: 'Memory of all Nodes',
    read: present(MEMORY),
  },
  {
    name: 'cluster_autoscaler_cpu_limits_cores',
    help: 'The limits on cores',
    labelNames: ['direction'],
    read: ({ options }) => range(options.cores),
  },
  {
    name: 'cluster_autoscaler_memory_limits_bytes',
    help: 'The limits on memory',
    labelNames: ['direction'],
    read: ({ options }) => range(options.memoryBytes),
  },
  {
    name: 'cluster_autoscaler_unneeded_nodes_count',
    help: 'Nodes whose timer for removal runs',
    read: (clusterState) => withVerdict(clusterState, NodeVerdict.UNNEEDED),
  },
  {
    name: 'cluster_autoscaler_pending_node_deletions',
    help: 'Nodes that are being cordoned or drained',
    read: ({ fleet }) => nodesBeingRemoved(fleet).length,
  },
  {
    name: 'cluster_autoscaler_unremovable_nodes_count',
    help: 'Nodes of autoscaled sets that stay, by reason',
    labelNames: ['reason'],
    read(clusterState) {
      const { verdicts } = autoscalerOf(clusterState.fleet);
      const busy = clusterState.groups
        .flatMap(({ members }) => inState(members, 'ready', 'unready'))
        .filter(({ machine }) => !verdicts[machine.ref.uid] && !isLeaving(machine, clusterState.fleet));
      return [
        ...Object.entries(UNREMOVABLE).map(
          ([verdict, reason]): Sample => [{ reason }, withVerdict(clusterState, verdict)],
        ),
        [{ reason: NOT_UNDERUTILIZED }, clusterState.options.scaleDown ? busy.length : 0],
      ];
    },
  },
  perGroup('cluster_autoscaler_node_group_min_count', "A set's minimum", ({ bounds }) => bounds.min),
  perGroup('cluster_autoscaler_node_group_max_count', "A set's maximum", ({ bounds }) => bounds.max),
  perGroup('cluster_autoscaler_node_group_target_count', "A set's replicas", ({ set }) => set.spec.replicas),
  perGroup(
    'cluster_autoscaler_node_group_healthiness',
    '0 while too many Nodes of a set are not ready',
    ({ healthy }) => Number(healthy),
  ),
  perGroup(
    'drover_autoscaler_set_unlinked',
    '1 while no Machine of a set has a Node, and Nodes belong to no Machine',
    (group, clusterState) => Number(linkingProblemOf(group, clusterState) !== ''),
  ),
  {
    name: 'drover_autoscaler_headroom_pods',
    help: 'The pods for which a Headroom wants room now, has it ready, and has it on its way',
    labelNames: ['namespace', 'name', 'state'],
    read: ({ fleet }) =>
      headroomsOf(fleet).flatMap(({ ref: { namespace, name }, assessment }) =>
        assessment && !assessment.unknown
          ? (['wanted', 'ready', 'upcoming'] as const).map(
              (state): Sample => [{ namespace, name, state }, assessment[state]],
            )
          : [],
      ),
  },
  {
    name: 'drover_autoscaler_scheduler_disputes',
    help: 'Groups of alike pods that the scheduler refuses though they seem to fit, by what is done about it',
    labelNames: ['stage'],
    read: ({ fleet }) =>
      Object.entries(OPEN_STAGES).map(
        ([stage, wanted]): Sample => [
          { stage },
          Object.values(autoscalerOf(fleet).disputes).filter((each) => each.stage === wanted).length,
        ],
      ),
  },
  {
    name: 'cluster_autoscaler_node_group_backoff_status',
    help: '1 while a set is backed off',
    labelNames: ['node_group', 'reason'],
    read: ({ groups }) =>
      groups.map(
        ({ id, backoff }): Sample => [{ node_group: id, reason: backoff?.code ?? '' }, backoff ? 1 : 0],
      ),
  },
];

/** A gauge has no series while the cluster is out of view, since zero would be a claim. */
export function registerGauges(registry: Registry, lastState: () => ClusterState | undefined): void {
  for (const { name, help, labelNames = [], read } of GAUGES) {
    new Gauge({
      name,
      help,
      labelNames,
      registers: [registry],
      collect() {
        this.reset();
        this.remove({});
        const clusterState = lastState();
        const value = clusterState ? read(clusterState) : [];
        for (const [labels, each] of typeof value === 'number' ? [[{}, value] as Sample] : value)
          this.set(labels, each);
      },
    });
  }
}
