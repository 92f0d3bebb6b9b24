// Which of a Node's extended resources are its accelerators.
import type { Resources } from '../../../libs/scheduler/resources.js';
import { NodeLabel } from '../../../libs/schema/well-known.js';

export const NVIDIA_GPU = 'nvidia.com/gpu';

const ACCELERATOR_NAME =
  /gpu|accel|fpga|gaudi|neuron|[./]tpu|\/npu|^([^/]+\.)?(nvidia\.com|amd\.com|xilinx\.com|habana\.ai)\//i;
/** Network and virtualization devices. */
const AUXILIARY_NAME =
  /^(vpc\.amazonaws\.com|devices\.kubevirt\.io|smarter-devices|[^/]*workload\.openshift\.io)\/|rdma|sriov|hostdev|\/(fuse|tun|kvm)$/i;
/** An accelerator's memory or cores, or a second name for it. */
const PART_NAME = /(mem|memory|cores?|percentage|tiles|monitoring|neurondevice)(\.max)?$/i;

/** The extended resources of which there is any. */
export function devicesIn(resources: Resources): string[] {
  return Object.keys(resources).filter(
    (name) => name.includes('/') && !name.includes('kubernetes.io/') && resources[name],
  );
}

/** What a set says of its Nodes' accelerators. */
export interface AcceleratorHint {
  named?: string;
  /** Its instance type or its annotations give it some. */
  hasAny: boolean;
}

/**
 * Those that are known by their name, or that the set names. A device of any other name may be one that
 * every Node has, so it counts only on a Node that must have an accelerator and offers no other.
 */
export function acceleratorsIn(
  resources: Resources,
  labels: Record<string, string> = {},
  { named, hasAny }: AcceleratorHint = { hasAny: false },
): string[] {
  const devices = devicesIn(resources).filter((name) => name === named || !AUXILIARY_NAME.test(name));
  const known = devices.filter((name) => name === named || ACCELERATOR_NAME.test(name));
  const found = known.length === 0 && !named && (hasAny || NodeLabel.accelerator in labels) ? devices : known;
  const whole = found.filter((name) => name === named || !PART_NAME.test(name));
  return whole.length > 0 ? whole : found.slice(0, 1);
}
