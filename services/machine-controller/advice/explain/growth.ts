// What keeps sets from growing for a pod or a Headroom, and what the new Machines wait for.

import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { Obstacle } from '../../../../libs/gen/drover/v1/autoscaler_log.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { autoscalerOf } from '../../../../libs/model/queries/autoscaler.js';
import { membersOf } from '../../../../libs/model/queries/membership.js';
import type { World } from '../../shell/decision.js';
import { backoffPoints, pointsOfMachines } from './machine-set.js';
import { about, point } from './point.js';
import { sizeBackoffPoints } from './sizes.js';

const SEE_THE_SET = 'See `drover explain machineset NAME` for a set that cannot grow.';
const REMEDIES: Partial<Record<Obstacle, string>> = {
  [Obstacle.NO_AUTOSCALED_SET]: 'Apply a MachineAutoscaler for a set that the pod fits.',
  [Obstacle.SET_MAXIMUM]: "Raise maxReplicas in the set's MachineAutoscaler.",
  [Obstacle.CLUSTER_LIMIT]: "Raise the ClusterAutoscaler's resourceLimits.",
  [Obstacle.BACKED_OFF]: SEE_THE_SET,
  [Obstacle.UNKNOWN_SIZE]: SEE_THE_SET,
  [Obstacle.UNREADY_NODES]: SEE_THE_SET,
};
const MISFIT = "Change the pod's requests or constraints, or autoscale a MachineSet whose Nodes fit it.";

export const TURN_AUTOSCALING_ON =
  'Apply the ClusterAutoscaler "default" and a MachineAutoscaler, or scale a MachineSet yourself.';
export const CHECK_THE_AUTOSCALER = 'Check that the autoscaler is running, and read its log.';

export function obstaclePoints(whom: string, reasons: string, obstacles: Obstacle[], world: World): Point[] {
  const { fleet, now } = world;
  const remedies = [...new Set(obstacles.flatMap((obstacle) => REMEDIES[obstacle] ?? []))];
  const backedOff = obstacles.includes(Obstacle.BACKED_OFF) ? fleet.machineSets() : [];
  return [
    point(`No MachineSet can grow for ${whom}: ${reasons}.`, { advice: remedies.join(' ') || MISFIT }),
    ...backedOff.flatMap((set) =>
      about(`MachineSet ${set.ref.name}`, [
        ...backoffPoints(set, fleet, now),
        ...sizeBackoffPoints(set, world),
      ]),
    ),
  ];
}

const comingIn = (set: MachineSet, { fleet }: World) =>
  membersOf(fleet, set).filter(({ node }) => !node?.wasEverReady);

function rationalePoints({ ref }: MachineSet, { fleet }: World): Point[] {
  const rationale = autoscalerOf(fleet).sets[ref.uid]?.order?.rationale;
  return rationale ? [point(`It added ${rationale}.`)] : [];
}

/** The sets that grew for the workload, and still wait for Nodes. */
export function grownPoints(workload: string, whom: string, world: World): Point[] {
  const { fleet } = world;
  return fleet
    .machineSets()
    .filter((set) => autoscalerOf(fleet).sets[set.ref.uid]?.order?.workloads.includes(workload))
    .filter((set) => comingIn(set, world).length > 0)
    .flatMap((set) => [
      point(`The autoscaler grew MachineSet ${set.ref.name} for ${whom}, and it waits for the new Nodes.`),
      ...rationalePoints(set, world),
      ...pointsOfMachines(comingIn(set, world), world),
    ]);
}

/** The autoscaler counts on coming Nodes, whoever asked for them. */
export function hopefulPoints(world: World): Point[] {
  return world.fleet
    .machineSets()
    .filter((set) => comingIn(set, world).some(({ failed }) => !failed))
    .flatMap((set) => [
      point(`MachineSet ${set.ref.name} has Nodes on their way, which may give it room.`),
      ...pointsOfMachines(comingIn(set, world), world),
    ]);
}
