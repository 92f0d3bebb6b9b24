import type { BudgetAssessed } from '../../gen/drover/v1/removal_log.js';
import type { BudgetSpec } from '../../resources/machine-disruption-budget.js';
import type { DomainEvent } from '../common/events.js';
import { evolveResource, type Resource } from '../common/resource.js';

export interface Budget extends Resource<BudgetSpec> {
  /** Only for its status. A grant works from the fleet itself. */
  assessment?: BudgetAssessed;
}

export function evolveBudget(budget: Budget, event: DomainEvent, time: number): Budget {
  const happened = event.$case === 'removal' ? event.value.kind : undefined;
  return happened?.$case === 'budgetAssessed'
    ? { ...budget, assessment: happened.value }
    : evolveResource(budget, event, time);
}
