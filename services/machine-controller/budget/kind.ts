import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Budget } from '../../../libs/model/budget/state.js';
import type { Change, Fleet } from '../../../libs/model/fleet/fleet.js';
import { budgetsOf } from '../../../libs/model/queries/budgets.js';
import { REMOVALS } from '../../../libs/model/removal/state.js';
import { type Reconciled, refsOf, settlingFleet } from '../shell/kind.js';
import { decideBudget } from './decide.js';

const CONCERNS = ['Machine', 'MachineSet', 'MachineDisruptionBudget', REMOVALS.kind];

export const budgets: Reconciled<Budget, never, unknown> = {
  decide: decideBudget,
  affectedBy: ({ object }, fleet) => (CONCERNS.includes(object.kind) ? refsOf(budgetsOf(fleet)) : []),
  settleMs: settlingFleet,
};

/** A budget that changes or goes may have been all that a deletion waited for. */
export function machinesAffectedByBudget({ before, after }: Change, fleet: Fleet): ObjectRef[] {
  if (before?.type !== 'budget') return [];
  const isSame = after?.type === 'budget' && after.state.spec === before.state.spec && !after.state.deletion;
  return isSame ? [] : refsOf(fleet.machines().filter(({ deletion }) => deletion));
}
