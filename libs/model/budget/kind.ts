import { StoredBudget } from '../../gen/budget/stored.js';
import type { ObjectCreated } from '../../gen/drover/v1/log.js';
import type { Occasion } from '../common/events.js';
import { resourceKind } from '../common/kind.js';
import { createResource } from '../common/resource.js';
import { type Budget, evolveBudget } from './state.js';

export const budgetKind = resourceKind({
  type: 'budget',
  create: (created: ObjectCreated, occasion: Occasion): Budget => createResource(created, occasion),
  evolve: evolveBudget,
  stored: StoredBudget,
  references: {},
  times: {},
});
