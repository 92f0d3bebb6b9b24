import { RemovalReason } from '../../../../libs/gen/drover/v1/removal_log.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { fitsSet } from '../../../../libs/model/queries/membership.js';
import { grantOf } from '../../../../libs/model/queries/removals.js';
import { autoscalerGrantOf } from '../../../../libs/model/queries/scale-down.js';
import { isSteady } from '../../machine-set/decide.js';
import { surplusOf } from '../../machine-set/victims.js';
import { isAvailable } from '../../node/availability.js';
import { type Proposed, type Proposer, propose } from '../proposer.js';

/** The members for which a set's count leaves no room. */
export const scaleDown: Proposer = {
  propose: ({ fleet }) => ({ proposals: fleet.machineSets().flatMap((set) => scaleDownOf(set, fleet)) }),
  cause: () => ({ reason: 'scale-down' }),
};

export function scaleDownOf(set: MachineSet, fleet: Fleet): Proposed[] {
  const surplus = surplusOf(set, fleet);
  if (surplus.length === 0 || !isSteady(set, fleet)) return [];
  const named = new Set(set.victims.map(({ uid }) => uid));
  // The count was lowered for that very removal, which keeps its own reason.
  const goesAsUnneeded = (machine: Machine) =>
    named.has(machine.ref.uid) && autoscalerGrantOf(machine, fleet) !== undefined;
  return surplus
    .filter((each) => !goesAsUnneeded(each))
    .flatMap((each) => [...startingSuccessorOf(each, set, fleet), each])
    .map((each) => propose(each, RemovalReason.SCALE_DOWN, set.ref));
}

/** It goes with its predecessor. Left behind, it could take the place of a Machine that works. */
function startingSuccessorOf(machine: Machine, set: MachineSet, fleet: Fleet): Machine[] {
  const ref = grantOf(machine, fleet)?.successor;
  const successor = ref && fleet.machine(ref);
  return successor && fitsSet(successor, set) && !isAvailable(successor, set, fleet) ? [successor] : [];
}
