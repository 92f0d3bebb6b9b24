// The next Node of a set that has never shown one.
import type { Taint } from '../../../libs/kube/scheduling.js';
import { type MachineSet, sizeKeyOf } from '../../../libs/model/machine-set/state.js';
import { parseQuantity } from '../../../libs/resources/quantity.js';
import type { Resources } from '../../../libs/scheduler/resources.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { GIB } from '../options.js';
import { GPU } from './nodes.js';

const MIB = 2 ** 20;
const HINT = 'capacity.cluster-autoscaler.kubernetes.io/';

/** OpenShift's system reserve, and the kubelet's eviction threshold. */
const RESERVED = { cpu: 500, memory: GIB + 100 * MIB };
const USABLE_DISK_SHARE = 0.85;
const DEFAULT_DISK_GIB = 120;

interface Size {
  capacity: Resources;
  allocatable: Resources;
}

export const learnedCapacityOf = (set: MachineSet) =>
  set.size?.key === sizeKeyOf(set) ? set.size.capacity : undefined;

/** The cloud's word beats an annotation, which goes stale when the instance type changes. */
export function sizeFromZero(
  set: MachineSet,
  rootDiskGib: number | undefined,
  usualPods: number,
): Size | undefined {
  const written = (key: string, unit = 1) => {
    const value = parseQuantity(set.annotations[key] ?? '');
    return value !== undefined && value > 0 ? value * unit : undefined;
  };
  const learned = learnedCapacityOf(set);
  const cores = learned?.vcpus ?? written(`${HINT}cpu`) ?? written(Annotation.vCpu);
  const memory = learned
    ? learned.memoryMib * MIB
    : (written(`${HINT}memory`) ?? written(Annotation.memoryMb, MIB));
  const gpus = learned?.gpus ?? written(`${HINT}gpu-count`) ?? written(Annotation.gpu);
  if (!cores || !memory) return undefined;

  const capacity = {
    cpu: cores * 1000,
    memory,
    pods: written(`${HINT}maxPods`) ?? written('machine.openshift.io/maxPods') ?? usualPods,
    'ephemeral-storage':
      written(`${HINT}ephemeral-disk`) ??
      Math.floor((rootDiskGib ?? DEFAULT_DISK_GIB) * GIB * USABLE_DISK_SHARE),
    ...(gpus && { [GPU]: gpus }),
  };
  const less = (amount: number, reserved: number) => amount - Math.min(reserved, amount / 2);
  return {
    capacity,
    allocatable: {
      ...capacity,
      cpu: less(capacity.cpu, RESERVED.cpu),
      memory: less(memory, RESERVED.memory),
    },
  };
}

const entriesOf = (set: MachineSet, key: string) =>
  (set.annotations[key] ?? '').split(',').map((entry) => entry.trim());

export function hintedLabels(set: MachineSet): Record<string, string> {
  const pairs = entriesOf(set, Annotation.capacityLabels).map((entry) => entry.split('='));
  return Object.fromEntries(pairs.filter((pair) => pair.length === 2));
}

export function hintedTaints(set: MachineSet): Taint[] {
  return entriesOf(set, `${HINT}taints`).flatMap((entry) => {
    const [, key, value, effect] =
      /^([^=:]+)(?:=([^:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)$/.exec(entry) ?? [];
    return key && effect ? { key, value, effect } : [];
  });
}
