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

/** Kubernetes' own labels on a Node. */
export const NodeLabel = {
  hostname: 'kubernetes.io/hostname',
  os: 'kubernetes.io/os',
  architecture: 'kubernetes.io/arch',
  region: 'topology.kubernetes.io/region',
  zone: 'topology.kubernetes.io/zone',
  instanceType: 'node.kubernetes.io/instance-type',
  accelerator: 'cluster-api/accelerator',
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

export const HOOK_STAGES = ['preDrain', 'preTerminate'] as const;

/** In an owner reference, stands for "the set of this name", where an exported uid would mean something else. */
export const NO_UID = '00000000-0000-0000-0000-000000000000';

/** Kubernetes' own choice for generated names: no vowels and no look-alikes, so no word appears by chance. */
export const NAME_ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';

/** The ConfigMap of the autoscaler's priority expander. */
export const PRIORITIES = 'cluster-autoscaler-priority-expander';

export function hasControlPlaneRole(labels: Record<string, unknown>): boolean {
  return [Label.role, Label.type].some((label) => labels[label] === 'master');
}

export const DEFAULT_NAMESPACE = 'openshift-machine-api';
