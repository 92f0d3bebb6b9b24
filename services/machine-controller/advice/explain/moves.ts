// What consolidation is doing, to one Machine and to the cluster.

import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { NodeVerdict } from '../../../../libs/gen/drover/v1/autoscaler_log.js';
import type { Move } from '../../../../libs/model/autoscaler/moves.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { autoscalerOf } from '../../../../libs/model/queries/autoscaler.js';
import { moveRemoving, replacementsOf } from '../../../../libs/model/queries/moves.js';
import { currencyOf } from '../../../../libs/model/queries/prices.js';
import { listOf } from '../../../../libs/util/text.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { describeMove, describeSaving, MOVE_STAGES } from '../../../../libs/views/moves.js';
import type { World } from '../../shell/decision.js';
import { point } from './point.js';

const MOST_LISTED = 20;

const describe = (move: Move) =>
  `move ${move.id}, which ${MOVE_STAGES[move.stage]}. It will ${describeMove(move)}`;

/** Empty for a Machine that no recorded move concerns. */
export function movePoints(machine: Machine, { fleet }: World): Point[] {
  const removing = moveRemoving(machine.ref, fleet);
  if (removing) return [point(`It goes with ${describe(removing)}.`)];
  return autoscalerOf(fleet).moves.flatMap((move) => {
    if (replacementsOf(move, fleet).includes(machine)) return point(`It was bought for ${describe(move)}.`);
    const takesPods = move.destinations.some(({ node }) => node === machine.node?.name);
    return takesPods ? point(`Its Node takes pods in ${describe(move)}.`) : [];
  });
}

export function restPoints({ fleet, now }: World): Point[] {
  const { rest } = autoscalerOf(fleet);
  if (!rest || rest.until <= now) return [];
  const text = `Consolidation rests, since a move was given up at ${timestamp(rest.at)}: ${rest.cause}.`;
  return [point(text, { nextAttemptAt: rest.until })];
}

export function consolidationPoints(world: World): Point[] {
  const { fleet } = world;
  const { moves, verdicts, savings } = autoscalerOf(fleet);
  const replaceable = Object.values(verdicts).flatMap(({ verdict, machine }) =>
    verdict === NodeVerdict.REPLACEABLE && machine ? machine.name : [],
  );
  const hourlySaving = savings.reduce((sum, { hourly }) => sum + hourly, 0);
  const saved = describeSaving({ hourlySaving, currency: currencyOf(fleet) });
  const machinesIn = ({ remove }: Move) => listOf(remove.map(({ machine }) => machine?.name ?? ''));
  return [
    ...restPoints(world),
    ...[
      ...moves.slice(0, MOST_LISTED).map((move) => `It removes ${machinesIn(move)} with ${describe(move)}.`),
      moves.length > MOST_LISTED &&
        `${moves.length - MOST_LISTED} more moves follow: see \`drover get removals\`.`,
      replaceable.length > 0 &&
        `A cheaper layout does without these Machines: ${listOf(replaceable.sort())}.`,
      hourlySaving > 0 &&
        `The savings of its finished moves, each as it was at the time, add up to ${saved}.`,
    ].flatMap((text) => (text ? point(text) : [])),
  ];
}
