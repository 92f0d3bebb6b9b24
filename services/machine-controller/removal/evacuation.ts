// Empties a Node before its Machine is deleted, so that the removal can be given up if that fails.

import { DrainCause, DrainStage } from '../../../libs/gen/drover/v1/log.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { SetRecord } from '../../../libs/model/autoscaler/state.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { drainIsHeld, isExcludedFromDrain } from '../../../libs/model/machine/hooks.js';
import type { Drain } from '../../../libs/model/machine/node.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { autoscalerOf } from '../../../libs/model/queries/autoscaler.js';
import {
  dueOf,
  isAutoscalerReason,
  isNamedVictim,
  removalOptions,
} from '../../../libs/model/queries/scale-down.js';
import type { Grant } from '../../../libs/model/removal/state.js';
import { isControlPlane } from '../../../libs/resources/guards.js';
import { type Decision, together, whenDue } from '../../../libs/runtime/decision.js';
import type { NodeEffect } from '../node/decide.js';
import type { World } from '../shell/decision.js';
import { abortRemoval } from './abort.js';
import { enterStage, finishAtTimeout } from './drain/progress.js';
import { mayDrain } from './drain/stages.js';
import { drainDeadline, drainTermsOf, isHeldByChecks } from './drain/terms.js';
import { requestDeletion } from './request.js';

const MINUTE = 60_000;
const CORDON_LIMIT_MS = MINUTE;
const EVICTION_LIMIT_MS = 2 * MINUTE;
/** An eviction that a crash has cut short keeps its pod's budget spent for two minutes. */
const MOVE_EVICTION_LIMIT_MS = 3 * MINUTE;
const POD_END_MARGIN_MS = 30_000;
const AUTOSCALER_LIMIT_MS = 5 * MINUTE;
const SCALE_UP_LIMIT_MS = 15 * MINUTE;

interface TimeLimit {
  ms: number;
  /** By default, the start of the stage. */
  since?: number;
  failure: string;
}

/** For an abortable removal whose successor, if it has one, is ready. */
export function decideEvacuation(machine: Machine, grant: Grant, world: World): Decision<NodeEffect> {
  const { fleet, now } = world;
  const { drain } = machine;
  const unneeded = isAutoscalerReason(grant.reason);
  const isOver = drain?.stage === DrainStage.EVACUATED;
  if (unneeded ? isNamedVictim(machine, fleet) : isOver || drainsOnlyOnceDeleted(machine, world))
    return { events: requestDeletion(machine, grant.reason, fleet) };
  if (!drain) {
    const report = {
      stage: DrainStage.CORDONING,
      cause: DrainCause.CHECKING,
      message: 'The Node is being cordoned',
    };
    return { events: enterStage(machine, report, world) };
  }

  const fail = (cause: string) => ({ events: abortRemoval(machine, grant, cause, true, world) });
  const { forSavings } = drainTermsOf(machine, fleet);
  const isChecking = drain.stage === DrainStage.CORDONED;
  // A move's earlier drains use up its pods' budgets for a while.
  const awaitsBudget = grant.reason === RemovalReason.CONSOLIDATION && drain.cause === DrainCause.BUDGET;
  if (drain.cause === DrainCause.UNMARKED || (forSavings && isHeldByChecks(machine) && !awaitsBudget))
    return fail(drain.message);

  // A timeout takes the place of the limits, but takes no Node that may be needed after all.
  const isBound = !isOver && drain.stage !== DrainStage.CORDONING && !(forSavings && isChecking);
  const timeoutAt = isBound ? drainDeadline(machine, world) : Number.POSITIVE_INFINITY;
  if (now >= timeoutAt) return { events: finishAtTimeout(machine, world) };
  const limit = limitOf(machine, drain, grant, world);
  const endsAt = Number.isFinite(timeoutAt) ? timeoutAt : (limit.since ?? drain.stageSince) + limit.ms;
  if (now >= endsAt) return fail(limit.failure);
  const passes = world.cluster.fresh && mayDrain(machine, world);
  return together(passes ? whenDue<NodeEffect>(drain.retryAt, now, { effects: ['drain'] }) : {}, {
    wakeAt: endsAt,
  });
}

/** A hook's owner acts only on a deleting Machine, and the control plane takes its turns among those. */
function drainsOnlyOnceDeleted(machine: Machine, { cluster }: World): boolean {
  const hasNode = cluster.attached && machine.node?.exists === true;
  return !hasNode || drainIsHeld(machine) || isExcludedFromDrain(machine) || isControlPlane(machine);
}

/** The autoscaler adds Nodes for the pods that have nowhere to go. To give up before they come would waste them. */
function awaitsScaleUp({ cause, stageSince }: Drain, fleet: Fleet): boolean {
  const grew = ({ grownAt = 0 }: SetRecord) => grownAt >= stageSince - CORDON_LIMIT_MS;
  return cause === DrainCause.NO_ROOM && Object.values(autoscalerOf(fleet).sets).some(grew);
}

function limitOf(machine: Machine, drain: Drain, grant: Grant, { fleet, policy }: World): TimeLimit {
  const failure = drain.message;
  switch (drain.stage) {
    case DrainStage.CORDONING:
      return {
        ms: CORDON_LIMIT_MS,
        failure: `The Node could not be cordoned${drain.blocked ? `. ${failure}` : ''}`,
      };
    case DrainStage.CORDONED: {
      const due = isAutoscalerReason(grant.reason) ? dueOf(machine, fleet) : undefined;
      if (!due) return { ms: awaitsScaleUp(drain, fleet) ? SCALE_UP_LIMIT_MS : EVICTION_LIMIT_MS, failure };
      const ms = due.graceMs + AUTOSCALER_LIMIT_MS;
      return {
        ms,
        failure: due.confirmed ? failure : 'The autoscaler did not confirm that the Node is unneeded',
      };
    }
    case DrainStage.EVACUATED:
      return { ms: AUTOSCALER_LIMIT_MS, failure: "The autoscaler did not lower the set's count" };
    case DrainStage.VOLUMES:
      return { ms: policy.volumeDetachTimeout + EVICTION_LIMIT_MS, failure };
    default: {
      const graceSeconds =
        drainTermsOf(machine, fleet).maxGraceSeconds ?? removalOptions().maxPodGraceSeconds;
      const toEnd =
        drain.blocked && drain.cause !== DrainCause.API_ERROR ? 0 : graceSeconds * 1000 + POD_END_MARGIN_MS;
      // A move empties full Nodes, where a budget may let one pod go at a time.
      return grant.reason === RemovalReason.CONSOLIDATION
        ? { ms: MOVE_EVICTION_LIMIT_MS + toEnd, since: drain.evictedAt, failure }
        : { ms: EVICTION_LIMIT_MS + toEnd, failure };
    }
  }
}
