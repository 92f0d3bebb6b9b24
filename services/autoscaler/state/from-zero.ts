// The next Node of a set that has never shown one.

import type { Taint } from '../../../libs/kube/scheduling.js';
import { parseTaint } from '../../../libs/kube/taints.js';
import { type MachineSet, sizeKeyOf } from '../../../libs/model/machine-set/state.js';
import { parseQuantity } from '../../../libs/resources/quantity.js';
import type { VolumeLimits } from '../../../libs/scheduler/attachments.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import type { Resources } from '../../../libs/scheduler/resources.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { GIB } from '../options.js';
import { type AcceleratorHint, NVIDIA_GPU } from './accelerators.js';

export const MIB = 2 ** 20;
export const HINT = 'capacity.cluster-autoscaler.kubernetes.io/';
const OS_ID = 'machine.openshift.io/os-id';

/** OpenShift's system reserve, and the kubelet's eviction threshold. */
const RESERVED = { cpu: 500, memory: GIB + 100 * MIB };
const USABLE_DISK_SHARE = 0.85;
const DEFAULT_DISK_GIB = 120;

interface Size {
  capacity: Resources;
  allocatable: Resources;
}

export const learnedCapacityOf = oncePerObject((set: MachineSet) =>
  set.size?.key === sizeKeyOf(set) ? set.size.capacity : undefined,
);

function quantityOf(set: MachineSet, key: string, unit = 1): number | undefined {
  const value = parseQuantity(set.annotations[key] ?? '');
  return value !== undefined && value > 0 ? value * unit : undefined;
}

/** The cloud's word beats an annotation, which goes stale when the instance type changes. */
export function sizeFromZero(
  set: MachineSet,
  rootDiskGib: number | undefined,
  usualPods: number,
): Size | undefined {
  const written = (key: string, unit = 1) => quantityOf(set, key, unit);
  const learned = learnedCapacityOf(set);
  const cores = learned?.vcpus ?? written(`${HINT}cpu`) ?? written(Annotation.vCpu);
  const memory = learned
    ? learned.memoryMib * MIB
    : (written(`${HINT}memory`) ?? written(Annotation.memoryMb, MIB));
  if (!cores || !memory) return undefined;

  const capacity = {
    cpu: cores * 1000,
    memory,
    pods: written(`${HINT}maxPods`) ?? written('machine.openshift.io/maxPods') ?? usualPods,
    'ephemeral-storage':
      written(`${HINT}ephemeral-disk`) ??
      Math.floor((rootDiskGib ?? DEFAULT_DISK_GIB) * GIB * USABLE_DISK_SHARE),
    ...acceleratorsFromZero(set),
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

/** The extended resource that the set's annotation names. */
function namedAccelerator(set: MachineSet): string | undefined {
  const name = set.annotations[`${HINT}gpu-type`]?.trim();
  return name?.includes('/') ? name : undefined;
}

export const offersDevicesByClaim = (set: MachineSet) => Boolean(set.annotations[`${HINT}dra-driver`]);

/** The cloud counts whole GPUs, so for slices, shares and other devices the annotation's count wins. */
export function acceleratorsFromZero(set: MachineSet): Resources | undefined {
  const learned = learnedCapacityOf(set);
  const usual = learned?.gpuResource ?? NVIDIA_GPU;
  const name = namedAccelerator(set) ?? usual;
  const written = quantityOf(set, `${HINT}gpu-count`) ?? quantityOf(set, Annotation.gpu);
  const count =
    name === usual
      ? (learned?.gpus ?? written)
      : (quantityOf(set, `${HINT}gpu-count`) ?? learned?.gpus ?? written);
  return count ? { [name]: count } : undefined;
}

export const hintedAccelerator = (set: MachineSet): AcceleratorHint => ({
  named: namedAccelerator(set),
  hasAny: !offersDevicesByClaim(set) && acceleratorsFromZero(set) !== undefined,
});

/** From the label by which OpenShift knows a Windows Machine. */
export function hintedSystem({ spec: { template } }: MachineSet): string | undefined {
  const id = template.metadata?.labels?.[OS_ID] ?? template.spec.metadata?.labels?.[OS_ID];
  return id?.toLowerCase() === 'windows' ? 'windows' : undefined;
}

const entriesOf = (set: MachineSet, key: string) =>
  (set.annotations[key] ?? '').split(',').map((entry) => entry.trim());

function pairsOf(set: MachineSet, key: string): Record<string, string> {
  const pairs = entriesOf(set, key).map((entry) => entry.split('='));
  return Object.fromEntries(pairs.filter((pair) => pair.length === 2));
}

export const hintedLabels = (set: MachineSet) => pairsOf(set, Annotation.capacityLabels);

export const hintedTaints = (set: MachineSet): Taint[] =>
  entriesOf(set, `${HINT}taints`).flatMap((entry) => parseTaint(entry) ?? []);

export function hintedVolumeLimits(set: MachineSet): VolumeLimits {
  return Object.fromEntries(
    Object.entries(pairsOf(set, `${HINT}csi-driver`))
      .filter(([, count]) => /^[1-9]\d*$/.test(count))
      .map(([driver, count]) => [driver, Number(count)]),
  );
}
