// Orders the replacements of moves, and takes back those of a move that was given up.
import { ResizeReason } from '../../../libs/gen/drover/v1/scaling.js';
import type { Move } from '../../../libs/model/autoscaler/moves.js';
import { isLeftOver, replacementMark } from '../../../libs/model/queries/moves.js';
import { groupBy } from '../../../libs/util/collections.js';
import { listOf } from '../../../libs/util/text.js';
import { describeMove } from '../../../libs/views/moves.js';
import { type DecisionBuilder, MAX_PER_DECISION } from '../decision.js';
import { whyKept } from '../down/guards.js';
import type { ClusterState } from '../state/cluster-state.js';
import { amountsOfTemplate, plus, roomFor } from '../state/totals.js';
import { offersOf } from './offers.js';

function purchasesFor(moves: Move[], clusterState: ClusterState) {
  return moves.flatMap((move) =>
    move.add.flatMap(({ choice }, index) => {
      const offer = offersOf(clusterState).get(choice);
      return offer ? { ...offer, move, mark: replacementMark(move, index) } : [];
    }),
  );
}

/** The old Nodes still count while the new ones start. */
export function whyNoRoomToBuy(moves: Move[], clusterState: ClusterState): string | undefined {
  const purchases = purchasesFor(moves, clusterState);
  for (const [{ set, bounds }, { length }] of groupBy(purchases, ({ group }) => group))
    if (set.spec.replicas + length > bounds.max) return `MachineSet ${set.ref.name} would pass its maximum`;
  let { totals } = clusterState;
  for (const { template } of purchases) {
    const { count, limit } = roomFor(amountsOfTemplate(template), totals, clusterState.options);
    if (count === 0) return `the cluster would pass its limit on ${limit}`;
    totals = plus(totals, amountsOfTemplate(template));
  }
  return undefined;
}

export function buy(moves: Move[], clusterState: ClusterState, decision: DecisionBuilder): void {
  for (const [{ set }, purchases] of groupBy(purchasesFor(moves, clusterState), ({ group }) => group)) {
    const additions = purchases.map(({ instanceType, mark }) => ({
      instanceType,
      load: {},
      move: mark,
    }));
    const own = [...new Set(purchases.map(({ move }) => move))];
    const detail = listOf(
      own.map((move) => `move ${move.id}: ${describeMove(move)}`),
      '. ',
    );
    decision.resize(set, additions.length, ResizeReason.CONSOLIDATION, detail, [], {
      additions,
      rationale: '',
    });
  }
}

/** One that has a Node by now goes by scale-down, without the wait, unless pods have landed on it. */
export function withdrawLeftovers({ groups, fleet, now }: ClusterState, decision: DecisionBuilder): void {
  for (const { set, members, bounds, rollingOut } of groups) {
    const room = Math.min(Math.min(set.spec.replicas, members.length) - bounds.min, MAX_PER_DECISION);
    if (room <= 0 || rollingOut || decision.hasOrderFor(set)) continue;
    const victims = members
      .filter(
        ({ machine, node }) =>
          !node && !machine.node && isLeftOver(machine, set, fleet, now) && !whyKept(machine),
      )
      .map(({ machine }) => machine.ref);
    if (victims.length > 0)
      decision.resize(
        set,
        victims.slice(0, room),
        ResizeReason.NEEDLESS_REPLACEMENT,
        'its move was given up',
      );
  }
}
