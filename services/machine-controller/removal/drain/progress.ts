// What each pass of a drain commits, for a deleting Machine and for an evacuation alike.

import { Lifecycle } from '../../../../libs/gen/drover/v1/cloud.js';
import {
  DrainCause,
  DrainStage,
  type DrainWaiting,
  type Evictions,
} from '../../../../libs/gen/drover/v1/log.js';
import { isReady, type KubeNode } from '../../../../libs/kube/objects.js';
import { type DomainEvent, event } from '../../../../libs/model/common/events.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { drainIsHeld, isExcludedFromDrain } from '../../../../libs/model/machine/hooks.js';
import { isGone, type Machine } from '../../../../libs/model/machine/state.js';
import { grantOf } from '../../../../libs/model/queries/removals.js';
import type { Grant } from '../../../../libs/model/removal/state.js';
import { SetOption } from '../../../../libs/resources/set-options.js';
import type { Decision } from '../../../../libs/runtime/decision.js';
import { describeStranded, type Stranded } from '../../../../libs/scheduler/move.js';
import { listOf } from '../../../../libs/util/text.js';
import type { World } from '../../shell/decision.js';
import type { Refusal } from './evictions.js';
import { CHECKED_SHARE, drainDeadline, drainStart } from './terms.js';

/** What one pass over the Node's pods found. */
export interface DrainPass {
  node: KubeNode;
  /** Set if the checks failed, so that the pods which serve were left alone. */
  unchecked?: boolean;
  /** Pods that are on their way out. */
  leaving: string[];
  refusals: Omit<Refusal, 'pod'>[];
  stranded?: Stranded;
  /** Still attached, though their pods have gone. */
  volumes: string[];
  podsCreatedUntil: number;
  evictions?: Evictions;
  /** The instance's state, if it was read during the pass. */
  lifecycle?: Lifecycle;
}

type Waiting = 'drainBlocked' | 'drainProgressed';

type Report = Pick<DrainWaiting, 'cause' | 'message'> &
  Partial<Pick<DrainWaiting, 'stage' | 'podsCreatedUntil' | 'evictions'>>;

/** The grant under which the Node is emptied while the Machine can still stay. */
export function evacuationOf(machine: Machine, fleet: Fleet): Grant | undefined {
  const grant = machine.deletion || !machine.drain ? undefined : grantOf(machine, fleet);
  return grant?.abortable ? grant : undefined;
}

export function wantsDrain(machine: Machine, fleet: Fleet): boolean {
  if (!machine.deletion) return evacuationOf(machine, fleet) !== undefined;
  return !machine.drained && !drainIsHeld(machine) && !isExcludedFromDrain(machine);
}

export function onDrainPass(machine: Machine, pass: DrainPass, world: World): DomainEvent[] {
  const { node, leaving, refusals, stranded, lifecycle, evictions } = pass;
  const { drain, vm } = machine;
  const { policy, now } = world;
  if (!wantsDrain(machine, world.fleet)) return [];
  const timeIn = (stage: DrainStage) => (drain?.stage === stage ? now - drain.stageSince : 0);
  const stage = pass.unchecked ? DrainStage.CORDONED : DrainStage.PODS;
  const found = { stage, evictions, podsCreatedUntil: pass.unchecked ? 0 : pass.podsCreatedUntil };
  const wait = (type: Waiting, report: Report) => again(machine, type, { ...found, ...report }, world);
  const finish = (cause: DrainCause, message: string) =>
    finishDrain(machine, { ...found, cause, message }, world);
  // A budget protects running pods, and an instance that is not running has none.
  const ended = lifecycle === Lifecycle.GONE || (vm !== undefined && isGone(vm));
  const halted = (lifecycle === Lifecycle.STOPPED || lifecycle === Lifecycle.TERMINATING) && !isReady(node);

  if (leaving.length + refusals.length > 0 || stranded) {
    if (ended || (halted && timeIn(stage) >= policy.pendingRequeue))
      return finish(DrainCause.PODS_LEFT, 'The instance is not running, so its pods were not waited for');
    const [refusal] = refusals;
    if (refusal) {
      const message = `Cannot evict ${listOf(
        refusals.map((each) => each.message),
        '; ',
      )}`;
      return wait('drainBlocked', { cause: refusal.cause, message });
    }
    if (stranded) {
      const cause = stranded.returns ? DrainCause.POD_RETURNS : DrainCause.NO_ROOM;
      return wait('drainBlocked', { cause, message: `Cannot move its pods: ${describeStranded(stranded)}` });
    }
    const message = `Waiting for pods to end: ${listOf(leaving)}`;
    return wait('drainProgressed', { cause: DrainCause.PODS_ENDING, message });
  }

  const volumes = ended ? [] : pass.volumes;
  if (volumes.length === 0) return finish(DrainCause.EMPTY, 'Node drained');
  if (hasWaitedForVolumes(machine, world))
    return finish(DrainCause.EMPTY, `Node drained, with volumes still attached: ${listOf(volumes)}`);
  const message = `Waiting for volumes to detach: ${listOf(volumes)}`;
  return wait('drainProgressed', { stage: DrainStage.VOLUMES, cause: DrainCause.VOLUMES_ATTACHED, message });
}

export function hasWaitedForVolumes({ drain }: Machine, { policy, now }: World): boolean {
  if (drain?.stage === DrainStage.EVACUATED) return drain.cause === DrainCause.EMPTY;
  return drain?.stage === DrainStage.VOLUMES && now - drain.stageSince >= policy.volumeDetachTimeout;
}

export function onDrainError(
  machine: Machine,
  cause: DrainCause,
  message: string,
  world: World,
): DomainEvent[] {
  return wantsDrain(machine, world.fleet) ? again(machine, 'drainBlocked', { cause, message }, world) : [];
}

/** An evacuation ends in a stage of its own, since it can still be undone. */
export function finishDrain(machine: Machine, report: Report, world: World): DomainEvent[] {
  if (machine.deletion) return [event('drainFinished', { message: report.message })];
  return enterStage(machine, { ...report, stage: DrainStage.EVACUATED }, world);
}

export function finishAtTimeout(machine: Machine, world: World): DomainEvent[] {
  const { drain } = machine;
  const message =
    drain?.cause === DrainCause.TIMED_OUT
      ? drain.message
      : `The drain ended at its timeout, ${SetOption.drainTimeout}. ${drain?.message}`;
  return finishDrain(machine, { cause: DrainCause.TIMED_OUT, message }, world);
}

/** The next pass is due at once, unless a delay is given. */
export function enterStage(machine: Machine, report: Report, world: World, delay = 0): DomainEvent[] {
  return [event('drainProgressed', waitingOf(machine, report, delay && world.now + delay, world))];
}

/** Passes come quickly while something changes, and slow down while nothing does. */
function again(machine: Machine, type: Waiting, report: Report, world: World): DomainEvent[] {
  const { policy, now } = world;
  const repeats = machine.drain?.message === report.message ? machine.drain.repeats : 0;
  const delay = Math.min(policy.retryMin * 2 ** repeats, policy.pendingRequeue);
  const checksEnd = drainDeadline(machine, world, CHECKED_SHARE);
  const retryAt = checksEnd > now ? Math.min(now + delay, checksEnd) : now + delay;
  return [event(type, waitingOf(machine, report, retryAt, world))];
}

/** Says once what the drain waits for. The change that ends the wait sets off the next decision. */
export function waitFor(machine: Machine, cause: DrainCause, message: string, world: World): Decision {
  if (machine.drain?.cause === cause && machine.drain.message === message) return {};
  return { events: [event('drainBlocked', waitingOf(machine, { cause, message }, 0, world))] };
}

function waitingOf(machine: Machine, report: Report, retryAt: number, world: World): DrainWaiting {
  const { drain, deletion } = machine;
  const { stage = drain?.stage ?? DrainStage.QUEUED, podsCreatedUntil = drain?.podsCreatedUntil ?? 0 } =
    report;
  // The time that a hook takes is not the drain's.
  const hasBegun = stage !== DrainStage.QUEUED && !drainIsHeld(machine);
  const startedAt = hasBegun ? (drainStart(machine, world) ?? world.now) : undefined;
  const evictions = deletion ? undefined : report.evictions;
  return { ...report, stage, podsCreatedUntil, startedAt, evictions, retryAt };
}
