// What a set's status says of its rollout, take-over and hand-back.

import { Step } from '../gen/drover/v1/log.js';
import { describeError } from '../model/common/failures.js';
import type { Fleet } from '../model/fleet/fleet.js';
import type { Rollout, TakeOver } from '../model/machine-set/rollout-state.js';
import { differsFromTemplate, templateKeyOf } from '../model/machine-set/rollout-template.js';
import type { MachineSet } from '../model/machine-set/state.js';
import { membersOf } from '../model/queries/membership.js';
import { isRollingOut } from '../model/queries/rollout.js';
import {
  asksForRelease,
  isPaused,
  type Move,
  moveOf,
  rollsOut,
  SetOption,
} from '../resources/set-options.js';
import { type Condition, condition } from './metadata.js';

export function updatedReplicas(fleet: Fleet, set: MachineSet): number {
  return membersOf(fleet, set).filter((each) => !differsFromTemplate(each, set)).length;
}

export function rolloutConditions(fleet: Fleet, set: MachineSet): Condition[] {
  const stall = stallOf(set);
  const moving = moveCondition(set);
  const handingBack = {
    reason: 'ReleaseRequested',
    message: `While it has the annotation ${SetOption.release}, the set creates and deletes no Machine, and a deletion leaves the VMs running`,
  };
  return [
    asksForRelease(set.annotations) && condition('HandingBack', 'True', set.createdAt, handingBack),
    moving,
    rollsOut(set.annotations) && rolledOut(fleet, set),
    stall &&
      condition('RolloutStalled', 'True', stall.since, { reason: stall.reason, message: stall.message }),
    set.takeOver && condition('TakenOver', 'False', set.takeOver.since, whyWaiting(set.takeOver, fleet, set)),
  ].filter((each) => typeof each === 'object');
}

const MOVE_WORDS: Record<Move, { reason: string; state: string; command: string } | undefined> = {
  in: { reason: 'Adopting', state: 'is being moved in from the cluster', command: 'adopt' },
  out: { reason: 'HandingBack', state: 'is being moved back to the cluster', command: 'hand-back' },
  'idle-copy': { reason: 'Copy', state: "is only a copy of the cluster's", command: 'adopt' },
  copy: undefined,
};

function moveCondition({ ref, annotations, createdAt }: MachineSet): Condition | undefined {
  const move = moveOf(annotations);
  const words = move && MOVE_WORDS[move];
  if (!words) return undefined;
  const command = `drover ${words.command} machineset ${ref.name} -n ${ref.namespace} --kubeconfig FILE`;
  const message = `The set ${words.state}, so it creates and deletes no Machine. To finish the move, run "${command}"`;
  return condition('Moving', 'True', createdAt, { reason: words.reason, message });
}

/** Just after a change to the template, the stall on record is still the old template's. */
function stallOf(set: MachineSet): Rollout['stall'] {
  return set.rollout?.templateKey === templateKeyOf(set) ? set.rollout.stall : undefined;
}

function rolledOut(fleet: Fleet, set: MachineSet): Condition {
  const since = set.rollout?.since ?? set.rolledOutAt ?? set.createdAt;
  const paused = isPaused(set.annotations);
  if (!set.rollout && !isRollingOut(set, fleet)) {
    if (paused)
      return condition('RolledOut', 'True', since, {
        reason: 'Paused',
        message: `${SetOption.paused} holds the next rollout`,
      });
    const kept = membersOf(fleet, set).filter((each) => differsFromTemplate(each, set)).length;
    const message = `Protected Machines that differ from the template: ${kept}`;
    return condition('RolledOut', 'True', since, kept > 0 ? { reason: 'Protected', message } : {});
  }
  const message = `${updatedReplicas(fleet, set)} of ${set.spec.replicas} Machines are up to date`;
  const stalled = stallOf(set) !== undefined;
  const underWay = condition(
    'RolledOut',
    'False',
    since,
    paused
      ? { reason: 'Paused', message: `${message}, and the rollout is paused by ${SetOption.paused}` }
      : { reason: stalled ? 'Stalled' : 'InProgress', message },
  );
  return stalled ? underWay : { ...underWay, severity: undefined };
}

/** Follows "the set". */
export function describeSurplus({ ref, spec }: Pick<MachineSet, 'ref' | 'spec'>, machines: number): string {
  const scale = `drover scale machineset ${ref.name} -n ${ref.namespace} --replicas N`;
  return `has more Machines (${machines}) than replicas (${spec.replicas}) after an adoption, and deletes none of its own accord. Raise replicas to keep them all, delete those that you do not want, or run "${scale}" to have it choose`;
}

function whyWaiting({ awaited, arrived, presumed }: TakeOver, fleet: Fleet, set: MachineSet) {
  const { spec } = set;
  const members = membersOf(fleet, set).length;
  if (members > spec.replicas) {
    return {
      reason: 'SurplusMachines',
      message: `The set ${describeSurplus(set, members)}`,
    };
  }
  const failure = set.failures[Step.LIST];
  if (failure) {
    return {
      reason: 'ListFailed',
      message: `The set cannot tell whether it has VMs already: ${describeError(failure.error)}. If it has none, annotate it with ${SetOption.takeOver}=skip`,
    };
  }
  const message =
    presumed || arrived >= awaited
      ? 'The set waits a few seconds for further Machines before it launches any'
      : `${arrived} of ${awaited} exported Machines have come, and the set launches none meanwhile. Apply the rest; if they will never come, scale the set or annotate it with ${SetOption.takeOver}=skip`;
  return { reason: 'AwaitingMachines', message };
}
