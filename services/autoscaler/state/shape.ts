// What a set's ready Nodes have in common, which the next one will have too.
import type { ResourceList, Taint } from '../../../libs/kube/scheduling.js';
import { taintText } from '../../../libs/kube/taints.js';
import type { SetRecord } from '../../../libs/model/autoscaler/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import type { VolumeLimits } from '../../../libs/scheduler/attachments.js';
import { hostOf } from '../../../libs/scheduler/host.js';
import { type Resources, resourcesOf } from '../../../libs/scheduler/resources.js';
import { NodeLabel } from '../../../libs/schema/well-known.js';
import { jsonEqual } from '../../../libs/util/json.js';
import { acceleratorsIn, devicesIn } from './accelerators.js';
import { hintedAccelerator } from './from-zero.js';
import { hasSettled } from './nodes.js';
import type { Peer } from './peers.js';

export type Shape = NonNullable<SetRecord['shape']>;

/** A template makes these itself. */
const DERIVED_LABELS = new Set([NodeLabel.hostname, 'beta.kubernetes.io/os', 'beta.kubernetes.io/arch']);
/** Nodes of one instance type differ by a few bytes. */
const TOLERANCE = 0.02;

interface Evidence {
  /** The ready peers, newest first. */
  samples: Peer[];
  taints: Taint[];
  liftedTaints: string[];
  /** The last one, if it is of the same template. */
  remembered: Shape | undefined;
  templateKey: string;
  volumeLimitsOf(node: string): VolumeLimits;
  now: number;
}

/** Undefined without a sample. */
export function shapeOfSet(set: MachineSet, evidence: Evidence): Shape | undefined {
  const { taints, liftedTaints, remembered, templateKey, now } = evidence;
  const samples = evidence.samples
    .toSorted((a, b) => Number(hasSettled(b.machine, now)) - Number(hasSettled(a.machine, now)))
    .map(({ node }) => node);
  const [first] = samples;
  if (!first) return undefined;
  const labels = commonLabels(samples.map(({ metadata }) => metadata.labels ?? {}));
  const offers = samples.map((node) => devicesOf(hostOf(node).allocatable, node.status.capacity));
  const hint = hintedAccelerator(set);
  const certain = hint.hasAny ? resourcesOf(remembered?.allocatable) : {};
  const devices = commonDevices(offers, certain, (offer) => acceleratorsIn(offer, labels, hint)).map(
    ([name, amount]) => [name, String(amount)],
  );
  const withDevices = (list: ResourceList = {}): ResourceList =>
    Object.fromEntries([...Object.entries(list).filter(([name]) => !name.includes('/')), ...devices]);
  const limits = valuesByKey(samples.map(({ metadata }) => evidence.volumeLimitsOf(metadata.name)));
  return {
    templateKey,
    labels,
    capacity: withDevices(first.status.capacity),
    allocatable: withDevices(first.status.allocatable),
    // A driver registers after its Node has turned ready.
    volumeLimits: {
      ...remembered?.volumeLimits,
      ...Object.fromEntries([...limits].map(([driver, counts]) => [driver, commonest(counts)])),
    },
    taints: taints.map(taintText).sort(),
    liftedTaints,
  };
}

/** One that is unhealthy is missing from `allocatable`, and will work on the next Node. */
function devicesOf(allocatable: Resources, capacity: ResourceList | undefined): Resources {
  const names = devicesIn(allocatable);
  const all = names.length > 0 ? resourcesOf(capacity) : {};
  return Object.fromEntries(names.map((name) => [name, Math.max(allocatable[name] ?? 0, all[name] ?? 0)]));
}

/** A broken driver must not teach that the set has no accelerators. Other devices count if half the Nodes have them. */
function commonDevices(
  offers: Resources[],
  remembered: Resources,
  acceleratorsOf: (offer: Resources) => string[],
): [string, number][] {
  const names = acceleratorsOf(Object.assign({}, remembered, ...offers));
  const acceleratorsAmong = (offer: Resources) =>
    Object.entries(offer)
      .filter(([name]) => names.includes(name))
      .sort();
  const found = offers.map(acceleratorsAmong).filter((each) => each.length > 0);
  // The newest Node tells, unless it alone is set up so, as when its GPUs were sliced by hand.
  const accelerators =
    found.find((one) => found.some((other) => other !== one && jsonEqual(other, one))) ??
    found[0] ??
    acceleratorsAmong(remembered);
  const others = [...valuesByKey(offers)]
    .filter(([name, amounts]) => amounts.length * 2 >= offers.length && !names.includes(name))
    .map(([name, amounts]): [string, number] => [name, commonest(amounts)]);
  return [...others, ...accelerators];
}

/** A label that most Nodes lack was put on by hand. */
function commonLabels(all: Record<string, string>[]): Record<string, string> {
  return Object.fromEntries(
    [...valuesByKey(all)]
      .filter(([key, values]) => values.length * 2 > all.length && !DERIVED_LABELS.has(key))
      .map(([key, values]) => [key, commonest(values)]),
  );
}

type Some<T> = [T, ...T[]];

function valuesByKey<T>(records: Record<string, T>[]): Map<string, Some<T>> {
  const found = new Map<string, Some<T>>();
  for (const record of records) {
    for (const [key, value] of Object.entries(record)) {
      const values = found.get(key);
      if (values) values.push(value);
      else found.set(key, [value]);
    }
  }
  return found;
}

/** Of those that tie, the one that got there first. */
function commonest<T>(values: Some<T>): T {
  const counts = new Map<T, number>();
  let [best] = values;
  for (const value of values) {
    const count = (counts.get(value) ?? 0) + 1;
    counts.set(value, count);
    if (count > (counts.get(best) ?? 0)) best = value;
  }
  return best;
}

/** Whether the difference is worth a commit. Labels can have a value for each Node, so only their keys count. */
export function hasChanged(shape: Shape, recorded: Shape | undefined): boolean {
  if (!recorded) return true;
  const gist = ({ templateKey, labels, volumeLimits, taints, liftedTaints }: Shape) => [
    templateKey,
    Object.keys(labels)
      .filter((key) => !DERIVED_LABELS.has(key))
      .sort(),
    volumeLimits,
    taints,
    liftedTaints,
  ];
  const [now, before] = [resourcesOf(shape.allocatable), resourcesOf(recorded.allocatable)];
  const differs = (name: string) =>
    Math.abs((now[name] ?? 0) - (before[name] ?? 0)) > (now[name] ?? 0) * TOLERANCE;
  return !jsonEqual(gist(shape), gist(recorded)) || Object.keys({ ...now, ...before }).some(differs);
}
