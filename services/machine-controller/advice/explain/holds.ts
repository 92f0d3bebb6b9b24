// What a guard keeps from going.
import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import type { Resource } from '../../../../libs/model/common/resource.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import {
  describeHold,
  type Hold,
  holdOn,
  REMEDIES,
  rivalHoldOn,
} from '../../../../libs/model/queries/holds.js';
import { deletedSetOf, liveSetOf } from '../../../../libs/model/queries/ownership.js';
import { isProtected } from '../../../../libs/resources/guards.js';
import { describeSpared, sparedBy } from '../../machine-set/spared.js';
import { point } from './point.js';

export function holdPoint(consequence: string, hold: Hold): Point {
  return point(`${consequence}: ${describeHold(hold)}.`, { advice: REMEDIES[hold.reason] });
}

export function protectionPoints({ annotations, deletion }: Resource<unknown>): Point[] {
  return isProtected(annotations) && !deletion
    ? [holdPoint('It cannot be deleted', { reason: 'Protected' })]
    : [];
}

export function rivalPoints(machine: Machine): Point[] {
  const hold = rivalHoldOn(machine);
  return hold ? [holdPoint('Drover neither drains nor ends it', hold)] : [];
}

export function holdPoints(machine: Machine, fleet: Fleet): Point[] {
  if (machine.deletion) return [];
  const set = liveSetOf(machine, fleet);
  const spared = set && sparedBy(set, fleet).find((each) => each.machine === machine);
  if (spared) return [holdPoint(`MachineSet ${set.ref.name} does not ${spared.from} it`, spared.hold)];
  const hold = holdOn(machine, fleet);
  if (!hold) return [];
  const owner = deletedSetOf(machine, fleet)?.name;
  // A trouble of its own, which `rivalPoints` tells.
  if (hold.reason === 'TwoManagers' && !owner && !machine.failed) return [];
  return [
    holdPoint(owner ? `It is to go with MachineSet ${owner}, but waits` : 'It cannot be deleted', hold),
  ];
}

export function sparedPoints(set: MachineSet, fleet: Fleet): Point[] {
  return describeSpared(sparedBy(set, fleet)).map(({ text, hold }) =>
    point(`The set ${text}.`, { advice: REMEDIES[hold.reason] }),
  );
}
