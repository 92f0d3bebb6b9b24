import { RemovalReason } from '../../../../libs/gen/drover/v1/removal_log.js';
import { autoscalerOf } from '../../../../libs/model/queries/autoscaler.js';
import { liveSetOf } from '../../../../libs/model/queries/ownership.js';
import { dueOf, isForMove } from '../../../../libs/model/queries/scale-down.js';
import { type Proposer, propose } from '../proposer.js';
import { whyNoLongerDue } from './unneeded.js';

/** Drains that steer their pods take turns, so more at once would only wait. Those with a grant are among these. */
const MAX_DRAINS = 16;

/** The Machines of the autoscaler's moves, in their order. They become due once the replacements are ready. */
export const consolidation: Proposer = {
  propose({ fleet }) {
    const { moves, verdicts } = autoscalerOf(fleet);
    const machines = moves.flatMap(({ remove }) =>
      remove.flatMap(({ machine }) => (machine && fleet.machine(machine)) ?? []),
    );
    const proposals = machines.flatMap((machine) => {
      const set = isForMove(dueOf(machine, fleet)) && liveSetOf(machine, fleet);
      if (!set || machine.deletion || !machine.node?.exists) return [];
      const { detail } = verdicts[machine.ref.uid] ?? {};
      return propose(machine, RemovalReason.CONSOLIDATION, set.ref, { detail, abortable: true });
    });
    return { proposals: proposals.slice(0, MAX_DRAINS) };
  },
  cause: ({ detail }) => ({ reason: 'consolidation', detail }),
  objection: (machine, _, { fleet }) => whyNoLongerDue(machine, fleet),
};
