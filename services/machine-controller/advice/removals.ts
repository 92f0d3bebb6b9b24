// Every removal that is proposed or under way, and how far it has come.

import { ListedRemoval } from '../../../libs/gen/drover/v1/advice.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { MoveStage } from '../../../libs/gen/drover/v1/move_log.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { Move } from '../../../libs/model/autoscaler/moves.js';
import { AUTOSCALER_REF } from '../../../libs/model/autoscaler/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { autoscalerOf } from '../../../libs/model/queries/autoscaler.js';
import { describeHold } from '../../../libs/model/queries/holds.js';
import { replacementsOf } from '../../../libs/model/queries/moves.js';
import { grantOf, removalsOf } from '../../../libs/model/queries/removals.js';
import { nameOfReason } from '../../../libs/model/removal/reasons.js';
import type { Remediation } from '../../../libs/model/removal/remediation.js';
import type { Grant, RemovalProposal } from '../../../libs/model/removal/state.js';
import { listOf } from '../../../libs/util/text.js';
import { describeMove } from '../../../libs/views/moves.js';
import { describeFault, describeLimit } from '../../../libs/views/removal-summary.js';
import { awaitsGrant } from '../budget/selection.js';
import { reasonToObserve } from '../observe-only/mode.js';
import { replacementDeadline } from '../removal/close.js';
import { decideGranted, type SuccessorWait } from '../removal/execute.js';
import { proposeAll } from '../removal/proposers.js';
import { deletionWaitOf } from '../removal/stages.js';
import type { World } from '../shell/decision.js';

type Progress = Pick<ListedRemoval, 'state'> & Partial<Pick<ListedRemoval, 'waitsFor' | 'until'>>;

/** An empty namespace stands for all. */
export function listRemovals(
  namespace: string,
  world: World,
  proposals: RemovalProposal[] = proposeAll(world).proposals,
): ListedRemoval[] {
  const { fleet } = world;
  const { held, grants, remediations } = removalsOf(fleet);
  const observes = reasonToObserve(fleet) !== '';
  // By the Machine's uid. A later entry tells more than an earlier one.
  const listed = new Map<string, ListedRemoval>();
  const list = (
    proposal: Partial<RemovalProposal> & { machine: ObjectRef },
    since: number,
    progress: Progress,
  ) => {
    const { machine, reason, proposer, detail } = proposal;
    if (namespace && machine.namespace !== namespace) return;
    const node = fleet.machine(machine)?.node?.name;
    listed.set(
      machine.uid,
      ListedRemoval.create({
        machine,
        node,
        reason: nameOfReason(reason),
        proposer,
        detail,
        since,
        ...progress,
      }),
    );
  };

  for (const each of Object.values(remediations))
    list({ ...each, reason: RemovalReason.UNHEALTHY, proposer: each.check }, each.grantedAt, {
      state: 'Remediating',
      waitsFor: awaitedBy(each),
    });
  for (const move of autoscalerOf(fleet).moves) {
    const detail = `move ${move.id}: ${describeMove(move)}`;
    const progress = moveProgress(move, world);
    for (const { machine } of move.remove)
      if (machine && fleet.machine(machine))
        list(
          { machine, reason: RemovalReason.CONSOLIDATION, proposer: AUTOSCALER_REF, detail },
          move.since,
          progress,
        );
  }
  for (const proposal of proposals.toReversed()) {
    const { limit, proposedAt = 0 } = held[proposal.machine.uid] ?? {};
    const waitsFor = observes ? 'Drover only observes' : limit && describeLimit(limit);
    list(proposal, proposedAt, { state: limit ? 'Held' : 'Proposed', waitsFor, until: limit?.windowEnds });
  }
  for (const grant of Object.values(grants)) {
    const progress = progressOf(grant, world);
    if (progress) list(grant, grant.grantedAt, progress);
  }
  for (const machine of fleet.machines()) {
    const { ref, deletion, removalReason: reason } = machine;
    if (!deletion || (listed.has(ref.uid) && awaitsGrant(machine, fleet))) continue;
    const grant = grants[ref.uid]?.reason === reason ? grants[ref.uid] : undefined;
    list(
      { ...grant, machine: ref, reason },
      grant?.grantedAt ?? deletion.at,
      deletionProgress(machine, world),
    );
  }
  const keyOf = ({ machine }: ListedRemoval) => `${machine?.namespace} ${machine?.name}`;
  return [...listed.values()].sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

/** Undefined for a deleting Machine, and for a grant that is about to be closed. */
function progressOf(grant: Grant, world: World): Progress | undefined {
  const { fleet } = world;
  const machine = fleet.machine(grant.machine);
  if (!machine) {
    if (grant.replacementTimeoutMs === 0 || grant.replaceFirst) return undefined;
    return { state: 'Gone', waitsFor: 'its replacement', until: replacementDeadline(grant, fleet) };
  }
  if (machine.deletion) return undefined;
  if (!grantOf(machine, fleet)) return { state: 'GivenUp', waitsFor: 'its Node to be uncordoned' };
  const wait = decideGranted(machine, world).waits?.find(
    (each): each is SuccessorWait => each.reason === 'Successor',
  );
  if (wait) return { state: 'AwaitingSuccessor', waitsFor: wait.successor.name, until: wait.until };
  return machine.drain ? { state: 'Draining', waitsFor: machine.drain.message } : { state: 'Granted' };
}

/** For its Machines that are not proposed yet. */
function moveProgress(move: Move, { fleet }: World): Progress {
  const awaited = replacementsOf(move, fleet).flatMap((machine, index) =>
    machine?.node?.ready ? [] : (machine?.ref.name ?? `a new ${move.add[index]?.instanceType}`),
  );
  return move.stage === MoveStage.BUYING && awaited.length > 0
    ? { state: 'AwaitingSuccessor', waitsFor: listOf(awaited) }
    : { state: 'Planned', waitsFor: `its turn in move ${move.id}` };
}

function awaitedBy({ failure, request, requestedAt, machine }: Remediation): string {
  if (failure) return `${describeFault(failure.fault)}: ${failure.message}`;
  if (!requestedAt) return 'its request to be made';
  return request ? `${request.kind} ${machine.name}` : 'its remediator';
}

function deletionProgress(machine: Machine, world: World): Progress {
  const wait = deletionWaitOf(machine, world);
  const why =
    wait?.reason === 'Held' ? describeHold(wait.hold) : wait?.reason === 'Drain' && machine.drain?.message;
  return { state: 'Deleting', waitsFor: [wait?.reason, why].filter(Boolean).join(': ') };
}
