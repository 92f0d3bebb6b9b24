import { Step } from '../gen/drover/v1/log.js';
import type { Fleet } from '../model/fleet/fleet.js';
import type { MachineSet } from '../model/machine-set/state.js';
import { isNamedBy, type MachineAutoscaler, targetNameOf } from '../model/queries/autoscaler-bounds.js';
import { BoundsAnnotation } from '../resources/node-group.js';
import { condition, headerOf } from './metadata.js';

/** Its status follows from its target, so its version moves with the target's subject too. */
export function machineAutoscalerView(fleet: Fleet, autoscaler: MachineAutoscaler) {
  const version = Math.max(fleet.sequenceOf(autoscaler.ref), fleet.sequenceOf(targetNameOf(autoscaler)));
  return { ...headerOf(autoscaler, version), spec: autoscaler.spec, status: statusOf(fleet, autoscaler) };
}

function statusOf(fleet: Fleet, autoscaler: MachineAutoscaler) {
  const { scaleTargetRef } = autoscaler.spec;
  const set = fleet.machineSet(targetNameOf(autoscaler));
  const unbound = (reason: string, message: string) => ({
    conditions: [condition('Bound', 'False', autoscaler.createdAt, { reason, message })],
  });
  if (!set) return unbound('FailedGetTarget', `MachineSet ${scaleTargetRef.name} does not exist`);
  if (isNamedBy(autoscaler, set)) return { lastTargetRef: scaleTargetRef };
  const owner = set.annotations[BoundsAnnotation.owner];
  return owner
    ? unbound('FailedSetOwner', `MachineSet ${scaleTargetRef.name} belongs to MachineAutoscaler ${owner}`)
    : undefined;
}

/** What the autoscaler has reported of the set. */
export function linkingConditions({ failures }: MachineSet) {
  const failure = failures[Step.NODE];
  return failure
    ? [
        condition('NodesLinked', 'False', failure.since, {
          reason: failure.error.code,
          message: failure.error.message,
        }),
      ]
    : [];
}
