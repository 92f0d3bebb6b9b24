import { NodeVerdict } from '../../../../libs/gen/drover/v1/autoscaler_log.js';
import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import { LimitKind, RemovalReason } from '../../../../libs/gen/drover/v1/removal_log.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { autoscalerOf } from '../../../../libs/model/queries/autoscaler.js';
import type { Limit } from '../../../../libs/model/queries/limit.js';
import { liveSetOf } from '../../../../libs/model/queries/ownership.js';
import { abortableGrants } from '../../../../libs/model/queries/removals.js';
import {
  clusterAutoscalerSpec,
  dueOf,
  isCurrent,
  isForMove,
  isNamedVictim,
  MAX_UNNEEDED,
  removalOptions,
} from '../../../../libs/model/queries/scale-down.js';
import type { RemovalProposal } from '../../../../libs/model/removal/state.js';
import { type Proposed, type Proposer, propose } from '../proposer.js';

/** The Machines whose Nodes the autoscaler has found unneeded for long enough. */
export const unneeded: Proposer = {
  propose: ({ fleet }) => ({
    proposals: mayBePaused(fleet) ? [] : dueMachines(fleet),
    limits: [
      limitOf(LimitKind.UNNEEDED, MAX_UNNEEDED, () => true, fleet),
      limitOf(
        LimitKind.UNNEEDED_DRAIN,
        1,
        ({ uid }) => autoscalerOf(fleet).verdicts[uid]?.due?.drains === true,
        fleet,
      ),
    ],
  }),
  // The set's own history has the autoscaler's order.
  cause: ({ detail }) => ({ reason: 'scale-down', detail }),
  objection: (machine, _, { fleet }) => whyNoLongerDue(machine, fleet),
};

export function whyNoLongerDue(machine: Machine, fleet: Fleet): string | undefined {
  if (isNamedVictim(machine, fleet)) return undefined;
  if (!machine.node?.exists) return 'its Node is gone';
  if (dueOf(machine, fleet)) return undefined;
  const verdict = autoscalerOf(fleet).verdicts[machine.ref.uid];
  const hasCause = verdict !== undefined && verdict.verdict !== NodeVerdict.UNNEEDED;
  return hasCause ? verdict.detail : 'the autoscaler has put it off';
}

function dueMachines(fleet: Fleet): Proposed[] {
  return Object.values(autoscalerOf(fleet).verdicts).flatMap(({ machine: ref, detail }) => {
    const machine = ref && fleet.machine(ref);
    const due = machine && dueOf(machine, fleet);
    const set = due && !isForMove(due) && liveSetOf(machine, fleet);
    if (!set || machine.deletion || !machine.node?.exists || !isCurrent(due, fleet)) return [];
    return propose(machine, RemovalReason.UNNEEDED, set.ref, { detail, abortable: true });
  });
}

/** A removal has ended, and the autoscaler has yet to record the pause that follows. */
function mayBePaused(fleet: Fleet): boolean {
  const { delayAfterDelete, delayAfterFailure } = removalOptions(clusterAutoscalerSpec(fleet));
  return Object.values(autoscalerOf(fleet).verdicts).some(({ machine: ref, due }) => {
    if (!due || !ref) return false;
    const machine = fleet.machine(ref);
    if (!machine || machine.deletion) return delayAfterDelete > 0;
    return !dueOf(machine, fleet) && delayAfterFailure > 0;
  });
}

function limitOf(
  kind: LimitKind,
  allowed: number,
  selects: (machine: ObjectRef) => boolean,
  fleet: Fleet,
): Limit {
  const applies = ({ reason, machine }: RemovalProposal) =>
    reason === RemovalReason.UNNEEDED && selects(machine);
  const room = allowed - abortableGrants(fleet).filter(applies).length;
  return { kind, object: undefined, allowed, windowEnds: 0, room, holds: applies, counts: applies };
}
