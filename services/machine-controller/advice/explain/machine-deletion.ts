// What a Machine's deletion waits for, in the order of its steps.

import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { DrainCause, Step } from '../../../../libs/gen/drover/v1/log.js';
import { accountOf } from '../../../../libs/model/machine/account.js';
import { hooksOf } from '../../../../libs/model/machine/hooks.js';
import type { Drain } from '../../../../libs/model/machine/node.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { SetOption } from '../../../../libs/resources/set-options.js';
import { mayEndByAbsence } from '../../node/testimony.js';
import { deletionWaitOf } from '../../removal/stages.js';
import type { World } from '../../shell/decision.js';
import { holdPoint } from './holds.js';
import { launchPoints } from './machine-launch.js';
import { contradictionPoint, nodeWriteFailure, outagePoint, unreadable } from './machine-running.js';
import { heldByFinalizers, point, retrying } from './point.js';

export function deletionPoints(machine: Machine, world: World): Point[] {
  const wait = deletionWaitOf(machine, world);
  switch (wait?.reason) {
    case undefined:
      return [];
    case 'Finalizers':
      return heldByFinalizers(machine.finalizers);
    case 'HandBack':
      return [point('It is being handed back, and its VM stays.')];
    case 'Launch':
      return [
        point('It stays until its launch has an outcome, so that no VM is leaked.'),
        ...launchPoints(machine, world),
      ];
    case 'Held':
      return [holdPoint('Its deletion waits', wait.hold)];
    case 'Budget':
      return [point('It stays in service until a MachineDisruptionBudget has room for its deletion.')];
    case 'PreDrainHook':
      return [hookPoint(machine, 'preDrain', 'Its Node is not drained')];
    case 'Drain':
      return [drainPoint(machine, world)];
    case 'PreTerminateHook':
      return [hookPoint(machine, 'preTerminate', 'Its VM is not terminated')];
    case 'Turn':
      return [point('It waits for another control plane Machine to go first.')];
    case 'Termination':
      return refusedTermination(machine) ?? terminationPoints(machine, wait.until, world);
    case 'NodeDeletion':
      return [
        point(`It waits for its Node ${machine.node?.name} to be deleted.`),
        ...nodeWriteFailure(machine),
      ];
    case 'Leftovers': {
      const text = 'It waits for what its launches left in the cloud to go.';
      return refusedTermination(machine) ?? [point(text, { nextAttemptAt: wait.until })];
    }
  }
}

function refusedTermination(machine: Machine): Point[] | undefined {
  const failure = machine.failures[Step.TERMINATE];
  return (
    failure && [retrying('Its VM, or what was made for it, cannot be deleted.', failure, accountOf(machine))]
  );
}

function terminationPoints(machine: Machine, nextAttemptAt: number | undefined, world: World): Point[] {
  const { vm } = machine;
  const denied = vm?.missing && !mayEndByAbsence(machine, world) && contradictionPoint(machine, vm, world);
  if (denied) return [point('It stays until its VM is known to have ended, so that none is leaked.'), denied];
  return [
    point(`It waits for its VM ${vm?.instance.id} to end.`, { nextAttemptAt }),
    ...unreadable(machine, world),
  ];
}

function hookPoint(machine: Machine, stage: 'preDrain' | 'preTerminate', held: string): Point {
  const hooks = hooksOf(machine, stage).map(({ name, owner }) => `${name} (owner ${owner})`);
  return point(`${held} while it has a ${stage} hook: ${hooks.join(', ')}.`, {
    advice: `Have the owner finish and remove the hook, or take it out of spec.lifecycleHooks.${stage} yourself.`,
  });
}

export function drainPoint(machine: Machine, { fleet }: World): Point {
  const { outage } = fleet.cluster();
  if (outage) return outagePoint(outage);
  const { drain } = machine;
  if (!drain) return point('It waits for its Node to be drained.');
  const text = `Its drain is ${drain.blocked ? 'blocked' : 'under way'}. ${drain.message}.`;
  return point(text, { nextAttemptAt: drain.retryAt, advice: drain.blocked ? remedyForDrain(drain) : '' });
}

const WAY_PAST = `To end the drain whatever happens, annotate the Machine with ${SetOption.drainTimeout}.`;

const DRAIN_REMEDIES: Partial<Record<DrainCause, string>> = {
  [DrainCause.BUDGET]: `Give the workload more ready pods on other Nodes, or loosen its PodDisruptionBudget. ${WAY_PAST}`,
  [DrainCause.SEVERAL_BUDGETS]: `Let only one PodDisruptionBudget select the pod. ${WAY_PAST}`,
  [DrainCause.NO_ROOM]: `Add a Node that the pod can run on, or loosen its placement rules. ${WAY_PAST}`,
  [DrainCause.POD_RETURNS]: `Narrow the pod's tolerations. ${WAY_PAST}`,
  [DrainCause.CONTROL_PLANE_TURN]: 'Wait for that Node to go, or uncordon it.',
  [DrainCause.NO_CLUSTER]: 'Start Drover with --kubeconfig.',
  [DrainCause.SEVERAL_NODES]: 'Delete the Nodes that are not its own.',
};

function remedyForDrain({ cause = DrainCause.UNSPECIFIED }: Drain): string {
  return DRAIN_REMEDIES[cause] ?? 'Mend that cause. The drain then goes on.';
}
