import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import type { Budget } from '../../../../libs/model/budget/state.js';
import { removalsOf } from '../../../../libs/model/queries/removals.js';
import { nameOfReason } from '../../../../libs/model/removal/reasons.js';
import { counted, listOf } from '../../../../libs/util/text.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { type LimitStanding, standingOf } from '../../budget/standing.js';
import type { World } from '../../shell/decision.js';
import { type Explanation, explanation, heldByFinalizers, point } from './point.js';

export function explainBudget(budget: Budget, world: World): Explanation {
  const subject = `MachineDisruptionBudget ${budget.ref.name}`;
  if (budget.deletion)
    return explanation(
      `${subject} is being deleted, and holds nothing.`,
      heldByFinalizers(budget.finalizers),
    );
  const { selected, taken, limits } = standingOf(budget, world);
  const held = Object.values(removalsOf(world.fleet).held).filter(
    ({ limit }) => limit.object?.uid === budget.ref.uid,
  );
  const names = (refs: ObjectRef[]) => listOf(refs.map(({ name }) => name).sort());
  const advice = 'See `drover get removals` for the reason and stage of each.';
  const points = [
    ...limits.map((limit, index) => point(`Limit ${index + 1} ${describeStanding(limit)}.`)),
    ...(taken.size > 0 ? [point(`These take a place: ${names([...taken.values()])}.`)] : []),
    ...(held.length > 0
      ? [point(`These wait for it: ${names(held.map(({ machine }) => machine))}.`, { advice })]
      : []),
  ];
  const summary = `${subject} selects ${counted(selected.length, 'Machine')}, with ${taken.size} disrupted.`;
  return explanation(summary, points, held.length === 0);
}

function describeStanding({ allowed, reasons, window: { open, until } }: LimitStanding): string {
  if (reasons.length === 0) return 'holds nothing, since an Interruption never waits';
  const terms = `${allowed > 0 ? `${allowed} at a time` : 'none'} for ${reasons.map(nameOfReason).join(', ')}`;
  const when = until === undefined ? '' : ` ${open ? 'until' : 'from'} ${timestamp(until)}`;
  return `${open ? 'allows' : 'does not apply now, and will allow'} ${terms}${when}`;
}
