// When a deleting Machine may leave service. Deletions can race, and a majority can be lost while one waits.
import { DrainStage } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { drainIsHeld, isExcludedFromDrain } from '../../../libs/model/machine/hooks.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import {
  controlPlaneOf,
  deletionEndsVm,
  needsMajority,
  quorumHoldOn,
} from '../../../libs/model/queries/control-plane.js';
import { type Hold, rivalHoldOn } from '../../../libs/model/queries/holds.js';
import { remediationOf } from '../../../libs/model/queries/removals.js';
import { isControlPlane, isProtected } from '../../../libs/resources/guards.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { gate } from '../../../libs/runtime/gate.js';
import { awaitsGrant } from '../budget/selection.js';
import { isControlPlaneNode } from '../cluster/membership.js';
import { availabilityIsKnown } from '../node/availability.js';
import type { World } from '../shell/decision.js';
import { remainingWrites } from './writes.js';

/** Asked before every step up to the termination. Others that still wait for their turn stay meanwhile. */
export function holdOnDeletion(machine: Machine, fleet: Fleet): Hold | undefined {
  if (isProtected(machine.annotations) && deletionEndsVm(machine)) return { reason: 'Protected' };
  const isGoing = (other: Machine) =>
    remediationOf(other, fleet) !== undefined || (other.deletion !== undefined && !isQueued(other, fleet));
  return rivalHoldOn(machine) ?? quorumHoldOn(machine, fleet, isGoing);
}

export function mayLeaveService(machine: Machine, world: World): boolean {
  const { fleet } = world;
  return (
    !holdOnDeletion(machine, fleet) &&
    !awaitsGrant(machine, fleet) &&
    !mustWaitItsTurn(machine, fleet) &&
    readinessIsCurrent(machine, world)
  );
}

/** One control plane Machine at a time, by a commit on the cluster's subject, so two replicas cannot take two. */
export function mustWaitItsTurn(machine: Machine, fleet: Fleet): boolean {
  const needsTurn = needsMajority(machine) || (isControlPlane(machine) && drainsLiveNode(machine));
  return needsTurn && fleet.cluster().controlPlaneDrain?.uid !== machine.ref.uid;
}

/** Gives the turn to the Machine that has waited longest, once its last holder is gone. */
export function decideTurn(world: World): Decision {
  const { fleet } = world;
  const holder = fleet.cluster().controlPlaneDrain;
  if (holder && fleet.machine(holder)) return {};
  const [next] = fleet
    .machines()
    .filter((machine) => machine.deletion && mustWaitItsTurn(machine, fleet) && !awaitsGrant(machine, fleet))
    .filter((machine) => (machine.drained || !drainIsHeld(machine)) && !holdOnDeletion(machine, fleet))
    .filter((machine) => readinessIsCurrent(machine, world) && !meetsAnotherCordon(machine, world))
    .sort((a, b) => (a.deletion?.at ?? 0) - (b.deletion?.at ?? 0));
  if (!next) return {};
  const events = [event('controlPlaneDrainGranted', { machine: next.ref })];
  return gate({ events, writes: () => remainingWrites(next) }, world);
}

function isQueued(machine: Machine, fleet: Fleet): boolean {
  const begun = machine.drained || (machine.drain?.stage ?? DrainStage.QUEUED) !== DrainStage.QUEUED;
  return !begun && needsMajority(machine) && mustWaitItsTurn(machine, fleet);
}

function drainsLiveNode(machine: Machine): boolean {
  const drains = machine.node?.exists === true && !machine.drained && !isExcludedFromDrain(machine);
  return drains && deletionEndsVm(machine);
}

function readinessIsCurrent(machine: Machine, world: World): boolean {
  return !needsMajority(machine) || availabilityIsKnown(controlPlaneOf(machine, world.fleet), world);
}

/** Someone else may be taking a control plane Node out of service. In doubt, true. */
function meetsAnotherCordon(machine: Machine, { cluster }: World): boolean {
  if (!drainsLiveNode(machine)) return false;
  if (!cluster.fresh) return true;
  const cordoned = cluster.nodes().filter((node) => isControlPlaneNode(node) && node.spec.unschedulable);
  return cordoned.length > 0 && !cordoned.some(({ metadata }) => metadata.name === machine.node?.name);
}
