// Takes a granted removal as far as the deletion. Each step is a commit on the Machine, so an abort and
// a deletion cannot both happen.

import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import { resumedAt } from '../../../libs/model/fleet/mode.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { describeHold, holdOn } from '../../../libs/model/queries/holds.js';
import { fitsSet } from '../../../libs/model/queries/membership.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import { grantOf, isLeaving } from '../../../libs/model/queries/removals.js';
import { awaitsTakeOver } from '../../../libs/model/queries/rollout.js';
import type { Grant } from '../../../libs/model/removal/state.js';
import { asksForRelease } from '../../../libs/resources/set-options.js';
import type { Decision, Wait } from '../../../libs/runtime/decision.js';
import { gate } from '../../../libs/runtime/gate.js';
import type { Proposal } from '../../../libs/runtime/store.js';
import { availabilityIsKnown, isAvailable } from '../node/availability.js';
import type { NodeEffect } from '../node/decide.js';
import type { World } from '../shell/decision.js';
import { abortRemoval } from './abort.js';
import { replacementDeadline } from './close.js';
import { decideUndo } from './drain/stages.js';
import { decideEvacuation } from './evacuation.js';
import { proposerOf } from './proposers.js';
import { requestDeletion } from './request.js';
import { deletionOf } from './writes.js';

export type SuccessorWait = Wait<'Successor'> & { successor: ObjectRef };

export function decideGranted(machine: Machine, world: World): Decision<NodeEffect> & Proposal {
  const grant = grantOf(machine, world.fleet);
  if (!grant) return decideUndo(machine, world);
  const objection = objectionTo(machine, grant, world);
  if (objection) return { events: abortRemoval(machine, grant, objection, false, world) };
  const step = nextStep(machine, grant, world);
  const origin = { reason: 'removal', ...proposerOf(grant.reason)?.cause(grant), object: grant.proposer };
  return { ...gate({ ...step, writes: () => [deletionOf(machine, grant)] }, world), origin };
}

function objectionTo(machine: Machine, grant: Grant, world: World): string | undefined {
  const { fleet } = world;
  const hold = holdOn(machine, fleet);
  if (hold) return describeHold(hold);
  const set = liveSetOf(machine, fleet);
  // A health check also takes a Machine that its set owns and no longer selects.
  const isUnselected = set && !fitsSet(machine, set) && grant.reason !== RemovalReason.UNHEALTHY;
  if ((set?.ref.uid ?? '') !== grant.setUid || isUnselected) return 'it has left its set';
  if (set && awaitsTakeOver(set)) return 'its set holds still';
  if (grant.abortable && asksForRelease(machine.annotations)) return 'it is being handed back';
  // If it is still wanted, it is proposed again.
  if (grant.grantedAt < resumedAt(fleet)) return 'it was granted before Drover paused';
  return proposerOf(grant.reason)?.objection?.(machine, grant, world);
}

function nextStep(machine: Machine, grant: Grant, world: World): Decision<NodeEffect> {
  if (proposerOf(grant.reason)?.isBehind?.(grant, world)) return {};
  return (
    awaitSuccessor(machine, grant, world) ??
    (grant.abortable
      ? decideEvacuation(machine, grant, world)
      : { events: requestDeletion(machine, grant.reason, world.fleet) })
  );
}

/** Undefined once there is none to wait for. It is asked at every step, since a successor can die young. */
function awaitSuccessor(machine: Machine, grant: Grant, world: World): Decision | undefined {
  const { fleet, now } = world;
  const set = liveSetOf(machine, fleet);
  if (!grant.successor || !set) return undefined;
  const giveUp = (what: string) => ({
    events: abortRemoval(machine, grant, `its successor ${grant.successor?.name} ${what}`, true, world, {
      successorFailed: true,
    }),
  });
  const successor = fleet.machine(grant.successor);
  if (successor?.failed) return giveUp(`failed: ${successor.failed.message}`);
  const isLost = successor ? !fitsSet(successor, set) : fleet.sequenceOf(grant.successor) > 0;
  if (isLost || (successor && isLeaving(successor, fleet))) return giveUp('was removed');

  const verdict = (successor && proposerOf(grant.reason)?.vet?.(successor, machine, world)) ?? 'fit';
  if (typeof verdict === 'object') return giveUp(verdict.fault);

  const isKnown = availabilityIsKnown(successor ? [successor] : [], world);
  if (isKnown && successor && verdict === 'fit' && isAvailable(successor, set, fleet)) return undefined;
  const until = replacementDeadline(grant, fleet) + (set.spec.minReadySeconds ?? 0) * 1000;
  if (isKnown && until <= now) return giveUp('did not become ready in time');
  const wait: SuccessorWait = {
    reason: 'Successor',
    objects: [machine.ref],
    until,
    successor: grant.successor,
  };
  return { waits: [wait], ...(until > now && { wakeAt: until }) };
}
