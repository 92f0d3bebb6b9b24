import type { DomainEvent } from '../../../libs/model/common/events.js';
import { terminationIsHeld } from '../../../libs/model/machine/hooks.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { type CloudStep, nextCloudStep } from '../../../libs/model/queries/next-step.js';
import { type Decision, together, whenDue } from '../../../libs/runtime/decision.js';
import type { Proposal } from '../../../libs/runtime/store.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import { markControlPlane } from '../cluster/membership.js';
import { followLaunch } from '../launch/claim.js';
import { followNetwork } from '../network/machines.js';
import { decideNode, type NodeEffect, nodeStepDueAt } from '../node/decide.js';
import { nodeOf } from '../node/link.js';
import { decideDrain } from '../removal/drain.js';
import { interruptionOf } from '../removal/interruption.js';
import { mayLeaveService } from '../removal/turns.js';
import type { World } from '../shell/decision.js';
import { finalize, removeUnfinalized } from './deletion.js';
import { discardFailedInstance } from './discard.js';
import { failureOfGoneVm } from './observation.js';
import { followOwner } from './owner.js';
import { yieldTakenInstance } from './take-over.js';

export type MachineEffect = CloudStep | NodeEffect;

/** The Machine's next step. The first rule that applies wins. */
export function decideMachine(machine: Machine, world: World): Decision<MachineEffect> & Proposal {
  const yielded = yieldTakenInstance(machine, world.fleet);
  if (yielded.length > 0) return { events: yielded };
  if (machine.deletion && !machine.finalizers.includes(MACHINE_FINALIZER)) {
    return { events: removeUnfinalized(machine) };
  }
  const fromOwner = followOwner(machine, world.fleet);
  if (fromOwner) return fromOwner;

  // Until its launch has an outcome, even a deleting Machine may be about to get an instance.
  const launch = world.fleet.launch(machine.claim);
  if (launch)
    return { events: followLaunch(machine, launch, world), origin: { reason: 'launch', object: launch.ref } };

  const next = nextCloudStep(machine);
  const held = next?.step === 'terminate' && !mayLeaveService(machine, world);
  return together<MachineEffect>(
    { events: markControlPlane(machine, world.cluster) },
    { events: followNetwork(machine, world.fleet) },
    {
      events: interruptionOf(machine, world.cluster.fresh ? nodeOf(machine, world) : undefined, world.fleet),
    },
    machine.deletion ? decideDeletion(machine, world) : { events: failIfDead(machine, world) },
    next && !held ? whenDue(next.dueAt, world.now, { effects: [next.step] }) : {},
    decideNode(machine, world),
  );
}

export function wantsLaunch(machine: Machine, world: World): boolean {
  return decideMachine(machine, world).effects?.includes('launch') ?? false;
}

/** A fault ends only an instance that never started. On any other it tells of some later operation. */
function failIfDead(machine: Machine, world: World): DomainEvent[] {
  const { vm, failed, node } = machine;
  if (!vm || failed) return [];
  const discard = discardFailedInstance(machine, world);
  if (discard) return discard;
  const neverStarted = vm.instance.faulted && !vm.started && !vm.takenOver && !node;
  return isGone(vm) || neverStarted ? [failureOfGoneVm(vm)] : [];
}

/** Drain, terminate, delete the Node, and only then let the Machine go. */
function decideDeletion(machine: Machine, world: World): Decision<NodeEffect> {
  const { vm, node } = machine;
  const { now, cluster } = world;
  if (vm && !machine.drained) return decideDrain(machine, world);
  if (terminationIsHeld(machine) || (vm && !(vm.terminationAccepted && isGone(vm)))) return {};
  if (node?.exists && cluster.attached)
    return whenDue(nodeStepDueAt(machine), now, { effects: ['deleteNode'] });
  if (machine.leftovers) return {};
  // A Node that registered at the last moment is linked first, so that it is deleted too.
  return cluster.fresh && nodeOf(machine, world) ? {} : { events: finalize(machine) };
}
