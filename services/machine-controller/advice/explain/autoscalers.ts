import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { isUnneeded } from '../../../../libs/model/autoscaler/state.js';
import type { Resource } from '../../../../libs/model/common/resource.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { autoscalerOf } from '../../../../libs/model/queries/autoscaler.js';
import {
  asMachineAutoscaler,
  boundsOf,
  rightfulOwnerOf,
  targetNameOf,
} from '../../../../libs/model/queries/autoscaler-bounds.js';
import { clusterAutoscalerSpec } from '../../../../libs/model/queries/scale-down.js';
import { counted, listOf } from '../../../../libs/util/text.js';
import type { World } from '../../shell/decision.js';
import { obstaclePoints, TURN_AUTOSCALING_ON } from './growth.js';
import { backoffPoints, minimumPoints, problemPoints } from './machine-set.js';
import { consolidationPoints } from './moves.js';
import { about, type Explanation, explanation, heldByFinalizers, point, whileObserving } from './point.js';

export function explainMachineAutoscaler(resource: Resource, { fleet, now }: World): Explanation {
  const autoscaler = asMachineAutoscaler(resource);
  const { ref, spec, deletion, finalizers } = autoscaler;
  const [subject, target] = [`MachineAutoscaler ${ref.name}`, `MachineSet ${spec.scaleTargetRef.name}`];
  if (deletion) return explanation(`${subject} is being deleted.`, heldByFinalizers(finalizers));
  const idle = (why: string, advice: string) =>
    explanation(`${subject} has no effect.`, [point(why, { advice })]);
  const set = fleet.machineSet(targetNameOf(autoscaler));
  if (!set) return idle(`Its ${target} does not exist.`, 'Apply the set, or mend spec.scaleTargetRef.name.');
  const owner = rightfulOwnerOf(set, fleet);
  if (owner?.ref.uid !== ref.uid)
    return idle(`Its ${target} belongs to MachineAutoscaler ${owner?.ref.name}.`, 'Delete one of the two.');
  if (!clusterAutoscalerSpec(fleet))
    return idle('Autoscaling is off, since there is no ClusterAutoscaler.', TURN_AUTOSCALING_ON);
  const troubles = about(target, [...minimumPoints(set, fleet), ...backoffPoints(set, fleet, now)]);
  const atMost =
    set.spec.replicas >= spec.maxReplicas ? [point('The set is at its maximum, and cannot grow.')] : [];
  return explanation(
    `${subject} keeps ${target} between ${spec.minReplicas} and ${spec.maxReplicas} replicas, and it has ${set.spec.replicas}.`,
    [...whileObserving(fleet), ...troubles, ...atMost],
    troubles.length === 0,
  );
}

export function explainClusterAutoscaler({ ref, deletion, finalizers }: Resource, world: World): Explanation {
  const { fleet, now } = world;
  const subject = `ClusterAutoscaler ${ref.name}`;
  if (deletion)
    return explanation(`${subject} is being deleted, and scales nothing.`, heldByFinalizers(finalizers));
  const sets = fleet.machineSets().filter((set) => boundsOf(set, fleet));
  const unbound = point('No MachineSet is autoscaled.', { advice: 'Apply a MachineAutoscaler for a set.' });
  const refused = Object.entries(autoscalerOf(fleet).refusals).flatMap(([workload, { groups }]) =>
    groups.flatMap(({ reasons, obstacles }) =>
      obstaclePoints(`the pods of ${workload}`, reasons, obstacles, world).filter((each) => !each.about),
    ),
  );
  const troubles = [
    ...(sets.length === 0 ? [unbound] : []),
    ...problemPoints(fleet),
    ...refused,
    ...sets.flatMap((set) => about(`MachineSet ${set.ref.name}`, backoffPoints(set, fleet, now))),
  ];
  return explanation(
    `${subject} scales ${counted(sets.length, 'MachineSet')}.`,
    [...whileObserving(fleet), ...troubles, ...unneededPoints(fleet), ...consolidationPoints(world)],
    troubles.length === 0,
  );
}

function unneededPoints(fleet: Fleet): Point[] {
  const names = Object.entries(autoscalerOf(fleet).verdicts).flatMap(([uid, verdict]) =>
    isUnneeded(verdict) ? (fleet.withUid(uid)?.state.ref.name ?? []) : [],
  );
  return names.length > 0
    ? [point(`It finds the Nodes of these Machines unneeded: ${listOf(names.sort())}.`)]
    : [];
}
