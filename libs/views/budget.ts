import type { BudgetAssessed } from '../gen/drover/v1/removal_log.js';
import type { Budget } from '../model/budget/state.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { nameOfReason } from '../model/removal/reasons.js';
import { headerOf, timestamp, unlessEmpty } from './metadata.js';

/** The MachineDisruptionBudget as Kubernetes clients see it. */
export function budgetView(fleet: Fleet, budget: Budget) {
  const { ref, spec, assessment } = budget;
  return { ...headerOf(budget, fleet.sequenceOf(ref)), spec, status: assessment && statusOf(assessment) };
}

function statusOf({ generation, selected, disrupted, allowances, nextChange }: BudgetAssessed) {
  const byReason = allowances.map(({ reason, room }) => [nameOfReason(reason), room]);
  return {
    allowedByReason: unlessEmpty(Object.fromEntries(byReason)),
    disruptedMachines: disrupted,
    disruptionsAllowed: allowances.length > 0 ? Math.min(...allowances.map(({ room }) => room)) : undefined,
    nextWindowChange: nextChange > 0 ? timestamp(nextChange) : undefined,
    observedGeneration: generation,
    selectedMachines: selected,
  };
}
