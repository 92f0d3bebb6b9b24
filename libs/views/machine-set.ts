import { Step } from '../gen/drover/v1/log.js';
import { describeError } from '../model/common/failures.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { type MachineSet, sizeKeyOf } from '../model/machine-set/state.js';
import { membersOf } from '../model/queries/membership.js';
import { readNodeGroup } from '../resources/node-group.js';
import { parseQuantity } from '../resources/quantity.js';
import { formatSelector } from '../resources/selector.js';
import { Annotation, NodeLabel } from '../schema/well-known.js';
import { imageConditions } from './image.js';
import { linkingConditions } from './machine-autoscaler.js';
import { type Condition, condition, headerOf, unlessEmpty } from './metadata.js';
import { rolloutConditions, updatedReplicas } from './rollout.js';

export interface ReplicaCounts {
  replicas: number;
  fullyLabeledReplicas: number;
  /** Absent at 0, as is `availableReplicas`. Both count Machines that have a ready Node. */
  readyReplicas?: number;
  availableReplicas?: number;
}

export function replicaCounts(fleet: Fleet, set: MachineSet): ReplicaCounts {
  const members = membersOf(fleet, set);
  const templateLabels = Object.entries(set.spec.template.metadata?.labels ?? {});
  const fullyLabeled = members.filter(({ labels }) =>
    templateLabels.every(([key, value]) => labels[key] === value),
  );
  const ready = members.flatMap(({ node }) => (node?.ready ? node : []));
  const available = ready.filter(({ readySeconds }) => readySeconds >= (set.spec.minReadySeconds ?? 0));
  return {
    replicas: members.length,
    fullyLabeledReplicas: fullyLabeled.length,
    readyReplicas: ready.length || undefined,
    availableReplicas: available.length || undefined,
  };
}

/** The MachineSet as Kubernetes clients see it. */
export function machineSetView(fleet: Fleet, set: MachineSet) {
  const resourceVersion = Math.max(fleet.sequenceOf(set.ref), fleet.membershipSequence(set.ref.uid));
  return {
    ...headerOf(set, resourceVersion, { annotations: capacityAnnotations(set) }),
    spec: set.spec,
    status: {
      ...replicaCounts(fleet, set),
      updatedReplicas: updatedReplicas(fleet, set),
      conditions: unlessEmpty([
        ...capacityConditions(set),
        ...linkingConditions(set),
        ...rolloutConditions(fleet, set),
        ...imageConditions(fleet, set),
      ]),
      labelSelector: formatSelector(set.spec.selector),
      observedGeneration: set.generation,
    },
  };
}

function capacityConditions(set: MachineSet): Condition[] {
  const failure = set.failures[Step.CAPACITY];
  if (!failure) return [];
  const detail = { reason: 'CapacityLookupFailed', message: describeError(failure.error) };
  return [condition('CapacityKnown', 'False', failure.at, detail)];
}

/** The size of another instance type would mislead an autoscaler, so it is not shown. */
function capacityAnnotations(set: MachineSet): Record<string, string> {
  const capacity = set.size?.key === sizeKeyOf(set) ? set.size.capacity : undefined;
  if (!capacity) return {};
  const written = (set.annotations[Annotation.capacityLabels] ?? '').split(',').filter(Boolean);
  const hasArchitecture = written.some((entry) => entry.trim().startsWith(`${NodeLabel.architecture}=`));
  const labels = hasArchitecture
    ? written
    : [...written, `${NodeLabel.architecture}=${capacity.architecture}`];
  return {
    [Annotation.vCpu]: String(capacity.vcpus),
    [Annotation.memoryMb]: String(capacity.memoryMib),
    [Annotation.gpu]: String(capacity.gpus),
    [Annotation.capacityLabels]: labels.join(','),
    ...upstreamSize(set, Annotation.capacityCpu, Annotation.vCpu, capacity.vcpus, ''),
    ...upstreamSize(set, Annotation.capacityMemory, Annotation.memoryMb, capacity.memoryMib, 'Mi'),
  };
}

/**
 * Under the upstream autoscaler's key, for an autoscaled set. A value that a user has written stands. One
 * that equals the `older` key came with it in an export, and gives way once the size differs.
 */
function upstreamSize({ annotations }: MachineSet, key: string, older: string, amount: number, unit: string) {
  const written = annotations[key];
  const equals = (other: unknown) => parseQuantity(written ?? '') === parseQuantity(`${other}${unit}`);
  const isDerived =
    written === undefined
      ? readNodeGroup(annotations).bounds !== undefined
      : older in annotations && equals(annotations[older]) && !equals(amount);
  return isDerived ? { [key]: `${amount}${unit}` } : {};
}
