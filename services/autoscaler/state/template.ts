// What the next Node of a set will be like.
import type { DaemonSet, Node, Taint } from '../../../libs/kube/scheduling.js';
import type { SetRecord } from '../../../libs/model/autoscaler/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { expectedNodeOf } from '../../../libs/providers/expected-node.js';
import type { MachineSpec } from '../../../libs/resources/machine.js';
import type { Template } from '../../../libs/scheduler/estimate.js';
import { daemonPodsFor, hostOf } from '../../../libs/scheduler/host.js';
import { type Resources, resourcesOf } from '../../../libs/scheduler/resources.js';
import { canonicalJson } from '../../../libs/util/json.js';
import { MINUTE, type Options } from '../options.js';
import { hintedLabels, hintedTaints, learnedCapacityOf, sizeFromZero } from './from-zero.js';
import type { Member } from './members.js';
import { GPU, isPassingTaint } from './nodes.js';

const HOSTNAME = 'kubernetes.io/hostname';

export interface NodeTemplate extends Template {
  capacity: Resources;
}

export interface TemplateContext {
  options: Options;
  daemonSets: DaemonSet[];
  /** How many pods the cluster's other Nodes take. */
  usualPods: number;
  now: number;
}

type Shape = NonNullable<SetRecord['shape']>;

/** The newest ready Node that the set's present template could have made. One that has settled is best. */
export function sampleOf(set: MachineSet, members: Member[], now: number): Node | undefined {
  const kindOf = ({ providerSpec, metadata, taints }: MachineSpec) =>
    canonicalJson([expectedNodeOf(providerSpec.value), metadata?.labels ?? {}, taints ?? []]);
  const wanted = kindOf(set.spec.template.spec);
  const hasSettled = ({ machine }: Member) => Number(now - (machine.node?.readinessSince ?? now) >= MINUTE);
  return members
    .filter(({ state, node }) => state === 'ready' && !node?.spec.unschedulable)
    .sort((a, b) => hasSettled(b) - hasSettled(a) || b.machine.createdAt - a.machine.createdAt)
    .find(({ machine }) => kindOf(machine.spec) === wanted)?.node;
}

export function shapeOfNode({ metadata, status }: Node, templateKey: string): Shape {
  const { [HOSTNAME]: _, ...labels } = metadata.labels ?? {};
  return { templateKey, labels, capacity: status.capacity ?? {}, allocatable: status.allocatable ?? {} };
}

/** `shape` is that of `sample`, or else of the last sample. Undefined while the size is unknown. */
export function templateOf(
  set: MachineSet,
  known: { members: Member[]; sample?: Node; shape?: Shape },
  { options, daemonSets, usualPods }: TemplateContext,
): NodeTemplate | undefined {
  const { shape, sample, members } = known;
  const { providerSpec, metadata, taints = [] } = set.spec.template.spec;
  const seen = members.findLast(({ machine }) => machine.vm)?.machine.vm;
  const expected = expectedNodeOf(providerSpec.value, {
    region: seen?.instance.region,
    zone: seen?.instance.zone,
  });
  const size = shape
    ? {
        capacity: withGpus(resourcesOf(shape.capacity), set),
        allocatable: withGpus(resourcesOf(shape.allocatable), set),
      }
    : sizeFromZero(set, expected.rootDiskGib, usualPods);
  if (!size) return undefined;

  const hinted = hintedLabels(set);
  const architecture = learnedCapacityOf(set)?.architecture || hinted['kubernetes.io/arch'] || 'amd64';
  const name = `new-${set.ref.name}`;
  const labels = {
    ...(shape?.labels ?? {
      'kubernetes.io/os': 'linux',
      'beta.kubernetes.io/os': 'linux',
      ...expected.labels,
    }),
    ...metadata?.labels,
    ...(!sample && hinted),
    ...(!shape && { 'kubernetes.io/arch': architecture, 'beta.kubernetes.io/arch': architecture }),
    [HOSTNAME]: name,
  };
  const allTaints: Taint[] = sample ? hostOf(sample).taints : [...taints, ...hintedTaints(set)];
  const host = {
    name,
    labels,
    taints: allTaints.filter((taint) => !isPassingTaint(taint, options)),
    unschedulable: false,
    allocatable: size.allocatable,
  };
  return { host, capacity: size.capacity, pods: daemonPodsFor(host, daemonSets) };
}

/** One Node's broken driver must not teach that the set has no GPUs. */
function withGpus(resources: Resources, set: MachineSet): Resources {
  const gpus = learnedCapacityOf(set)?.gpus;
  const offered = Object.entries(resources).some(
    ([name, amount]) => amount > 0 && /gpu|^nvidia\.com\//.test(name),
  );
  return gpus && !offered ? { ...resources, [GPU]: gpus } : resources;
}
