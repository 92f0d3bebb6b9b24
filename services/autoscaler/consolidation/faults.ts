// Why a recorded move cannot go on.
import { NodeVerdict } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { type MovePlanned_Source, MoveStage } from '../../../libs/gen/drover/v1/move_log.js';
import type { Move } from '../../../libs/model/autoscaler/moves.js';
import { resumedAt } from '../../../libs/model/fleet/mode.js';
import { replacementMark, replacementsOf } from '../../../libs/model/queries/moves.js';
import { isLeaving } from '../../../libs/model/queries/removals.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Member } from '../state/members.js';
import { sourcesOf, whyForbidden, whyStays } from './sources.js';

export interface Fault {
  cause: string;
  /** The id of a choice that gave no Node. */
  choice?: string;
}

export const yetToGo = ({ remove, removed }: Move) =>
  remove.filter(({ machine }) => !removed.includes(machine?.uid ?? ''));

/** It is no fault of the move's, so no rest follows. */
export function whyHalted({ since }: Move, { options, healthy, fleet }: ClusterState): string | undefined {
  if (!options.scaleDown) return 'scale-down is off';
  if (!options.optimizeCost) return 'consolidation is off';
  if (!healthy) return 'the cluster is unhealthy';
  return since < resumedAt(fleet) ? 'it was planned before Drover paused' : undefined;
}

export function faultOf(move: Move, clusterState: ClusterState): Fault | undefined {
  const fault = move.stage === MoveStage.WAITING ? undefined : faultInReplacements(move, clusterState);
  if (fault) return fault;
  for (const each of yetToGo(move)) {
    const cause = whyNotRemoved(each, move, clusterState);
    if (cause) return { cause };
  }
  return undefined;
}

function whyNotRemoved(
  { machine: ref, node: name }: MovePlanned_Source,
  { stage }: Move,
  clusterState: ClusterState,
): string | undefined {
  const { fleet, recorded, podsByNode } = clusterState;
  const known = recorded.verdicts[ref?.uid ?? ''];
  const isEmptying = stage === MoveStage.EMPTYING;
  if (isEmptying && known?.verdict === NodeVerdict.CALLED_OFF) return known.detail;
  // From here on it is `followRemovals`' to judge.
  if (isEmptying && known?.due?.confirmed !== undefined) return undefined;
  const source = sourcesOf(clusterState).get(name);
  if (
    !source ||
    source.machine.ref.uid !== ref?.uid ||
    (isEmptying ? !known?.due : isLeaving(source.machine, fleet))
  )
    return `Node ${name} has left its set, or is leaving for another reason`;
  const why =
    whyStays(source, podsByNode.get(name) ?? [], clusterState, { begun: true }) ??
    whyForbidden(source, clusterState);
  return why && `Node ${name} must stay: ${why}`;
}

/** One for each of `move.add`. Undefined for one that is no member of an autoscaled set. */
export function replacementMembers(move: Move, { fleet, groups }: ClusterState): (Member | undefined)[] {
  return replacementsOf(move, fleet).map((machine, index) =>
    groups
      .find(({ set }) => set.ref.uid === move.add[index]?.machineSet?.uid)
      ?.members.find((member) => member.machine === machine),
  );
}

function faultInReplacements(move: Move, clusterState: ClusterState): Fault | undefined {
  const members = replacementMembers(move, clusterState);
  for (const [index, { choice, instanceType }] of move.add.entries()) {
    const member = members[index];
    if (!member) {
      if (!isOrdered(move, index, clusterState))
        return { cause: `its new ${instanceType} was not made, or has been removed` };
      continue;
    }
    const { machine, trouble, state } = member;
    const subject = `its new ${instanceType}, Machine ${machine.ref.name},`;
    if (trouble) return { cause: `${subject} failed: ${trouble.message}`, choice };
    if (isLeaving(machine, clusterState.fleet)) return { cause: `${subject} is being removed` };
    const isBroken = state === 'unready' || state === 'suspended' || machine.node?.exists === false;
    if (isBroken) return { cause: `${subject} has no working Node`, choice };
  }
  return undefined;
}

/** Its set has taken the order, and has yet to make the Machine. */
function isOrdered(move: Move, index: number, { fleet, groups }: ClusterState): boolean {
  const mark = replacementMark(move, index);
  const { set } = groups.find((group) => group.set.ref.uid === move.add[index]?.machineSet?.uid) ?? {};
  if (!set) return false;
  const uncreated = set.planned.filter((ref) => fleet.sequenceOf(ref) === 0);
  return [...set.ordered, ...uncreated.map(({ uid }) => set.sizes[uid])].some((size) => size?.move === mark);
}
