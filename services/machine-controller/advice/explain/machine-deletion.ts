// What a Machine's deletion waits for, in the order of its steps.

import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { DrainStage, Step } from '../../../../libs/gen/drover/v1/log.js';
import { accountOf } from '../../../../libs/model/machine/account.js';
import { drainIsHeld, hooksOf, terminationIsHeld } from '../../../../libs/model/machine/hooks.js';
import { isGone, type Machine } from '../../../../libs/model/machine/state.js';
import { isBeingHandedBack } from '../../../../libs/model/queries/hand-back.js';
import { nextCloudStep } from '../../../../libs/model/queries/next-step.js';
import { MACHINE_FINALIZER } from '../../../../libs/schema/well-known.js';
import { mayEndByAbsence } from '../../node/testimony.js';
import { holdOnDeletion, mustWaitItsTurn } from '../../removal/turns.js';
import type { World } from '../../shell/decision.js';
import { holdPoint } from './holds.js';
import { launchPoints } from './machine-launch.js';
import { contradictionPoint, nodeWriteFailure, outagePoint, unreadable } from './machine-running.js';
import { heldByFinalizers, point, retrying } from './point.js';

export function deletionPoints(machine: Machine, world: World): Point[] {
  const { vm, node, finalizers } = machine;
  if (!finalizers.includes(MACHINE_FINALIZER)) return heldByFinalizers(finalizers);
  if (vm && isBeingHandedBack(machine)) return [point('It is being handed back, and its VM stays.')];
  if (world.fleet.launch(machine.claim))
    return [
      point('It stays until its launch has an outcome, so that no VM is leaked.'),
      ...launchPoints(machine, world),
    ];
  const hold = holdOnDeletion(machine, world.fleet);
  if (hold) return [holdPoint('Its deletion waits', hold)];
  if (vm && !machine.drained) return [drainPoint(machine, world)];
  if (terminationIsHeld(machine)) return [hookPoint(machine, 'preTerminate', 'Its VM is not terminated')];
  if (mustWaitItsTurn(machine, world.fleet))
    return [point('It waits for another control plane Machine to go first.')];

  const failure = machine.failures[Step.TERMINATE];
  if (failure)
    return [retrying('Its VM, or what was made for it, cannot be deleted.', failure, accountOf(machine))];
  const nextAttemptAt = nextCloudStep(machine)?.dueAt;
  const denied = vm?.missing && !mayEndByAbsence(machine, world) && contradictionPoint(machine, vm, world);
  if (denied) return [point('It stays until its VM is known to have ended, so that none is leaked.'), denied];
  if (vm && !(vm.terminationAccepted && isGone(vm)))
    return [
      point(`It waits for its VM ${vm.instance.id} to end.`, { nextAttemptAt }),
      ...unreadable(machine, world),
    ];
  if (node?.exists)
    return [point(`It waits for its Node ${node.name} to be deleted.`), ...nodeWriteFailure(machine)];
  return machine.leftovers
    ? [point('It waits for what its launches left in the cloud to go.', { nextAttemptAt })]
    : [];
}

function hookPoint(machine: Machine, stage: 'preDrain' | 'preTerminate', held: string): Point {
  const hooks = hooksOf(machine, stage).map(({ name, owner }) => `${name} (owner ${owner})`);
  return point(`${held} while it has a ${stage} hook: ${hooks.join(', ')}.`, {
    advice: `Have the owner finish and remove the hook, or take it out of spec.lifecycleHooks.${stage} yourself.`,
  });
}

function drainPoint(machine: Machine, { fleet }: World): Point {
  if (drainIsHeld(machine)) return hookPoint(machine, 'preDrain', 'Its Node is not drained');
  const { outage } = fleet.cluster();
  if (outage) return outagePoint(outage);
  const { drain } = machine;
  if (!drain) return point('It waits for its Node to be drained.');
  const text = `Its drain is ${drain.blocked ? 'blocked' : 'under way'}. ${drain.message}.`;
  return point(text, { nextAttemptAt: drain.retryAt, advice: drain.blocked ? remedyForDrain(drain) : '' });
}

function remedyForDrain({ stage, message }: NonNullable<Machine['drain']>): string {
  if (/budget/i.test(message))
    return 'Give the workload more ready pods on other Nodes, or loosen its PodDisruptionBudget.';
  if (/control plane/.test(message)) return 'Wait for that Node to go, or uncordon it.';
  if (/^No cluster/.test(message)) return 'Start Drover with --kubeconfig.';
  return stage === DrainStage.VOLUMES
    ? 'Check the storage driver.'
    : 'Mend that cause. The drain then goes on.';
}
