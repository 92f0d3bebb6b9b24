import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { isGone, type Machine } from '../../../../libs/model/machine/state.js';
import { phaseOf } from '../../../../libs/views/machine.js';
import type { World } from '../../shell/decision.js';
import { certificatePoints } from './certificates.js';
import { holdPoints, rivalPoints } from './holds.js';
import { deletionPoints } from './machine-deletion.js';
import { failurePoint, launchPoints } from './machine-launch.js';
import { autoscalerPoints, healingPoints } from './machine-outlook.js';
import { runningPoints } from './machine-running.js';
import { maintenancePoints, noticePoints } from './notices.js';
import { removalPoints } from './pending-removal.js';
import { type Explanation, explanation, whileObserving } from './point.js';
import { remediationPoints } from './remediation.js';

export function explainMachine(machine: Machine, world: World): Explanation {
  const { ref, vm, node, deletion, failed } = machine;
  const state = `Machine ${ref.name} is ${phaseOf(machine)}`;
  const troubles = troublesOf(machine, world);
  const outlook = [
    ...(node ? certificatePoints(machine, world) : []),
    ...maintenancePoints(machine),
    ...holdPoints(machine, world.fleet),
    ...remediationPoints(machine, world.fleet),
    ...removalPoints(machine, world),
    ...autoscalerPoints(machine, world),
  ];
  if (troubles.length === 0 && !deletion) {
    const place = node ? `its Node ${node.name} is ready` : 'no cluster is attached for it to join';
    const summary = `${state} and healthy: its VM ${vm?.instance.id} is up, and ${place}.`;
    return explanation(summary, outlook, true);
  }
  const needsWrite = deletion || !(vm || failed);
  const held = needsWrite ? whileObserving(world.fleet) : [];
  const billed = failed && vm && !isGone(vm) ? `, and its VM ${vm.instance.id} still exists` : '';
  const points = [...held, ...troubles, ...healingPoints(machine, world), ...outlook];
  return explanation(`${state}${billed}.`, points, false);
}

/** Empty for a healthy Machine. */
export function troublesOf(machine: Machine, world: World): Point[] {
  if (machine.deletion) return deletionPoints(machine, world);
  if (machine.failed) return [failurePoint(machine, machine.failed, world)];
  if (!machine.vm) return launchPoints(machine, world);
  return [
    ...rivalPoints(machine),
    ...noticePoints(machine, world),
    ...runningPoints(machine, machine.vm, world),
  ];
}
