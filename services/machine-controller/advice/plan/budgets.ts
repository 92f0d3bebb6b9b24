// What the budgets make of a plan's removals.

import type { RemovalReason } from '../../../../libs/gen/drover/v1/removal_log.js';
import type { Budget } from '../../../../libs/model/budget/state.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { budgetsOf } from '../../../../libs/model/queries/budgets.js';
import { nameOfReason } from '../../../../libs/model/removal/reasons.js';
import { counted } from '../../../../libs/util/text.js';
import { selects } from '../../../../libs/views/machine.js';
import { describeLimit } from '../../../../libs/views/removal-summary.js';
import { staysInService } from '../../budget/selection.js';
import { appliesTo, byStrictness, standingOf } from '../../budget/standing.js';
import type { World } from '../../shell/decision.js';

/** One note for each budget that would not let all of these go at once. */
export function notesOnHolds(machines: Machine[], reason: RemovalReason, world: World): string[] {
  const { fleet } = world;
  if (machines.length === 0) return [];
  return budgetsOf(fleet).flatMap((budget) => {
    const own = machines.filter((each) => selects(budget, each) && !staysInService(each, fleet));
    const { taken, limits } = standingOf(budget, world);
    const [limit] = limits.filter((each) => appliesTo(reason, each)).sort(byStrictness);
    const takenByOthers = taken.size - own.filter(({ ref }) => taken.has(ref.uid)).length;
    const waiting = limit ? own.length - Math.max(0, limit.allowed - takenByOthers) : 0;
    if (!limit || waiting <= 0) return [];
    return `${counted(waiting, 'removal')} for ${nameOfReason(reason)} would wait: ${describeLimit(limit)}`;
  });
}

export function notesOnBudget(budget: Budget, world: World): string[] {
  if (budget.deletion) return [];
  const { length } = standingOf(budget, world).selected;
  return [`it selects ${length > 0 ? counted(length, 'Machine') : 'none of the Machines that exist'}`];
}
