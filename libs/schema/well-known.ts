export const Label = {
  osId: 'machine.openshift.io/os-id',
  cluster: 'machine.openshift.io/cluster-api-cluster',
  role: 'machine.openshift.io/cluster-api-machine-role',
  type: 'machine.openshift.io/cluster-api-machine-type',
  machineSet: 'machine.openshift.io/cluster-api-machineset',
  region: 'machine.openshift.io/region',
  zone: 'machine.openshift.io/zone',
  instanceType: 'machine.openshift.io/instance-type',
  interruptible: 'machine.openshift.io/interruptible-instance',
} as const;

export const Annotation = {
  instanceState: 'machine.openshift.io/instance-state',
  deleteMachine: 'machine.openshift.io/delete-machine',
  legacyDeleteMachine: 'machine.openshift.io/cluster-api-delete-machine',
  excludeNodeDraining: 'machine.openshift.io/exclude-node-draining',
  vCpu: 'machine.openshift.io/vCPU',
  memoryMb: 'machine.openshift.io/memoryMb',
  gpu: 'machine.openshift.io/GPU',
  capacityCpu: 'capacity.cluster-autoscaler.kubernetes.io/cpu',
  capacityMemory: 'capacity.cluster-autoscaler.kubernetes.io/memory',
  capacityLabels: 'capacity.cluster-autoscaler.kubernetes.io/labels',
  /** On a Node: `<namespace>/<name>` of its Machine. */
  machine: 'machine.openshift.io/machine',
  paused: 'cluster.x-k8s.io/paused',
  remediationStrategy: 'machine.openshift.io/remediation-strategy',
  externalRemediation: 'host.metal3.io/external-remediation',
  lastApplied: 'kubectl.kubernetes.io/last-applied-configuration',
} as const;

export const MACHINE_FINALIZER = 'machine.machine.openshift.io';

export function hasControlPlaneRole(labels: Record<string, unknown>): boolean {
  return [Label.role, Label.type].some((label) => labels[label] === 'master');
}

export const DEFAULT_NAMESPACE = 'openshift-machine-api';
