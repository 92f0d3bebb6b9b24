// What the cluster has in all, against the ClusterAutoscaler's resource limits.

import type { Node } from '../../../libs/kube/scheduling.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import { type Resources, resourcesOf } from '../../../libs/scheduler/resources.js';
import { NodeLabel } from '../../../libs/schema/well-known.js';
import type { Options } from '../options.js';
import { acceleratorsIn } from './accelerators.js';
import type { NodeTemplate } from './template.js';

/** Amounts by the name of the limit that they count against. */
export type Totals = ReadonlyMap<string, number>;

const NODES = 'maxNodesTotal';
export const CORES = 'cores';
export const MEMORY = 'memory';

/** The label values of skipped_scale_events_count. */
export const SKIP_REASONS: Record<string, string> = {
  [CORES]: 'CpuResourceLimit',
  [MEMORY]: 'MemoryResourceLimit',
};

const gpuLimitName = (type: string | undefined) => `gpus of type ${type}`;

function amountsOf(capacity: Resources, labels: Record<string, string> = {}): Totals {
  const gpus = acceleratorsIn(capacity, labels).reduce((sum, name) => sum + (capacity[name] ?? 0), 0);
  return new Map([
    [NODES, 1],
    [CORES, (capacity.cpu ?? 0) / 1000],
    [MEMORY, capacity.memory ?? 0],
    [gpuLimitName(labels[NodeLabel.accelerator]), gpus],
  ]);
}

export const amountsOfNode = ({ status, metadata }: Node) =>
  amountsOf(resourcesOf(status.capacity), metadata.labels);

export const amountsOfTemplate = oncePerObject(({ capacity, host }: NodeTemplate) =>
  amountsOf(capacity, host.labels),
);

export function plus(totals: Totals, amounts: Totals, times = 1): Totals {
  const sum = new Map(totals);
  for (const [name, amount] of amounts) sum.set(name, (sum.get(name) ?? 0) + amount * times);
  return sum;
}

export function limitsOf({ maxNodes, cores, memoryBytes, gpus }: Options) {
  return [
    { name: NODES, min: 0, max: maxNodes },
    { name: CORES, ...cores },
    { name: MEMORY, ...memoryBytes },
    ...gpus.map(({ type, min, max }) => ({ name: gpuLimitName(type), min, max })),
  ];
}

/** How many more Nodes of these amounts fit under every maximum, and the limit that is tightest. */
export function roomFor(amounts: Totals, totals: Totals, options: Options): { count: number; limit: string } {
  let room = { count: Number.POSITIVE_INFINITY, limit: '' };
  for (const { name, max } of limitsOf(options)) {
    const each = amounts.get(name);
    const count = each ? Math.max(0, Math.floor((max - (totals.get(name) ?? 0)) / each)) : room.count;
    if (count < room.count) room = { count, limit: name };
  }
  return room;
}

/** The minimum that the loss of a Node of these amounts would break. */
export function brokenMinimum(amounts: Totals, totals: Totals, options: Options): string | undefined {
  return limitsOf(options).find(({ name, min }) => {
    const lost = amounts.get(name);
    return lost && (totals.get(name) ?? 0) - lost < min;
  })?.name;
}
