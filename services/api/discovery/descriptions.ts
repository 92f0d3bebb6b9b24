// What `kubectl explain` prints, by the end of a field's path.
import { SPEC_KINDS } from '../../../libs/providers/clouds.js';
import type { KindName } from '../../../libs/resources/kinds.js';

const DESCRIPTIONS: Record<KindName, string> & Record<string, string> = {
  Machine: 'One VM, and the Node that it becomes.',
  MachineSet: 'Keeps a number of Machines made from one template.',
  MachineHealthCheck: 'Deletes unhealthy Machines, so that their sets replace them.',
  MachineAutoscaler: 'Lets the autoscaler size one MachineSet, within bounds.',
  ClusterAutoscaler: 'Turns the autoscaler on and sets its limits. Its name must be "default".',
  Infrastructure: 'Facts about the cluster and its cloud. Its name must be "cluster".',
  Network: 'A VPC or virtual network, with all that Machines need in it.',
  MachineDisruptionBudget: 'Limits how many Machines may be out of service at a time, and when.',
  Headroom: 'Keeps room ready for pods that do not exist yet, always or on a schedule.',
  PriceList: "Prices and discounts that win over the clouds' own.",
  'Infrastructure.status': "Is input: the cluster's id, its platform, its tags and the cloud's endpoints.",
  status: 'Derived by Drover. What a client writes here is ignored.',
  'spec.replicas': 'How many Machines to keep. A write that leaves it out keeps the current count.',
  'MachineSet.spec.selector':
    "Picks the set's Machines. It must match the template's labels, and cannot change.",
  'spec.template': 'What each new Machine is made from.',
  'spec.minReadySeconds': 'How long a Node must be ready before its Machine counts as available.',
  'spec.deletePolicy': 'Which Machines a scale-down deletes, after the marked and the failed ones.',
  'providerSpec.value': `The VM to create. Its kind, ${SPEC_KINDS.join(' or ')}, picks the cloud.`,
  'spec.providerID': "The VM's id. Give it on a new Machine to take an existing VM over.",
  'spec.metadata': 'Labels and annotations for the Node.',
  'spec.taints': 'Taints for the Node.',
  'lifecycleHooks.preDrain': "While there is one, a deleting Machine's Node is not drained.",
  'lifecycleHooks.preTerminate': "While there is one, a deleting Machine's VM is not terminated.",
  'MachineHealthCheck.spec.selector': 'Picks the Machines to check. Empty picks all in the namespace.',
  'spec.unhealthyConditions': 'A Node that has had any of these for longer than its timeout is unhealthy.',
  'spec.maxUnhealthy':
    'A number or a percentage. While more Machines than this are unhealthy, none is deleted.',
  'spec.nodeStartupTimeout': 'How long a Machine may be without a Node. "0" turns it off.',
  'spec.remediationTemplate':
    'A template in the cluster. The check makes a request from it for each unhealthy Machine, and deletes none.',
  'spec.minReplicas': 'The autoscaler does not shrink the set below this.',
  'spec.maxReplicas': 'The autoscaler does not grow the set above this.',
  'spec.scaleTargetRef': 'The MachineSet, in the same namespace.',
  'spec.resourceLimits': 'Bounds on the whole cluster. Memory is in GiB.',
  'spec.scaleDown': 'Whether and when unneeded Nodes are removed.',
  'spec.expanders': 'How to choose among the sets that could hold the pending pods.',
  'MachineDisruptionBudget.spec.selector': 'Picks the Machines to protect. Empty picks all in the namespace.',
  'MachineDisruptionBudget.spec.limits': 'A removal needs room in each limit that applies to it.',
  maxDisrupted: 'How many Machines may be leaving at a time: a number, or a percentage that rounds up.',
  'limits[].reasons':
    'The removals that wait for room. By default all but Deletion, ScaleDown and Interruption.',
  'Headroom.spec.pods': 'How many pods to keep room for.',
  'Headroom.spec.requests': 'What each of those pods requests, such as cpu and memory.',
  'Headroom.spec.nodeSelector': 'The labels that a Node must have for its room to count.',
  'Headroom.spec.tolerations': "As a pod's: the taints that such a Node may have.",
  'PriceList.spec.currency':
    "Of its prices, such as EUR. By default that of the clouds' prices, or else USD.",
  'PriceList.spec.prices':
    'What an hour of an instance type costs. The entry that names a zone, or else a region, wins.',
  'PriceList.spec.discounts':
    "Taken off the clouds' prices and the listed ones. The largest that matches counts.",
  schedule: 'When the window opens, as five cron fields. Without one it is always open.',
  duration: 'How long the window stays open, such as 10h.',
  timeZone: "The schedule's zone, such as Europe/Zurich. By default UTC.",
  'Network.spec.cidr': 'The IPv4 range, such as 10.0.0.0/16.',
};

export function describeField(path: string): string | undefined {
  return Object.entries(DESCRIPTIONS).find(([end]) =>
    end === 'status' ? /^\w+\.status$/.test(path) : path === end || path.endsWith(`.${end}`),
  )?.[1];
}
