// Each object's next step on the cloud, and when it is due. The controller takes it, and the metrics tell if it is late.
import { Step } from '../../gen/drover/v1/log.js';
import { terminationIsHeld } from '../machine/hooks.js';
import { isGone, type Machine, type Vm } from '../machine/state.js';
import { type MachineSet, sizeKeyOf } from '../machine-set/state.js';

export type CloudStep = 'launch' | 'look' | 'reconfigure' | 'terminate' | 'clear';

interface DueStep<Name> {
  step: Name;
  /** 0 if it has no delay to honour. */
  dueAt: number;
}

/** For a Machine that is in no sealed launch. */
export function nextCloudStep(machine: Machine): DueStep<CloudStep> | undefined {
  const { vm, deletion, drained, failed } = machine;
  if (!vm) {
    if (deletion || failed || machine.discarded) return clearStep(machine);
    return machine.networkWait ? undefined : { step: 'launch', dueAt: retryAt(machine, Step.LAUNCH) };
  }
  // A VM that has ended is terminated too, since it may have left things behind in load balancers.
  if (drained && !terminationIsHeld(machine) && !vm.terminationAccepted) {
    return { step: 'terminate', dueAt: Math.max(vm.terminateAt, retryAt(machine, Step.TERMINATE)) };
  }
  return vm.terminationAccepted && isGone(vm) ? clearStep(machine) : watchStep(machine, vm);
}

export function nextSetStep(set: MachineSet): DueStep<'measure'> | undefined {
  const needless = set.deletion || set.size?.key === sizeKeyOf(set);
  return needless ? undefined : { step: 'measure', dueAt: retryAt(set, Step.CAPACITY) };
}

/** 0 if no look is waiting. */
export function lookDueAt(machine: Machine): number {
  return machine.failures[Step.LOOK]?.retryAt ?? machine.lookAt;
}

function clearStep(machine: Machine): DueStep<CloudStep> | undefined {
  const { leftovers } = machine;
  return leftovers && { step: 'clear', dueAt: Math.max(leftovers.clearAt, retryAt(machine, Step.TERMINATE)) };
}

function watchStep(machine: Machine, vm: Vm): DueStep<CloudStep> | undefined {
  if (isGone(vm)) return undefined;
  if (lookDueAt(machine) > 0 || vm.terminationAccepted) return { step: 'look', dueAt: lookDueAt(machine) };
  const failure = machine.deletion || machine.failed ? undefined : machine.failures[Step.CONFIGURE];
  return failure && { step: 'reconfigure', dueAt: failure.retryAt };
}

function retryAt({ failures }: Machine | MachineSet, step: Step): number {
  return failures[step]?.retryAt ?? 0;
}
