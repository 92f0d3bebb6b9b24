// What the next Node of a set will be like.

import type { DaemonSet, Pod, Taint } from '../../../libs/kube/scheduling.js';
import { isPassingTaint } from '../../../libs/kube/taints.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { expectedNodeOf } from '../../../libs/providers/expected-node.js';
import type { VolumeLimits } from '../../../libs/scheduler/attachments.js';
import type { Template } from '../../../libs/scheduler/estimate.js';
import { daemonPodsFor } from '../../../libs/scheduler/host.js';
import { type Resources, resourcesOf } from '../../../libs/scheduler/resources.js';
import { NodeLabel } from '../../../libs/schema/well-known.js';
import { withoutKeys } from '../../../libs/util/json.js';
import type { Options } from '../options.js';
import type { Witness } from './extrapolation.js';
import {
  hintedLabels,
  hintedSystem,
  hintedTaints,
  hintedVolumeLimits,
  learnedCapacityOf,
  sizeFromZero,
} from './from-zero.js';
import type { Member } from './members.js';
import { unseenAccelerators } from './nodes.js';
import type { Peer } from './peers.js';
import type { Shape } from './shape.js';

export interface NodeTemplate extends Template {
  capacity: Resources;
}

export interface TemplateContext {
  options: Options;
  daemonSets: DaemonSet[];
  podsByNode: ReadonlyMap<string, Pod[]>;
  /** How many pods the cluster's other Nodes take. */
  usualPods: number;
  volumeLimitsOf(node: string): VolumeLimits;
  /** Those of any set's Nodes, by instance type. */
  usualVolumeLimits: ReadonlyMap<string, VolumeLimits>;
  /** Whether a pending pod asks for this label or resource. */
  isWanted(key: string): boolean;
  /** What other sets' Nodes show of this set's sizes. Not to be asked before every set has its state. */
  witnessesFor(set: MachineSet): Witness[];
}

export interface Known {
  members: Member[];
  samples: Peer[];
  /** That of `samples`, or else of the last ones. */
  shape?: Shape;
  /** Those that its Nodes keep, beyond the manifest's. */
  taints: Taint[];
  liftedTaints: string[];
  /** Labels and devices that its newest Nodes never got. */
  absent: string[];
}

/** Undefined while the size is unknown. */
export function templateOf(
  set: MachineSet,
  known: Known,
  context: TemplateContext,
): NodeTemplate | undefined {
  const { shape, samples, members } = known;
  const { providerSpec, metadata, taints = [] } = set.spec.template.spec;
  const expected = expectedNodeOf(providerSpec.value, placeOf(members));
  const size = shape ? sizeOfShape(shape, set) : sizeFromZero(set, expected.rootDiskGib, context.usualPods);
  if (!size) return undefined;

  const name = `new-${set.ref.name}`;
  const architecture = learnedCapacityOf(set)?.architecture;
  const labels: Record<string, string> = {
    [NodeLabel.os]: expected.system ?? hintedSystem(set) ?? 'linux',
    [NodeLabel.architecture]: architecture || 'amd64',
    ...(shape?.labels ?? expected.labels),
    ...metadata?.labels,
    ...(samples.length === 0 && hintedLabels(set)),
    ...(!shape && architecture && { [NodeLabel.architecture]: architecture }),
    [NodeLabel.hostname]: name,
  };
  for (const key of [NodeLabel.os, NodeLabel.architecture]) labels[`beta.${key}`] = labels[key] ?? '';
  const isShown = ({ key }: Taint) =>
    samples.length === 0 || samples.some(({ node }) => node.spec.taints?.some((taint) => taint.key === key));
  const declared = [...taints, ...hintedTaints(set).filter(isShown)];
  const host = {
    name,
    labels: withoutKeys(labels, known.absent),
    taints: [...declared.filter(({ key }) => !known.liftedTaints.includes(key)), ...known.taints].filter(
      (taint) => !isPassingTaint(taint, context.options.startupTaints),
    ),
    unschedulable: false,
    allocatable: withoutKeys(size.allocatable, known.absent),
    volumeLimits: {
      ...context.usualVolumeLimits.get(labels[NodeLabel.instanceType] ?? ''),
      ...hintedVolumeLimits(set),
      ...shape?.volumeLimits,
    },
  };
  return { host, capacity: size.capacity, pods: daemonPodsFor(host, context.daemonSets) };
}

export function placeOf(members: Member[]) {
  const seen = members.findLast(({ machine }) => machine.vm)?.machine.vm;
  return { region: seen?.instance.region, zone: seen?.instance.zone };
}

function sizeOfShape(shape: Shape, set: MachineSet) {
  const unseen = unseenAccelerators(set, shape);
  return {
    capacity: { ...resourcesOf(shape.capacity), ...unseen },
    allocatable: { ...resourcesOf(shape.allocatable), ...unseen },
  };
}
