// Which instances nobody holds. The sweep acts on recorded proof, never on absence (P3).

import { type Instance, Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { predatesRestore } from '../../../libs/model/fleet/mode.js';
import { isUntidy, leftEmptyHanded } from '../../../libs/model/fleet/settled.js';
import type { Launch } from '../../../libs/model/launch/state.js';
import { canonicalProviderId } from '../../../libs/providers/provider-id.js';
import { nameIsRetired } from './names.js';

/** How long after a launch closes its account is listed for that launch's sake alone. */
export const SURPLUS_WATCH_MS = 7 * 24 * 3_600_000;

type Standing = 'accounted' | 'surplus' | 'stray';

export function isEnding({ lifecycle }: Instance): boolean {
  return lifecycle === Lifecycle.TERMINATING || lifecycle === Lifecycle.GONE;
}

/** A stray is reported and left alone. */
export function classify(instance: Instance, fleet: Fleet): Standing {
  if (isEnding(instance) || fleet.holderOf(instance.providerId)) return 'accounted';
  const launch = fleet.launch(instance.launchId);
  if (!launch || fleet.wasReleased(instance.providerId)) return 'stray';
  const standing = standingIn(launch, instance, fleet);
  return standing === 'surplus' && predatesRestore(launch.sealedAt, fleet) ? 'stray' : standing;
}

export function maySweepPartsOf(launch: Launch, fleet: Fleet): boolean {
  return nameIsRetired(launch, fleet) && !predatesRestore(launch.sealedAt, fleet);
}

function standingIn(launch: Launch, instance: Instance, fleet: Fleet): Standing {
  const slot = launch.slots[instance.launchIndex];
  if (!slot || canonicalProviderId(slot.providerId) !== canonicalProviderId(instance.providerId))
    return launch.closed ? 'surplus' : 'accounted';
  if (leftEmptyHanded(launch, instance.launchIndex, fleet)) return 'surplus';
  const member = launch.members[instance.launchIndex]?.uid ?? '';
  const { discards, discarded, claim } =
    fleet.machine(launch.members[instance.launchIndex] ?? launch.ref) ?? {};
  // Its member has discarded it. Once that has cleared it away, a late attempt can make it anew.
  if (discards && claim !== launch.ref.name)
    return discarded?.launchId === launch.ref.name ? 'accounted' : 'surplus';
  // Only damage to the log leaves a member neither buried nor on its way to take the instance.
  if (!fleet.tombstone(member)) return isAwaited(launch, instance.launchIndex, fleet) ? 'accounted' : 'stray';
  // A late attempt has made the instance anew, after its Machine had ended the first.
  return isNamesake(instance, slot) ? 'surplus' : 'stray';
}

function isAwaited({ ref, members }: Launch, slot: number, fleet: Fleet): boolean {
  const member = members[slot];
  return member !== undefined && fleet.machine(member)?.claim === ref.name;
}

/** Whether the launch's account must be listed even if no Machine is left in it. */
export function mayLeaveSurplus(launch: Launch, fleet: Fleet, now: number): boolean {
  return launch.closed !== undefined && now - launch.closed.at <= SURPLUS_WATCH_MS && isUntidy(launch, fleet);
}

/** Another instance that has the id of the held one. */
export function isNamesake(seen: Instance, held: Instance): boolean {
  return held.incarnation !== '' && seen.incarnation !== held.incarnation;
}
