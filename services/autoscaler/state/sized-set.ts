// A set as it would be if its template named another instance type.
import type { Shape } from '../../../libs/gen/drover/v1/offerings.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import {
  chosenTypeOf,
  instanceTypeIn,
  isSameType,
  sizedTemplate,
} from '../../../libs/model/machine-set/chosen-size.js';
import { type MachineSet, sizeKeyOf } from '../../../libs/model/machine-set/state.js';
import { parseQuantity } from '../../../libs/resources/quantity.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { withoutKeys } from '../../../libs/util/json.js';
import { HINT, learnedCapacityOf } from './from-zero.js';

const GPU_COUNT = `${HINT}gpu-count`;
/** They describe the template's own type. */
const SIZE_HINTS = [
  `${HINT}cpu`,
  `${HINT}memory`,
  GPU_COUNT,
  Annotation.vCpu,
  Annotation.memoryMb,
  Annotation.gpu,
];

/** The name under which a size is known within its set: empty for the template's. */
export function sizeNameOf(instanceType: string, set: MachineSet): string {
  return isSameType(instanceType, instanceTypeIn(set.spec.template.spec.providerSpec.value))
    ? ''
    : instanceType;
}

export const sizeNameOfMachine = (machine: Machine, set: MachineSet) =>
  sizeNameOf(chosenTypeOf(machine) ?? '', set);

/** `shape` is what the cloud says of the type. */
export function sizedSet(set: MachineSet, instanceType: string, shape: Shape | undefined): MachineSet {
  if (!instanceType) return set;
  const annotations = withoutKeys(set.annotations, SIZE_HINTS);
  // Each GPU is sliced or shared in the same way.
  const slices = (parseQuantity(set.annotations[GPU_COUNT] ?? '') ?? 0) / (learnedCapacityOf(set)?.gpus ?? 0);
  if (shape?.gpus && slices > 0 && Number.isFinite(slices))
    annotations[GPU_COUNT] = `${Math.floor(slices * shape.gpus)}`;
  const sized = {
    ...set,
    annotations,
    spec: { ...set.spec, template: sizedTemplate(set.spec.template, instanceType) },
  };
  return { ...sized, size: { key: sizeKeyOf(sized), capacity: shape } };
}
