import type { BudgetAssessed } from '../../../libs/gen/drover/v1/removal_log.js';
import type { Budget } from '../../../libs/model/budget/state.js';
import { REASONS } from '../../../libs/model/removal/reasons.js';
import { removalEvent } from '../../../libs/model/removal/state.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { jsonEqual } from '../../../libs/util/json.js';
import type { World } from '../shell/decision.js';
import { removeIfFinalized } from '../shell/finalizers.js';
import { appliesTo, byStrictness, standingOf, windowWakeOf } from './standing.js';

/** Commits the status when it changes. Views know no clock, so this is how a watcher learns of a window. */
export function decideBudget(budget: Budget, world: World): Decision {
  if (budget.deletion) return { events: removeIfFinalized(budget) };
  const assessment = assessBudget(budget, world);
  return jsonEqual(assessment, budget.assessment)
    ? { wakeAt: windowWakeOf([budget], world.now) }
    : { events: [removalEvent('budgetAssessed', assessment)] };
}

function assessBudget(budget: Budget, world: World): BudgetAssessed {
  const { selected, taken, limits } = standingOf(budget, world);
  const changes = limits.flatMap(({ window }) => window.until ?? []);
  return {
    generation: budget.generation,
    selected: selected.length,
    disrupted: taken.size,
    allowances: Object.values(REASONS).flatMap((reason) => {
      const [tightest] = limits.filter((limit) => appliesTo(reason, limit)).sort(byStrictness);
      return tightest ? { reason, room: Math.max(0, tightest.allowed - taken.size) } : [];
    }),
    nextChange: changes.length > 0 ? Math.min(...changes) : 0,
  };
}
