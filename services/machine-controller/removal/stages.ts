// The order of a deletion's steps, for the decider that takes them and for those who explain them.

import { drainIsHeld, terminationIsHeld } from '../../../libs/model/machine/hooks.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { isBeingHandedBack } from '../../../libs/model/queries/hand-back.js';
import type { Hold } from '../../../libs/model/queries/holds.js';
import { nextCloudStep } from '../../../libs/model/queries/next-step.js';
import type { Wait } from '../../../libs/runtime/decision.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import { awaitsGrant } from '../budget/selection.js';
import { nodeStepDueAt } from '../node/decide.js';
import type { World } from '../shell/decision.js';
import { holdOnDeletion, mustWaitItsTurn } from './turns.js';

type Stage =
  | 'Finalizers'
  | 'HandBack'
  | 'Launch'
  | 'Budget'
  | 'PreDrainHook'
  | 'Drain'
  | 'PreTerminateHook'
  | 'Turn'
  | 'Termination'
  | 'NodeDeletion'
  | 'Leftovers';

export type DeletionWait = Wait<Stage> | (Wait<'Held'> & { hold: Hold });

/** Undefined once nothing is left of the deleting Machine but its finalizer. */
export function deletionWaitOf(machine: Machine, { fleet, cluster }: World): DeletionWait | undefined {
  const { ref, vm, node, finalizers } = machine;
  const at = (reason: Stage, until?: number): DeletionWait => ({ reason, objects: [ref], until });
  if (!finalizers.includes(MACHINE_FINALIZER)) return at('Finalizers');
  if (vm && isBeingHandedBack(machine)) return at('HandBack');
  if (fleet.launch(machine.claim)) return at('Launch');
  const hold = holdOnDeletion(machine, fleet);
  if (hold) return { reason: 'Held', objects: [ref], hold };
  if (awaitsGrant(machine, fleet)) return at('Budget');
  if (vm && !machine.drained)
    return drainIsHeld(machine) ? at('PreDrainHook') : at('Drain', machine.drain?.retryAt);
  if (terminationIsHeld(machine)) return at('PreTerminateHook');
  if (mustWaitItsTurn(machine, fleet)) return at('Turn');
  if (vm && !(vm.terminationAccepted && isGone(vm))) return at('Termination', nextCloudStep(machine)?.dueAt);
  if (node?.exists && cluster.attached) return at('NodeDeletion', nodeStepDueAt(machine));
  return machine.leftovers ? at('Leftovers', nextCloudStep(machine)?.dueAt) : undefined;
}
