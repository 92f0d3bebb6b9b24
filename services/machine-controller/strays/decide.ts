// Which of a list's resources belong to no Machine.
import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { LoosePart, Sighting, Sightings } from '../../../libs/gen/drover/v1/actuator.js';
import type { Account, Instance } from '../../../libs/gen/drover/v1/cloud.js';
import type { Stray } from '../../../libs/gen/drover/v1/oversight.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { oversightAt } from '../../../libs/model/fleet/mode.js';
import { isGone } from '../../../libs/model/machine/state.js';
import { oversightEvent, straysRef } from '../../../libs/model/oversight/state.js';
import { canonicalProviderId } from '../../../libs/providers/provider-id.js';
import { jsonEqual } from '../../../libs/util/json.js';
import type { Departure } from '../account/departures.js';
import { classify, isEnding, isNamesake, maySweepPartsOf } from '../launch/sweep.js';
import type { World } from '../shell/decision.js';

export type Sighted = Sighting & { instance: Instance };

/** Every instance that the list shows, however little it tells of it. */
export function everySighting({ sightings, partialSightings }: Sightings): Sighted[] {
  return [...sightings, ...partialSightings].filter((each): each is Sighted => each.instance !== undefined);
}

/** The fleet must have caught up with the log since the list ended. Released ones come last. */
export function straysIn(seen: Sightings, account: Account, departures: Departure[], world: World): Stray[] {
  const { fleet } = world;
  const { provider, region } = account;
  const justEnded = new Set(departures.flatMap(({ released, providerId }) => (released ? [] : providerId)));
  const instances = everySighting(seen)
    .filter(({ instance }) => isUnheld(instance, fleet))
    .filter(({ instance }) => !justEnded.has(canonicalProviderId(instance.providerId)))
    .map(({ instance, name = '' }) => ({
      kind: 'Instance',
      id: instance.id,
      name,
      provider,
      region: instance.region || region,
      released: fleet.wasReleased(instance.providerId),
      instance,
    }));

  const unattended = seen.looseParts.filter((part) => !isLookedAfter(part, world));
  const leaving = (unattended.length > 0 ? fleet.machines() : []).flatMap(({ vm, deletion }) =>
    vm && (deletion || isGone(vm)) ? vm.instance.providerId : [],
  );
  const vmNames = new Set(
    [...leaving, ...justEnded].map((id) => id.slice(id.lastIndexOf('/') + 1).toLowerCase()),
  );
  const parts = unattended
    .filter((part) => !isNamedAfter(part, vmNames))
    .map(({ kind, id, name, kept = false }) => ({ kind, id, name, provider, region, released: kept }));

  return [...instances, ...parts].sort(
    (a, b) => Number(a.released) - Number(b.released) || (a.id < b.id ? -1 : 1),
  );
}

function isUnheld(instance: Instance, fleet: Fleet): boolean {
  const held = fleet.holderOf(instance.providerId)?.vm?.instance;
  if (!held) return classify(instance, fleet) === 'stray';
  const sameLaunch = held.launchId !== '' && held.launchId === instance.launchId;
  return isNamesake(instance, held) && !sameLaunch && !isEnding(instance);
}

function isLookedAfter({ launchId, machineUid }: LoosePart, { fleet, policy, now }: World): boolean {
  const launch = fleet.launch(launchId);
  const removedAt = fleet.tombstone(machineUid)?.removedAt;
  return (
    fleet.withUid(machineUid) !== undefined ||
    (removedAt !== undefined && now - removedAt < policy.missingTimeout) ||
    (launch !== undefined && maySweepPartsOf(launch, fleet))
  );
}

/** The parts of a VM that was taken over have none of Drover's tags, and outlive it for a moment. */
function isNamedAfter(part: LoosePart, vmNames: Set<string>): boolean {
  const name = part.name.toLowerCase();
  return [...name.matchAll(/[-_]/g)].some(
    ({ 0: separator, index }) =>
      vmNames.has(name.slice(0, index)) || (separator === '-' && vmNames.has(name.slice(index + 1))),
  );
}

/** Only a change is recorded, and an account without strays has no subject. */
export function onStrays(accountKey: string, strays: Stray[], fleet: Fleet): DomainEvent[] {
  const recorded = oversightAt(straysRef(accountKey), fleet).strays;
  const [first] = strays;
  const more = strays.slice(MAX_OBJECTS_PER_MESSAGE);
  const moreReleased = more.filter(({ released }) => released).length;
  const value = {
    provider: first?.provider ?? '',
    region: first?.region ?? '',
    strays: strays
      .slice(0, MAX_OBJECTS_PER_MESSAGE)
      .map(({ kind, id, released }) => ({ kind, id, released })),
    moreUnclaimed: more.length - moreReleased,
    moreReleased,
  };
  if (first ? jsonEqual(recorded, value) : !recorded) return [];
  const changed = oversightEvent({ $case: 'straysChanged', value });
  return first ? [changed] : [changed, event('objectRemoved', { instanceReleased: false })];
}
