// The size of the Machine that replaces one of a chosen size.
import type { Shape } from '../../../libs/gen/drover/v1/offerings.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isSameType } from '../../../libs/model/machine-set/chosen-size.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { allowedSizesOf } from '../../../libs/model/queries/allowed-sizes.js';
import { accountOfSet, type Offering, priceBookOf, purchaseOf } from '../../../libs/model/queries/prices.js';
import { isInterrupted } from '../../../libs/model/queries/removals.js';
import { clusterAutoscalerSpec } from '../../../libs/model/queries/scale-down.js';
import { backoffOn, sizeBackoffsFor } from '../../../libs/model/queries/size-backoffs.js';
import { allowsType } from '../../../libs/resources/instance-types.js';

/** How much more a replacement may cost, to keep out of a pool that is in trouble. */
const DEAREST_DETOUR = 2;

/**
 * The same type, unless that is no longer allowed or its pool is in trouble. Then the cheapest that is no smaller.
 * Empty for the template's.
 */
export function replacementType(type: string, set: MachineSet, fleet: Fleet, now: number): string {
  const { suitable, unsuitable } = allowedSizesOf(set, fleet);
  const shape = priceBookOf(fleet, accountOfSet(set)).shapeOf(type);
  if (!shape || suitable.length + unsuitable.length === 0)
    return allowsType(set.annotations, type) ? type : '';

  const isShunned = shunnedBy(set, fleet, now);
  const same = suitable.find(({ instanceType }) => isSameType(instanceType, type));
  if (same && !isShunned(same)) return same.instanceType;
  const roomy = suitable.filter((each) => holds(each.shape, shape)).sort(byCost);
  const sound = roomy.filter((each) => !isShunned(each));
  if (!same) {
    const [largest] = suitable.filter((each) => each.shape.gpus <= shape.gpus).sort((a, b) => bySize(b, a));
    return (sound[0] ?? roomy[0] ?? largest)?.instanceType ?? '';
  }
  // The controller cannot count the cluster's totals, so under a limit it takes no more than it had.
  const { cores, memory } = clusterAutoscalerSpec(fleet)?.resourceLimits ?? {};
  const detour = sound.find(
    (each) =>
      each.shape.gpus === shape.gpus &&
      (!cores || each.shape.vcpus === shape.vcpus) &&
      (!memory || each.shape.memoryMib === shape.memoryMib) &&
      (each.hourly && same.hourly ? each.hourly / same.hourly : each.shape.vcpus / shape.vcpus) <=
        DEAREST_DETOUR,
  );
  return (detour ?? same).instanceType;
}

/** The autoscaler may not have recorded an interruption yet. */
function shunnedBy(set: MachineSet, fleet: Fleet, now: number): (offering: Offering) => boolean {
  const backoffs = sizeBackoffsFor(set, fleet, now);
  const reclaimed = fleet
    .ownedBy(set.ref.uid)
    .filter(isInterrupted)
    .map((each) => purchaseOf(fleet, each).instanceType);
  return ({ instanceType }) =>
    reclaimed.some((each) => isSameType(each, instanceType)) ||
    backoffOn(instanceType, backoffs, set, fleet) !== undefined;
}

const holds = (shape: Shape, other: Shape) =>
  shape.vcpus >= other.vcpus &&
  shape.memoryMib >= other.memoryMib &&
  (other.gpus === 0 ? shape.gpus === 0 : shape.gpus >= other.gpus && shape.gpuResource === other.gpuResource);

const bySize = ({ shape: a }: Offering, { shape: b }: Offering) =>
  a.gpus - b.gpus || a.vcpus - b.vcpus || a.memoryMib - b.memoryMib;

const byCost = (a: Offering, b: Offering) =>
  (a.hourly ?? Number.MAX_VALUE) - (b.hourly ?? Number.MAX_VALUE) || bySize(a, b);
