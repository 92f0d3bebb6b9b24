import { type MovePlanned, MoveStage } from '../gen/drover/v1/move_log.js';
import { HOURS_PER_MONTH } from '../model/queries/prices.js';
import { counted } from '../util/text.js';
import { describeSizes } from './sizes.js';

export const MOVE_STAGES: Partial<Record<MoveStage, string>> = {
  [MoveStage.WAITING]: 'waits for its turn',
  [MoveStage.BUYING]: 'waits for its new Nodes',
  [MoveStage.EMPTYING]: 'empties its old Nodes',
};

export function describeSaving({ hourlySaving, currency }: Pick<MovePlanned, 'hourlySaving' | 'currency'>) {
  return `${hourlySaving.toFixed(3)} ${currency} an hour (${(hourlySaving * HOURS_PER_MONTH).toFixed(2)} a month)`;
}

/** Such as "replace 2 m6i.2xlarge with 1 c6a.xlarge, which moves 7 pods and saves ...". */
export function describeMove(move: MovePlanned): string {
  const { remove, add, pods } = move;
  const what =
    add.length > 0
      ? `replace ${describeSizes(remove)} with ${describeSizes(add)}`
      : `remove ${describeSizes(remove)}`;
  return `${what}, which moves ${counted(pods, 'pod')} and saves ${describeSaving(move)}`;
}
