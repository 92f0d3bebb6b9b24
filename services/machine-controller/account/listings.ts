import type { Account, CloudError } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { accountKey, accountOf } from '../../../libs/model/machine/account.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { placementOf } from '../../../libs/providers/placement.js';
import { Label } from '../../../libs/schema/well-known.js';
import { mayLeaveSurplus } from '../launch/sweep.js';
import { clusterIdOf } from '../shell/blueprint.js';
import type { World } from '../shell/decision.js';
import type { Departure } from './departures.js';

export interface Listing {
  account: Account;
  clusterIds: Set<string>;
  /** Those that hold a live instance there. */
  machines: Machine[];
  /** A Machine, a set or an open launch names the account. Otherwise it is only watched for what was left. */
  inUse: boolean;
}

/** By account key. */
class Listings extends Map<string, Listing> {
  add(account: Account, clusterId: string, inUse: boolean): Listing {
    const key = accountKey(account);
    const listing = this.get(key) ?? { account, clusterIds: new Set<string>(), machines: [], inUse };
    this.set(key, listing);
    listing.clusterIds.add(clusterId);
    listing.inUse ||= inUse;
    return listing;
  }
}

/** Every account that holds a live instance, that a set names, or that may hold a surplus or released one. */
export function listingsDue({ fleet, now }: World, departures: Departure[]): Listings {
  const listings = new Listings();
  for (const machine of fleet.machines()) {
    if (machine.vm && !isGone(machine.vm))
      listings.add(accountOf(machine), clusterIdOf(machine), true).machines.push(machine);
  }
  for (const { ref, spec } of fleet.machineSets()) {
    const { provider, region, credentials } = placementOf(
      spec.template.spec.providerSpec.value,
      ref.namespace,
    );
    const clusterId = spec.template.metadata?.labels?.[Label.cluster];
    if (clusterId) listings.add({ provider, region, credentials }, clusterId, true);
  }
  for (const launch of fleet.launches()) {
    if (mayLeaveSurplus(launch, fleet, now)) listings.add(launch.account, launch.clusterId, false);
  }
  for (const { account, clusterId, released } of departures)
    if (released) listings.add(account, clusterId, false);
  return listings;
}

/** When a person asks, the accounts of Machines without a live instance are read too. */
export function listingsForInventory(world: World, departures: Departure[]): Listings {
  const listings = listingsDue(world, departures);
  for (const machine of world.fleet.machines())
    listings.add(accountOf(machine), clusterIdOf(machine), !machine.failed);
  for (const { closed, account, clusterId } of world.fleet.launches())
    if (!closed) listings.add(account, clusterId, true);
  return listings;
}

/** Only a change is recorded: a list that keeps working, or keeps failing in one way, writes nothing. */
export function onList(key: string, error: CloudError | undefined, fleet: Fleet): DomainEvent[] {
  if (fleet.listFailure(key)?.error.code === error?.code) return [];
  return [
    error
      ? event('stepFailed', { step: Step.LIST, error, retryAt: 0 })
      : event('stepRecovered', { step: Step.LIST }),
  ];
}
