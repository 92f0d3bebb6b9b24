// When a deleting Machine's Node is drained, and when that is over.

import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { DrainStage, type DrainWaiting } from '../../../libs/gen/drover/v1/log.js';
import { isReady, type KubeNode } from '../../../libs/kube/objects.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { drainIsHeld, isExcludedFromDrain } from '../../../libs/model/machine/hooks.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { describeHold } from '../../../libs/model/queries/holds.js';
import { type Decision, whenDue } from '../../../libs/runtime/decision.js';
import { listOf } from '../../../libs/util/text.js';
import type { NodeEffect } from '../node/decide.js';
import { candidateNodes } from '../node/link.js';
import type { World } from '../shell/decision.js';
import { holdOnDeletion, mayLeaveService, mustWaitItsTurn } from './turns.js';

/** What one pass over the Node's pods found. */
export interface DrainPass {
  node: KubeNode;
  /** Pods that are on their way out. */
  leaving: string[];
  /** One line for each pod that may not be evicted, with the cause. */
  refusals: string[];
  podsCreatedUntil: number;
  /** The instance's state, if it was read during the pass. */
  lifecycle?: Lifecycle;
}

type Waiting = 'drainBlocked' | 'drainProgressed';

function wantsDrain(machine: Machine): boolean {
  return (
    machine.deletion !== undefined &&
    !machine.drained &&
    !drainIsHeld(machine) &&
    !isExcludedFromDrain(machine)
  );
}

/** For a deleting Machine that holds an instance and has not been drained. */
export function decideDrain(machine: Machine, world: World): Decision<NodeEffect> {
  const { cluster, fleet, now } = world;
  const { node, vm, drain } = machine;
  if (drainIsHeld(machine)) return {};
  const hold = holdOnDeletion(machine, fleet);
  if (hold) return waitFor(machine, `The Machine stays in service: ${describeHold(hold)}`);
  const inTurn = (decision: Decision<NodeEffect>) => {
    if (mustWaitItsTurn(machine, fleet))
      return waitFor(machine, 'Another control plane Node is cordoned or being removed');
    return mayLeaveService(machine, world) ? decision : {};
  };
  if (isExcludedFromDrain(machine) || (!node?.exists && (!cluster.attached || (vm && isGone(vm)))))
    return inTurn({ events: finish('Node drain skipped') });

  // Another replica may reach the cluster. To wipe the time of its next pass would set off that pass at once.
  const inTime = (decision: Decision<NodeEffect>) => whenDue(drain?.retryAt ?? 0, now, decision);
  // Even a Machine that is not linked may have joined, and taken pods, unseen.
  if (!cluster.attached)
    return inTime(waitFor(machine, 'No cluster is attached, so the Node cannot be drained'));
  if (!cluster.fresh)
    return fleet.cluster().outage ? inTime(waitFor(machine, 'The Kubernetes API cannot be reached')) : {};
  return inTurn(inTime({ effects: ['drain'] }));
}

/** A consistent list of Nodes has just shown none that is linked to the Machine. */
export function onNoNode(machine: Machine, world: World): DomainEvent[] {
  if (!wantsDrain(machine) || !world.cluster.fresh) return [];
  const names = candidateNodes(machine, world).map(({ metadata }) => metadata.name);
  if (names.length === 0) return finish(machine.node ? 'The Node no longer exists' : 'Node drain skipped');
  return names.length === 1
    ? []
    : onDrainError(machine, `Several Nodes match the Machine: ${listOf(names)}`, world);
}

export function onDrainPass(machine: Machine, pass: DrainPass, world: World): DomainEvent[] {
  const { node, leaving, refusals, lifecycle, podsCreatedUntil } = pass;
  if (!wantsDrain(machine)) return [];
  const { policy, now } = world;
  const timeIn = (stage: DrainStage) => (machine.drain?.stage === stage ? now - machine.drain.stageSince : 0);
  const wait = (type: Waiting, stage: DrainStage, message: string) =>
    again(machine, type, { stage, message, podsCreatedUntil }, world);
  // A budget protects running pods, and an instance that is not running has none.
  const ended = lifecycle === Lifecycle.GONE || (machine.vm !== undefined && isGone(machine.vm));
  const halted = (lifecycle === Lifecycle.STOPPED || lifecycle === Lifecycle.TERMINATING) && !isReady(node);

  if (leaving.length + refusals.length > 0) {
    if (ended || (halted && timeIn(DrainStage.PODS) >= policy.pendingRequeue)) {
      return finish('The instance is not running, so its pods were not waited for');
    }
    return refusals.length > 0
      ? wait('drainBlocked', DrainStage.PODS, `Cannot evict ${listOf(refusals, '; ')}`)
      : wait('drainProgressed', DrainStage.PODS, `Waiting for pods to end: ${listOf(leaving)}`);
  }

  // Only a live kubelet can unmount.
  const volumes = ended || !isReady(node) ? [] : (node.status.volumesAttached ?? []).map(({ name }) => name);
  if (volumes.length === 0) return finish('Node drained');
  if (timeIn(DrainStage.VOLUMES) >= policy.volumeDetachTimeout) {
    return finish(`Node drained, with volumes still attached: ${listOf(volumes)}`);
  }
  return wait('drainProgressed', DrainStage.VOLUMES, `Waiting for volumes to detach: ${listOf(volumes)}`);
}

export function onDrainError(machine: Machine, message: string, world: World): DomainEvent[] {
  return wantsDrain(machine) ? again(machine, 'drainBlocked', { ...standing(machine), message }, world) : [];
}

function standing({ drain }: Machine) {
  return { stage: drain?.stage ?? DrainStage.QUEUED, podsCreatedUntil: drain?.podsCreatedUntil ?? 0 };
}

function finish(message: string): DomainEvent[] {
  return [event('drainFinished', { message })];
}

/** Passes come quickly while something changes, and slow down while nothing does. */
function again(
  { drain }: Machine,
  type: Waiting,
  waiting: Omit<DrainWaiting, 'retryAt'>,
  { policy, now }: World,
): DomainEvent[] {
  const repeats = drain?.message === waiting.message ? drain.repeats : 0;
  const delay = Math.min(policy.retryMin * 2 ** repeats, policy.pendingRequeue);
  return [event(type, { ...waiting, retryAt: now + delay })];
}

/** Says once what the drain waits for. The change that ends the wait sets off the next decision. */
function waitFor(machine: Machine, message: string): Decision {
  if (machine.drain?.message === message) return {};
  return { events: [event('drainBlocked', { ...standing(machine), message, retryAt: 0 })] };
}
