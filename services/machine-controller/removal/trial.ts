import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import { controllerOf } from '../../../libs/model/common/resource.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { trialLengthOf } from '../../../libs/resources/set-options.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import type { Proposal } from '../../../libs/runtime/store.js';
import type { World } from '../shell/decision.js';
import { requestDeletion } from './request.js';

/** Whoever started the trial asked for this, so it counts as a user's deletion. */
export function requestForTrial(machine: Machine, fleet: Fleet): DomainEvent[] {
  return requestDeletion(machine, RemovalReason.DELETION, fleet);
}

/** Ends a trial's Machine when its time is up, so that it goes even if whoever ran the trial has died. */
export function endTrial(machine: Machine, world: World): Decision<never> & Proposal {
  const length = trialLengthOf(machine.annotations);
  if (length === undefined || machine.deletion || controllerOf(machine) || isObserveOnly(world.fleet))
    return {};
  const dueAt = machine.createdAt + length;
  if (world.now < dueAt) return { wakeAt: dueAt };
  return {
    events: requestForTrial(machine, world.fleet),
    origin: { reason: 'trial', detail: "the time for the doctor's trial launch was up" },
  };
}
