// The annotations that make a MachineSet a node group of the autoscaler.
import { parseDuration } from '../schema/duration.js';
import { MAX_REPLICAS } from './limits.js';

export const BoundsAnnotation = {
  min: 'machine.openshift.io/cluster-api-autoscaler-node-group-min-size',
  max: 'machine.openshift.io/cluster-api-autoscaler-node-group-max-size',
  /** `<namespace>/<name>` of the MachineAutoscaler that wrote the other two. */
  owner: 'autoscaling.openshift.io/machineautoscaler',
} as const;

export const AUTOSCALER_FINALIZER = 'machinetarget.autoscaling.openshift.io';

const OPTION_PREFIX = 'machine.openshift.io/autoscaling-options-';

/** What a set can override of the ClusterAutoscaler. Times are in milliseconds. */
export interface GroupOptions {
  utilizationThreshold: number;
  gpuUtilizationThreshold: number;
  unneededTime: number;
  unreadyTime: number;
  provisionTime: number;
}

export interface NodeGroupSettings {
  /** Absent unless the set is a node group. */
  bounds?: { min: number; max: number };
  options: Partial<GroupOptions>;
  /** The annotations that cannot be read, and so have no effect. */
  faults: { annotation: string; message: string }[];
}

interface Format {
  expected: string;
  parse(text: string): number | undefined;
}

const within = (value: number | undefined, most: number) =>
  value !== undefined && value >= 0 && value <= most ? value : undefined;

const SIZE: Format = {
  expected: `a whole number from 0 to ${MAX_REPLICAS}`,
  parse: (text) => (/^\d+$/.test(text) ? within(Number(text), MAX_REPLICAS) : undefined),
};
const SHARE: Format = {
  expected: 'a number from 0 to 1',
  parse: (text) => (/^\d*\.?\d+$/.test(text) ? within(Number(text), 1) : undefined),
};
const TIME: Format = {
  expected: 'a duration such as 10m',
  parse: (text) => within(parseDuration(text), Number.MAX_SAFE_INTEGER),
};

const OPTIONS: [keyof GroupOptions, suffix: string, Format][] = [
  ['utilizationThreshold', 'scaledownutilizationthreshold', SHARE],
  ['gpuUtilizationThreshold', 'scaledowngpuutilizationthreshold', SHARE],
  ['unneededTime', 'scaledownunneededtime', TIME],
  ['unreadyTime', 'scaledownunreadytime', TIME],
  ['provisionTime', 'maxnodeprovisiontime', TIME],
];

export function readNodeGroup(annotations: Record<string, string>): NodeGroupSettings {
  const faults: NodeGroupSettings['faults'] = [];
  const read = (annotation: string, { expected, parse }: Format) => {
    const text = annotations[annotation];
    const value = text === undefined ? undefined : parse(text.trim());
    if (text !== undefined && value === undefined)
      faults.push({ annotation, message: `must be ${expected}` });
    return value;
  };

  const min = read(BoundsAnnotation.min, SIZE) ?? 0;
  const max = read(BoundsAnnotation.max, SIZE) ?? 0;
  if (faults.length === 0 && max < min)
    faults.push({ annotation: BoundsAnnotation.max, message: `must not be below the minimum, ${min}` });
  const bounds = faults.length === 0 && max > 0 ? { min, max } : undefined;

  const options: Partial<GroupOptions> = {};
  for (const [key, suffix, format] of OPTIONS) {
    const value = read(OPTION_PREFIX + suffix, format);
    if (value !== undefined) options[key] = value;
  }
  return { bounds, options, faults };
}
