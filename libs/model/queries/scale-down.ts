// What the autoscaler and the controller must agree on when a Node is unneeded.

import { RemovalKind } from '../../gen/drover/v1/autoscaler_log.js';
import { RemovalReason } from '../../gen/drover/v1/removal_log.js';
import { type ClusterAutoscalerSpec, OPTIMIZE_COST } from '../../resources/autoscalers.js';
import { parseDuration } from '../../schema/duration.js';
import type { Due } from '../autoscaler/state.js';
import { resourceOf } from '../fleet/evolve.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Machine } from '../machine/state.js';
import type { Grant } from '../removal/state.js';
import { autoscalerOf } from './autoscaler.js';
import { liveSetOf } from './ownership.js';
import { grantOf, namedVictimsOf } from './removals.js';

/** How many unneeded Nodes go at a time. */
export const MAX_UNNEEDED = 10;

const DEFAULT_DELAY_AFTER_FAILURE_MS = 3 * 60_000;

function clusterAutoscalerOf(fleet: Fleet) {
  const resource = resourceOf(fleet.get({ kind: 'ClusterAutoscaler', namespace: '', name: 'default' }));
  return resource && !resource.deletion ? resource : undefined;
}

/** Undefined unless there is a ClusterAutoscaler. */
export function clusterAutoscalerSpec(fleet: Fleet): ClusterAutoscalerSpec | undefined {
  return clusterAutoscalerOf(fleet)?.spec as ClusterAutoscalerSpec | undefined;
}

export const optimizesCost = (fleet: Fleet) =>
  clusterAutoscalerOf(fleet)?.annotations[OPTIMIZE_COST] === 'true';

/** With their defaults. Times are in milliseconds. */
export function removalOptions({
  scaleDown,
  maxPodGracePeriod,
  podPriorityThreshold,
}: ClusterAutoscalerSpec = {}) {
  return {
    delayAfterDelete: parseDuration(scaleDown?.delayAfterDelete ?? '') ?? 0,
    delayAfterFailure: parseDuration(scaleDown?.delayAfterFailure ?? '') ?? DEFAULT_DELAY_AFTER_FAILURE_MS,
    cordon: scaleDown?.cordonNodeBeforeTerminating !== 'Disabled',
    maxPodGraceSeconds: maxPodGracePeriod ?? 600,
    priorityThreshold: podPriorityThreshold ?? -10,
  };
}

/** The end of the pause that holds for every set. */
export function cooldownEnd(fleet: Fleet): number {
  const { removedAt, removalFailedAt } = autoscalerOf(fleet);
  const { delayAfterDelete, delayAfterFailure } = removalOptions(clusterAutoscalerSpec(fleet));
  return Math.max(
    delayAfterDelete && removedAt + delayAfterDelete,
    delayAfterFailure && removalFailedAt + delayAfterFailure,
  );
}

/** Set while the autoscaler wants the Machine gone, and no attempt at that has been given up. */
export function dueOf({ ref, abort }: Machine, fleet: Fleet): Due | undefined {
  const due = autoscalerOf(fleet).verdicts[ref.uid]?.due;
  return due && (abort?.serial ?? 0) <= due.afterAbort ? due : undefined;
}

/** A verdict from before the last removal's pause has run out must be given again. */
export function isCurrent({ foundAt }: Due, fleet: Fleet): boolean {
  return foundAt === undefined || foundAt >= cooldownEnd(fleet);
}

export const isForMove = (due: Due | undefined) => due?.kind === RemovalKind.CONSOLIDATED;

/** The autoscaler judges such a Node again once it is cordoned, and lowers its set's count once it is empty. */
export const isAutoscalerReason = (reason: RemovalReason | undefined) =>
  reason === RemovalReason.UNNEEDED || reason === RemovalReason.CONSOLIDATION;

export function autoscalerGrantOf(machine: Machine, fleet: Fleet): Grant | undefined {
  const grant = grantOf(machine, fleet);
  return isAutoscalerReason(grant?.reason) ? grant : undefined;
}

/** Its set's count has been lowered for it, so there is no going back. */
export function isNamedVictim(machine: Machine, fleet: Fleet): boolean {
  const set = liveSetOf(machine, fleet);
  return set !== undefined && namedVictimsOf(set, fleet).some(({ ref }) => ref.uid === machine.ref.uid);
}
