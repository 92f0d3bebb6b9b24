import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { type CloudStep, nextCloudStep } from '../../../libs/model/queries/next-step.js';
import { type Decision, together } from '../../../libs/runtime/decision.js';
import { gate, ONLY_READS, type Step, type Write } from '../../../libs/runtime/gate.js';
import type { Proposal } from '../../../libs/runtime/store.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import { markControlPlane } from '../cluster/membership.js';
import { followLaunch } from '../launch/claim.js';
import { launchOf } from '../launch/decide.js';
import { followNetwork } from '../network/machines.js';
import { decideNode, type NodeEffect } from '../node/decide.js';
import { nodeOf } from '../node/link.js';
import { decideDrain } from '../removal/drain/decide.js';
import { decideGranted } from '../removal/execute.js';
import { decideInterruption } from '../removal/interruption.js';
import { deletionWaitOf } from '../removal/stages.js';
import { endTrial } from '../removal/trial.js';
import { mayLeaveService } from '../removal/turns.js';
import { clearingOf, remainingWrites } from '../removal/writes.js';
import type { World } from '../shell/decision.js';
import { endStaleTermination, finalize, removeUnfinalized } from './deletion.js';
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
  const trial = endTrial(machine, world);
  if (trial.events?.length) return trial;

  // Until its launch has an outcome, even a deleting Machine may be about to get an instance.
  const launch = world.fleet.launch(machine.claim);
  if (launch) {
    const events = followLaunch(machine, launch, world);
    if (events.length > 0) return { events, origin: { reason: 'launch', object: launch.ref } };
    // A launch is tried for as long as its Machine wants it, so a removal cannot wait for the outcome.
    return { events, ...together(trial, machine.deletion ? {} : decideGranted(machine, world)) };
  }

  return together<MachineEffect>(
    trial,
    { events: markControlPlane(machine, world.cluster) },
    { events: followNetwork(machine, world.fleet) },
    { events: endStaleTermination(machine) },
    decideInterruption(machine, world),
    machine.deletion ? decideDeletion(machine, world) : failIfDead(machine, world),
    machine.deletion ? {} : decideGranted(machine, world),
    decideCloudStep(machine, world),
    decideNode(machine, world),
  );
}

/** The actuator refuses a configuration's writes while Drover observes, so that one goes on as a read. */
const WRITES: Record<CloudStep, (machine: Machine) => Write[]> = {
  launch: (machine) => [launchOf(machine)],
  look: ONLY_READS,
  reconfigure: ONLY_READS,
  terminate: remainingWrites,
  clear: (machine) => [clearingOf(machine)],
};

function decideCloudStep(machine: Machine, world: World): Decision<CloudStep> {
  const next = nextCloudStep(machine);
  if (!next || (next.step === 'terminate' && !mayLeaveService(machine, world))) return {};
  return gate({ effects: [next.step], dueAt: next.dueAt, writes: () => WRITES[next.step](machine) }, world);
}

export function wantsLaunch(machine: Machine, world: World): boolean {
  return decideMachine(machine, world).effects?.includes('launch') ?? false;
}

/** A fault ends only an instance that never started. On any other it tells of some later operation. */
function failIfDead(machine: Machine, world: World): Decision {
  const { vm, failed, node } = machine;
  if (!vm || failed) return {};
  const discard = discardFailedInstance(machine, world);
  if (discard) return discard;
  const neverStarted = vm.instance.faulted && !vm.started && !vm.takenOver && !node;
  return { events: isGone(vm) || neverStarted ? [failureOfGoneVm(vm)] : [] };
}

/** Drain, terminate, delete the Node, and only then let the Machine go. The cloud's steps are decided apart. */
function decideDeletion(machine: Machine, world: World): Decision<NodeEffect> {
  const wait = deletionWaitOf(machine, world);
  // A Node that registered at the last moment is linked first, so that it is deleted too.
  if (!wait) return world.cluster.fresh && nodeOf(machine, world) ? {} : { events: finalize(machine) };
  const drains = wait.reason === 'Drain' || (wait.reason === 'Held' && !machine.drained);
  const step: Partial<Step<NodeEffect>> = drains
    ? decideDrain(machine, world)
    : wait.reason === 'NodeDeletion'
      ? { effects: ['deleteNode'], dueAt: wait.until }
      : {};
  return gate({ ...step, writes: () => remainingWrites(machine) }, world);
}
