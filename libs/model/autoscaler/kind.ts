import { StoredAutoscaler } from '../../gen/autoscaler/stored.js';
import { textAt } from '../../util/json.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { internalKind, plainKind } from '../common/kind.js';
import { type Autoscaler, evolveAutoscaler } from './state.js';

export const autoscalerKind = internalKind({
  type: 'autoscaler',
  begin: (event, occasion) => evolveAutoscaler(undefined, event, occasion),
  evolve: (state: Autoscaler, event: DomainEvent, occasion: Occasion) =>
    evolveAutoscaler(state, event, occasion),
  stored: StoredAutoscaler,
  references: {
    sets: (sets) => Object.values(sets).flatMap(({ ref, order }) => [ref, ...(order?.victims ?? [])]),
    verdicts: (verdicts) => Object.values(verdicts).map(({ machine }) => machine),
    removals: (removals) => Object.values(removals).map(({ machine }) => machine),
  },
  times: { grownAt: 'timer', removalFailedAt: 'timer', removedAt: 'timer', stageSince: 'timer' },
});

/** Its resourceVersion moves with its target's subject, and must not fall when that has gone. */
export const machineAutoscalerKind = plainKind({ spec: (spec) => textAt(spec, 'scaleTargetRef', 'name') });
