// What a drain must make sure of, and how it evicts, by the reason for the removal.

import { DrainCause, DrainStage } from '../../../../libs/gen/drover/v1/log.js';
import { RemovalReason } from '../../../../libs/gen/drover/v1/removal_log.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { ownerUidOf } from '../../../../libs/model/fleet/machine-index.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { liveSetOf } from '../../../../libs/model/queries/ownership.js';
import { grantOf } from '../../../../libs/model/queries/removals.js';
import {
  clusterAutoscalerSpec,
  isAutoscalerReason,
  removalOptions,
} from '../../../../libs/model/queries/scale-down.js';
import { drainTimeoutOf, rolloutLimits } from '../../../../libs/resources/set-options.js';
import type { World } from '../../shell/decision.js';

const VOLUNTARY: (RemovalReason | undefined)[] = [
  RemovalReason.ROLLOUT,
  RemovalReason.UNNEEDED,
  RemovalReason.DRIFT,
  RemovalReason.EXPIRY,
  RemovalReason.CONSOLIDATION,
];

const CHECK_FAILURES: (DrainCause | undefined)[] = [
  DrainCause.BUDGET,
  DrainCause.SEVERAL_BUDGETS,
  DrainCause.EVICTION_REFUSED,
  DrainCause.NO_ROOM,
  DrainCause.POD_RETURNS,
];

/** Halfway to a timeout the checks give way, so that the pods which may go still have time to end. */
export const CHECKED_SHARE = 0.5;

export interface DrainTerms {
  /** Nothing that serves is evicted until every pod may be. */
  checksEvictions: boolean;
  /** Nor until every pod has somewhere to go. */
  checksRoom: boolean;
  /** It only saves money, so the least doubt keeps the Node. The others have to happen some time. */
  forSavings: boolean;
  /** A pod of a lower priority only fills spare room: it needs none, and gives way. */
  priorityThreshold: number;
  /** Otherwise an evacuation only taints. */
  cordon: boolean;
  maxGraceSeconds?: number;
  /** Whether DaemonSets' pods are told to end, after all the others. */
  evictsDaemons: boolean;
}

export function drainTermsOf(machine: Machine, fleet: Fleet): DrainTerms {
  const reason = machine.deletion ? machine.removalReason : grantOf(machine, fleet)?.reason;
  const set = liveSetOf(machine, fleet);
  // When a whole set goes, its pods may well have nowhere to go.
  const voluntary = VOLUNTARY.includes(reason) && set !== undefined;
  const autoscaled = isAutoscalerReason(reason) ? removalOptions(clusterAutoscalerSpec(fleet)) : undefined;
  return {
    checksEvictions: voluntary,
    checksRoom: voluntary && (reason !== RemovalReason.ROLLOUT || keepsCapacity(set)),
    forSavings: isAutoscalerReason(reason),
    priorityThreshold: autoscaled?.priorityThreshold ?? 0,
    cordon: machine.deletion !== undefined || (autoscaled?.cordon ?? true),
    maxGraceSeconds: machine.deletion ? undefined : autoscaled?.maxPodGraceSeconds,
    evictsDaemons: autoscaled !== undefined && !machine.deletion,
  };
}

function keepsCapacity({ annotations, spec: { replicas } }: MachineSet): boolean {
  return replicas > 0 && rolloutLimits(annotations, replicas).unavailable === 0;
}

function timeoutOf(machine: Machine, fleet: Fleet): number | undefined {
  const owner = fleet.withUid(ownerUidOf(machine) ?? '');
  const inherited = owner?.type === 'machineSet' ? drainTimeoutOf(owner.state.annotations) : undefined;
  return drainTimeoutOf(machine.annotations) ?? inherited;
}

/** Its checks have refused, so the pods that serve are all still there. */
export function isHeldByChecks({ drain }: Machine): boolean {
  return drain?.stage === DrainStage.CORDONED && CHECK_FAILURES.includes(drain.cause);
}

/** What the timeout runs from. One that is set late still leaves the evictions their share. */
export function drainStart(machine: Machine, { fleet, now }: World): number | undefined {
  const [startedAt, timeout] = [machine.drain?.startedAt, timeoutOf(machine, fleet)];
  if (startedAt === undefined || timeout === undefined || !isHeldByChecks(machine)) return startedAt;
  return Math.max(startedAt, now - Math.ceil(timeout * CHECKED_SHARE));
}

/** When this share of the drain's timeout will have passed. Infinite without one, or before the Node is touched. */
export function drainDeadline(machine: Machine, world: World, share = 1): number {
  const [start, timeout] = [drainStart(machine, world), timeoutOf(machine, world.fleet)];
  return timeout === undefined || start === undefined
    ? Number.POSITIVE_INFINITY
    : start + Math.ceil(timeout * share);
}

export function needsChecks(machine: Machine, world: World): boolean {
  const { fleet, now } = world;
  const { checksEvictions, forSavings } = drainTermsOf(machine, fleet);
  const { stage } = machine.drain ?? {};
  if (!checksEvictions || stage === DrainStage.PODS || stage === DrainStage.VOLUMES) return false;
  return (forSavings && !machine.deletion) || now < drainDeadline(machine, world, CHECKED_SHARE);
}
