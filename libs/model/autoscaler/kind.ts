import { StoredAutoscaler } from '../../gen/autoscaler/stored.js';
import type { RemovalStage, RemovalStarted } from '../../gen/drover/v1/autoscaler_log.js';
import { type JsonObject, objectAt, textAt } from '../../util/json.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { internalKind, plainKind } from '../common/kind.js';
import { type Autoscaler, evolveAutoscaler, verdictAtStage, verdictOfStarted } from './state.js';

export const autoscalerKind = internalKind({
  type: 'autoscaler',
  begin: (event, occasion) => evolveAutoscaler(undefined, event, occasion),
  evolve: (state: Autoscaler, event: DomainEvent, occasion: Occasion) =>
    evolveAutoscaler(state, event, occasion),
  stored: StoredAutoscaler,
  fromVersion1: withRemovalsAsVerdicts,
  references: {
    sets: (sets) => Object.values(sets).flatMap(({ ref, order }) => [ref, ...(order?.victims ?? [])]),
    verdicts: (verdicts) => Object.values(verdicts).map(({ machine }) => machine),
    moves: (moves) =>
      moves.flatMap(({ remove, add }) => [
        ...remove.map(({ machine }) => machine),
        ...add.map(({ machineSet }) => machineSet),
      ]),
  },
  times: {
    grownAt: 'timer',
    removalFailedAt: 'timer',
    removedAt: 'timer',
    foundAt: 'timer',
    triedAt: 'date',
  },
});

/** Its resourceVersion moves with its target's subject, and must not fall when that has gone. */
export const machineAutoscalerKind = plainKind({ spec: (spec) => textAt(spec, 'scaleTargetRef', 'name') });

/** Drover 0.1.0's autoscaler kept the removals that it carried out itself. */
function withRemovalsAsVerdicts(state: JsonObject): JsonObject {
  type Removal = RemovalStarted & { stage: RemovalStage; stageSince: number };
  const verdicts = Object.entries(objectAt(state, 'removals') as unknown as Record<string, Removal>).map(
    ([uid, removal]) => [uid, verdictAtStage(verdictOfStarted(removal, 0), removal, removal.stageSince)],
  );
  return { ...state, verdicts: { ...objectAt(state, 'verdicts'), ...Object.fromEntries(verdicts) } };
}
