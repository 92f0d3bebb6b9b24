// What a kubelet says of its Node.
import { conditionOf, type KubeNode } from '../../../libs/kube/objects.js';
import { KUBERNETES_VERSION } from '../../../libs/programs/kubernetes.js';
import type { NodeImage } from '../config.js';
import type { NodeFacts } from './vm.js';

const GPU = 'nvidia.com/gpu';

const MAX_PODS = 250;
const DISK = '100Gi';
const RESERVED_MILLICPU = 500;
const RESERVED_MIB = 1024;

const HEALTHY = [
  { type: 'MemoryPressure', status: 'False', reason: 'KubeletHasSufficientMemory' },
  { type: 'DiskPressure', status: 'False', reason: 'KubeletHasNoDiskPressure' },
  { type: 'PIDPressure', status: 'False', reason: 'KubeletHasSufficientPID' },
  { type: 'Ready', status: 'True', reason: 'KubeletReady' },
];
const NO_NETWORK = { type: 'Ready', status: 'False', reason: 'NetworkPluginNotReady' };
const TERMINATING = { type: 'Terminating', status: 'True', reason: 'TerminationRequested' };

type Condition = typeof TERMINATING;

/** A VM, as its image and its agents have set it up by now. */
export type Booted = NodeFacts & Pick<NodeImage, 'taints'> & { devices: Record<string, string> };

export function newNode(facts: Booted, withProviderId: boolean, now: number, hasNetwork = true) {
  const labels = {
    'kubernetes.io/hostname': facts.name.length > 63 ? facts.name.split('.')[0] : facts.name,
    'kubernetes.io/os': facts.system ?? 'linux',
    'kubernetes.io/arch': facts.architecture,
    'node.kubernetes.io/instance-type': facts.instanceType,
    'topology.kubernetes.io/region': facts.region,
    'topology.kubernetes.io/zone': facts.zone,
    ...facts.labels,
  };
  const conditions = HEALTHY.map((each) => (each.type === 'Ready' && !hasNetwork ? NO_NETWORK : each));
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: facts.name, labels },
    spec: { taints: facts.taints, ...(withProviderId && { providerID: facts.providerId }) },
    status: { ...bootStatus(facts, now), conditions: stamped(conditions, now) },
  };
}

export function bootStatus(
  { addresses, architecture, cpus, memoryMib, devices, system }: Booted,
  now: number,
) {
  const resources = (millicpu: number, mib: number) => ({
    cpu: `${millicpu}m`,
    memory: `${Math.round(mib)}Mi`,
    'ephemeral-storage': DISK,
    pods: String(MAX_PODS),
    ...devices,
  });
  return {
    addresses,
    capacity: resources(cpus * 1000, memoryMib),
    allocatable: resources(
      cpus * 1000 - RESERVED_MILLICPU,
      memoryMib - Math.min(RESERVED_MIB, memoryMib / 2),
    ),
    conditions: stamped(HEALTHY, now),
    nodeInfo: {
      architecture,
      operatingSystem: system ?? 'linux',
      osImage: 'Simulated',
      kubeletVersion: `v${KUBERNETES_VERSION}.0`,
    },
  };
}

/** What the device plugins offer, once the driver is loaded. */
export function devicesOf({ gpus, gpuResource = GPU }: NodeFacts, image: NodeImage): Record<string, string> {
  const counts = image.devices ?? (gpus > 0 ? { [gpuResource]: gpus } : {});
  return Object.fromEntries(Object.entries(counts).map(([name, count]) => [name, String(count)]));
}

export function csiNodeOf(name: string, volumeLimits: Record<string, number>) {
  const drivers = Object.entries(volumeLimits).map(([driver, count]) => ({
    name: driver,
    nodeID: name,
    allocatable: { count },
  }));
  return { metadata: { name }, spec: { drivers } };
}

/** For a Node whose network is up. A condition that is set by hand stays, unless to Unknown. */
export function conditionsToPost(node: KubeNode, interrupted: boolean, now: number) {
  const lost = HEALTHY.filter(({ type }) => {
    const { status = 'Unknown', reason }: Partial<Condition> = conditionOf(node, type) ?? {};
    return status === 'Unknown' || reason === NO_NETWORK.reason;
  });
  const untold = interrupted && conditionOf(node, TERMINATING.type)?.status !== 'True';
  return stamped(untold ? [...lost, TERMINATING] : lost, now);
}

function stamped(conditions: Condition[], now: number) {
  return conditions.map((condition) => {
    const time = new Date(now).toISOString();
    return {
      ...condition,
      message: 'posted by a simulated VM',
      lastHeartbeatTime: time,
      lastTransitionTime: time,
    };
  });
}
