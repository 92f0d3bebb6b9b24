import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { launchRef } from '../../../libs/model/launch/state.js';
import { accountOf } from '../../../libs/model/machine/account.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import type { Proposal } from '../../../libs/runtime/store.js';
import { type LaunchEffect, startAttempt } from '../launch/decide.js';
import { nameSaltFor } from '../launch/names.js';
import { blueprintKey, clusterIdOf, launchSizeOf } from '../shell/blueprint.js';
import type { World } from '../shell/decision.js';
import { wantsLaunch } from './decide.js';

/** Where each Machine has a launch of its own, so many start the cloud's work while the rest are created. */
const SINGLES_AT_ONCE = 20;

/** A resolved request, and the Machines' spec that it is good for. */
export interface Resolution {
  blueprintKey: string;
  requestJson: string;
  footprint: string;
}

/** The Machine may have been deleted, changed or launched while its batch was gathered or resolved. */
export function awaitsLaunchOf(key: string, machine: Machine | undefined, world: World): machine is Machine {
  return machine !== undefined && blueprintKey(machine) === key && wantsLaunch(machine, world);
}

/** Whether a batch of `count` that began with this Machine has nothing to gain by waiting for more. */
export function isCompleteBatch(first: Machine, count: number, { fleet, policy }: World): boolean {
  const size = launchSizeOf(first.spec, policy);
  if (size === 1 && count >= SINGLES_AT_ONCE) return true;
  if (first.claim) return count >= size;
  // A retry comes due together with others.
  const planned = first.failures[Step.LAUNCH] ? [] : (liveSetOf(first, fleet)?.planned ?? []);
  return count === planned.length && planned.some(({ uid }) => uid === first.ref.uid);
}

/** A Machine keeps a claim that it has, since someone may yet seal that launch with it. */
export function claim(
  machine: Machine,
  launchId: string,
  resolution: Pick<Resolution, 'blueprintKey'>,
  world: World,
): DomainEvent[] {
  const free = machine.claim === undefined && awaitsLaunchOf(resolution.blueprintKey, machine, world);
  return free ? [event('launchClaimed', { launchId })] : [];
}

/** Freezes the request and the order of members. The seal is also the first attempt. */
export function seal(
  launchId: string,
  candidates: ObjectRef[],
  resolution: Resolution,
  world: World,
): Decision<LaunchEffect> & Proposal {
  const members = candidates
    .map((ref) => world.fleet.machine(ref))
    .filter((machine) => awaitsLaunchOf(resolution.blueprintKey, machine, world))
    .filter((machine) => machine.claim === launchId);
  const [first] = members;
  if (!first || world.fleet.sequenceOf(launchRef(launchId)) > 0) return {};

  const sealed = event('launchSealed', {
    ...resolution,
    account: accountOf(first),
    clusterId: clusterIdOf(first),
    nameSalt: resolution.footprint ? nameSaltFor(first.ref, launchId, resolution.footprint, world.fleet) : '',
    members: members.map(({ ref }) => ref),
  });
  const { events, effects } = startAttempt(1, world);
  return { object: launchRef(launchId), events: [sealed, ...events], effects };
}
