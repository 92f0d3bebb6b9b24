// What each budget allows now.

import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { LimitKind, RemovalLimit, type RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { Budget } from '../../../libs/model/budget/state.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { budgetsOf } from '../../../libs/model/queries/budgets.js';
import type { Limit } from '../../../libs/model/queries/limit.js';
import { remediationOf } from '../../../libs/model/queries/removals.js';
import { REASONS } from '../../../libs/model/removal/reasons.js';
import { amountOf, reasonsHeldBy } from '../../../libs/resources/machine-disruption-budget.js';
import { type Window, windowAt } from '../../../libs/schema/schedule.js';
import { selects } from '../../../libs/views/machine.js';
import type { World } from '../shell/decision.js';
import { baseOf, placesTakenIn, staysInService } from './selection.js';

export interface LimitStanding extends RemovalLimit {
  window: Window;
  /** Those that it holds while its window is open. */
  reasons: RemovalReason[];
}

export interface BudgetStanding {
  selected: Machine[];
  /** By the Machine's uid. */
  taken: Map<string, ObjectRef>;
  /** In the order of the spec. */
  limits: LimitStanding[];
}

export function standingOf(budget: Budget, { fleet, now }: World): BudgetStanding {
  const selected = fleet.machines().filter((machine) => selects(budget, machine));
  const base = baseOf(selected, fleet);
  const baseWithSurplus = baseOf(selected, fleet, { withSurplus: true });
  const limits = budget.spec.limits.map((limit) => {
    const window = windowAt(limit, now);
    return {
      kind: LimitKind.BUDGET,
      object: budget.ref,
      allowed: amountOf(limit, limit.reasons?.includes('ScaleDown') ? baseWithSurplus : base),
      windowEnds: (window.open && window.until) || 0,
      window,
      reasons: reasonsHeldBy(limit).map((name) => REASONS[name]),
    };
  });
  return { selected, taken: placesTakenIn(budget, selected, fleet), limits };
}

export const appliesTo = (reason: RemovalReason, { window, reasons }: LimitStanding) =>
  window.open && reasons.includes(reason);

/** The one that a removal is said to wait for comes first: the tightest, and of those the longest. */
export function byStrictness(a: RemovalLimit, b: RemovalLimit): number {
  const endOf = ({ windowEnds }: RemovalLimit) => windowEnds || Number.MAX_SAFE_INTEGER;
  return a.allowed - b.allowed || endOf(b) - endOf(a);
}

export function budgetLimits(world: World): Limit[] {
  return budgetsOf(world.fleet)
    .flatMap((budget) => limitsOf(standingOf(budget, world), world.fleet))
    .sort(byStrictness);
}

/** Those outside their window too, so that a grant has its place when the window opens. */
function limitsOf({ selected, taken, limits }: BudgetStanding, fleet: Fleet): Limit[] {
  const concerned = new Set(selected.filter((machine) => !staysInService(machine, fleet)));
  const needsPlace = (machine: Machine) => concerned.has(machine) && !taken.has(machine.ref.uid);
  return limits.map((limit) => ({
    ...RemovalLimit.create(limit),
    room: limit.allowed - taken.size,
    // A Machine that has a place needs no other, but a limit of 0 forbids the reason itself.
    holds: ({ reason }, machine) =>
      appliesTo(reason, limit) && (limit.allowed === 0 ? concerned.has(machine) : needsPlace(machine)),
    // A remediation's place ends with the Machine, and a grant's may have to last until its replacement.
    counts: (_, machine) => (remediationOf(machine, fleet) ? concerned.has(machine) : needsPlace(machine)),
  }));
}

/** When time alone may change what these budgets allow. */
export function windowWakeOf(budgets: Budget[], now: number): number | undefined {
  const times = budgets.flatMap(({ spec }) =>
    spec.limits.flatMap((limit) => windowAt(limit, now).wakeAt ?? []),
  );
  return times.length > 0 ? Math.min(...times) : undefined;
}
