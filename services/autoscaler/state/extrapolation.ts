// What a Node of a size that has not been seen will offer, going by the sizes that have.
import type { Capacity } from '../../../libs/gen/drover/v1/actuator.js';
import { seriesOf } from '../../../libs/model/queries/size-backoffs.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import { type Resources, resourcesOf } from '../../../libs/scheduler/resources.js';
import { acceleratorsIn } from './accelerators.js';
import { MIB } from './from-zero.js';
import type { Shape } from './shape.js';

/** A size of which real Nodes are known. `nominal` is what the cloud says of it. */
export interface Witness {
  instanceType: string;
  nominal: Capacity;
  shape: Shape;
}

const amountsOf = oncePerObject(({ shape }: Witness) => ({
  capacity: resourcesOf(shape.capacity),
  allocatable: resourcesOf(shape.allocatable),
}));

const NOMINAL = {
  cpu: ({ vcpus }: Capacity) => vcpus * 1000,
  memory: ({ memoryMib }: Capacity) => memoryMib * MIB,
};

/** CPU and memory. What the system keeps is a share of the size, and what the kubelet reserves an amount. */
export function extrapolateSize(
  nominal: Capacity,
  witnesses: Witness[],
): Record<'capacity' | 'allocatable', Resources> {
  const size = { capacity: {} as Resources, allocatable: {} as Resources };
  for (const [resource, amountIn] of Object.entries(NOMINAL)) {
    const whole = amountIn(nominal);
    const along = (measure: (capacity: number, allocatable: number, nominal: number) => number) =>
      interpolate(
        whole,
        witnesses.map((each) => {
          const { capacity, allocatable } = amountsOf(each);
          const at = amountIn(each.nominal);
          return [at, measure(capacity[resource] ?? at, allocatable[resource] ?? at, at)];
        }),
      );
    const capacity = Math.floor(whole * along((seen, _, of) => seen / of));
    size.capacity[resource] = capacity;
    size.allocatable[resource] = Math.max(0, capacity - Math.ceil(along((seen, offered) => seen - offered)));
  }
  return size;
}

/** Between the nearest points on both sides, or else as at the nearest. */
function interpolate(at: number, points: [at: number, value: number][]): number {
  const sorted = points.sort(([a], [b]) => a - b);
  const [below, above] = [sorted.findLast(([x]) => x <= at), sorted.find(([x]) => x >= at)];
  if (!below || !above || below[0] === above[0]) return (below ?? above)?.[1] ?? 0;
  return below[1] + ((above[1] - below[1]) * (at - below[0])) / (above[0] - below[0]);
}

/**
 * From other sizes of the same set. Agents label and taint a Node by its GPUs, so only those with the same kind
 * tell of that. Undefined if there is none.
 */
export function extrapolateShape(
  instanceType: string,
  nominal: Capacity,
  witnesses: Witness[],
): Shape | undefined {
  const series = seriesOf(instanceType);
  const sameSeries = witnesses.filter((each) => seriesOf(each.instanceType) === series);
  const kin =
    nominal.gpus > 0 && sameSeries.length > 0
      ? sameSeries
      : witnesses.filter((each) => each.nominal.gpus === 0);
  const distance = (each: Witness) => Math.abs(Math.log(each.nominal.vcpus / nominal.vcpus));
  const [nearest] = kin.toSorted((a, b) => distance(a) - distance(b));
  if (!nearest) return undefined;

  const { shape } = nearest;
  const accelerators = acceleratorsIn(amountsOf(nearest).allocatable, shape.labels);
  const scale = nearest.nominal.gpus > 0 ? nominal.gpus / nearest.nominal.gpus : 0;
  const size = extrapolateSize(nominal, witnesses);
  const listOf = (part: 'capacity' | 'allocatable') =>
    Object.fromEntries(
      Object.entries({ ...amountsOf(nearest)[part], ...size[part] }).map(([name, amount]) => [
        name,
        name === 'cpu'
          ? `${amount}m`
          : `${accelerators.includes(name) ? Math.floor(amount * scale) : amount}`,
      ]),
    );
  const labels = Object.entries(shape.labels).flatMap(([key, value]) => {
    if (value.toLowerCase() === nearest.instanceType.toLowerCase()) return [[key, instanceType]];
    return kin.every((each) => each.shape.labels[key] === value) ? [[key, value]] : [];
  });
  return {
    ...shape,
    labels: Object.fromEntries(labels),
    capacity: listOf('capacity'),
    allocatable: listOf('allocatable'),
  };
}
