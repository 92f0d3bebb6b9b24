import { Step } from '../gen/drover/v1/log.js';
import { RemovalReason } from '../gen/drover/v1/removal_log.js';
import { describeError, type Failure } from '../model/common/failures.js';
import type { Launch } from '../model/launch/state.js';
import { contradictingNode } from '../model/machine/absence.js';
import { hooksOf } from '../model/machine/hooks.js';
import { describeWait } from '../model/machine/network-wait.js';
import { isGone, type Machine, rivalOf, type Vm } from '../model/machine/state.js';
import type { HeldRemoval } from '../model/removal/state.js';
import { type Condition, condition } from './metadata.js';
import { noticeCondition } from './notice.js';
import { describeLimit } from './removal-summary.js';

/** What is recorded once, on another subject, and shows on each Machine that it concerns. */
export interface Surroundings {
  launchFailure?: Launch['lastFailure'];
  /** An attempt of its launch may have made an instance. */
  launchInDoubt?: boolean;
  listFailure?: Failure;
  held?: HeldRemoval;
}

/** Sorted by type. */
export function conditionsOf(machine: Machine, surroundings: Surroundings): Condition[] {
  const { deletion, failures } = machine;
  return [
    hookCondition(machine, 'Drainable', 'preDrain', 'Drain'),
    drainCondition(machine) ?? budgetCondition(surroundings),
    stepCondition(
      'InstanceConfigured',
      'ConfigurationFailed',
      deletion ? undefined : failures[Step.CONFIGURE],
    ),
    machine.vm ? existence(machine, machine.vm, surroundings) : absence(machine, surroundings),
    stepCondition('InstanceTerminated', 'TerminationFailed', failures[Step.TERMINATE]),
    noticeCondition(machine),
    networkCondition(machine),
    stepCondition('NodeSynced', 'KubernetesError', failures[Step.NODE]),
    rivalCondition(machine),
    hookCondition(machine, 'Terminable', 'preTerminate', 'Terminate'),
  ].filter((each) => each !== undefined);
}

/** Why a Machine has no instance yet, if anything has gone wrong. */
export function launchTrouble(
  machine: Machine,
  { launchFailure }: Surroundings,
): { message: string; at: number } | undefined {
  if (machine.failed) return machine.failed;
  if (machine.networkWait) return undefined;
  const failure = launchFailure ?? machine.failures[Step.LAUNCH];
  return failure && { message: describeError(failure.error), at: failure.at };
}

function drainCondition({ drain, drained }: Machine): Condition | undefined {
  if (drained) return condition('Drained', 'True', drained.at, { message: drained.message });
  const reason = drain?.blocked ? 'DrainError' : 'Draining';
  return drain && condition('Drained', 'False', drain.messageSince, { reason, message: drain.message });
}

function budgetCondition({ held }: Surroundings): Condition | undefined {
  if (held?.reason !== RemovalReason.DELETION) return undefined;
  const detail = { reason: 'WaitingForBudget', message: describeLimit(held.limit) };
  return condition('Drained', 'False', held.proposedAt, detail);
}

function rivalCondition(machine: Machine): Condition | undefined {
  const rival = rivalOf(machine);
  const message = `The Machine ${rival?.machine} in the cluster's own API holds the VM too, so Drover neither drains nor ends it`;
  return rival && condition('SoleManager', 'False', rival.since, { reason: 'TwoManagers', message });
}

function networkCondition({ networkWait: wait }: Machine): Condition | undefined {
  const reason = 'WaitingForNetwork';
  return wait && condition('NetworkReady', 'False', wait.since, { reason, message: describeWait(wait) });
}

function absence(machine: Machine, surroundings: Surroundings): Condition {
  const trouble = launchTrouble(machine, surroundings);
  const inDoubt = surroundings.launchInDoubt;
  return condition('InstanceExists', inDoubt ? 'Unknown' : 'False', trouble?.at ?? machine.createdAt, {
    reason: inDoubt ? 'ErrorCheckingProvider' : 'InstanceNotCreated',
    message: trouble?.message ?? 'Instance has not been created',
  });
}

function existence(machine: Machine, vm: Vm, { listFailure }: Surroundings): Condition {
  const type = 'InstanceExists';
  if (isGone(vm)) {
    const message = machine.failed?.message ?? 'Instance has ended';
    return condition(type, 'False', machine.failed?.at ?? vm.changedAt, {
      reason: 'InstanceMissing',
      message,
    });
  }
  const failure = machine.failures[Step.LOOK] ?? listFailure;
  if (failure) {
    const message = describeError(failure.error);
    return condition(type, 'Unknown', failure.at, { reason: 'ErrorCheckingProvider', message });
  }
  const liveNode = contradictingNode(machine);
  if (vm.missing && liveNode) {
    const message = `No read shows instance ${vm.instance.id}, but its Node ${liveNode} reports in`;
    return condition(type, 'Unknown', vm.missing.since, { reason: 'NodeReportsIn', message });
  }
  if (vm.missing || (vm.takenOver && !vm.seen)) {
    const message = `No read shows instance ${vm.instance.id} ${vm.seen ? 'any more' : 'yet'}`;
    return condition(type, 'Unknown', vm.missing?.since ?? vm.acquiredAt, {
      reason: 'InstanceNotVisible',
      message,
    });
  }
  const fault = vm.instance.faulted ? { reason: 'OperationFailed', message: vm.instance.stateReason } : {};
  return condition(type, 'True', vm.acquiredAt, fault);
}

function hookCondition(
  machine: Machine,
  type: string,
  stage: 'preDrain' | 'preTerminate',
  verb: string,
): Condition {
  const hooks = hooksOf(machine, stage).map(({ name, owner }) => `{Name:${name} Owner:${owner}}`);
  if (hooks.length === 0) return condition(type, 'True', machine.hooksChangedAt);
  const message = `${verb} operation currently blocked by: [${hooks.join(' ')}]`;
  return condition(type, 'False', machine.hooksChangedAt, { reason: 'HookPresent', message });
}

function stepCondition(type: string, reason: string, failure: Failure | undefined): Condition | undefined {
  return failure && condition(type, 'False', failure.at, { reason, message: describeError(failure.error) });
}
