// Reads the clouds anew, for a person who asks. It changes nothing in them.
import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { Sightings } from '../../../libs/gen/drover/v1/actuator.js';
import { type CloudError, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import type { Stray } from '../../../libs/gen/drover/v1/oversight.js';
import { describeError } from '../../../libs/model/common/failures.js';
import { accountKey } from '../../../libs/model/machine/account.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { chunks } from '../../../libs/util/collections.js';
import type { Listing } from '../account/listings.js';
import { isEnding, isNamesake } from '../launch/sweep.js';
import { instanceRefOf, sightingsByMachine } from '../machine/observer.js';
import type { Shell } from '../shell/shell.js';
import type { StrayRecorder } from './recorder.js';

export interface AccountRead extends Listing {
  seen: Sightings;
  strays: Stray[];
}

export interface Inventory {
  reads: AccountRead[];
  failures: { listing: Listing; message: string }[];
}

export function failureOf(listing: Listing, error: CloudError): Inventory['failures'][number] {
  return { listing, message: `cannot read ${accountKey(listing.account)}: ${describeError(error)}` };
}

export async function takeInventory(
  shell: Shell,
  recorder: StrayRecorder,
  listings: Listing[],
): Promise<Inventory> {
  const { cloud, clock, store } = shell;
  const outcomes = await Promise.all(
    listings.map(async (listing) => {
      const readAt = clock.now();
      const result = await cloud.call(listing.account, Purpose.RESYNC, (actuator, scope) =>
        actuator.list({ scope, clusterIds: [...listing.clusterIds], onRequest: true }),
      );
      if (result.$case === 'error') return failureOf(listing, result.value);
      await store.catchUp();
      const strays = await recorder.listed(listing.account, result.value, readAt);
      return { ...listing, seen: result.value, strays };
    }),
  );
  return {
    reads: outcomes.filter((outcome) => 'seen' in outcome),
    failures: outcomes.filter((outcome) => 'message' in outcome),
  };
}

/** The Machines whose instance has ended or cannot be found. A list goes by tags, so it proves no absence. */
export async function machinesWithoutVm(
  { cloud }: Shell,
  { account, machines, seen }: AccountRead,
): Promise<Machine[] | CloudError> {
  const unsighted = (some: Machine[], { sightings }: Pick<Sightings, 'sightings'>) => {
    const sightingOf = sightingsByMachine(sightings);
    return some.filter((machine) => {
      const instance = sightingOf(machine)?.instance;
      return !instance || isEnding(instance) || (machine.vm && isNamesake(instance, machine.vm.instance));
    });
  };
  const gone: Machine[] = [];
  for (const batch of chunks(unsighted(machines, seen), MAX_OBJECTS_PER_MESSAGE)) {
    const result = await cloud.call(account, Purpose.UPDATE, (actuator, scope) =>
      actuator.describe({ scope, instances: batch.map(instanceRefOf) }),
    );
    if (result.$case === 'error') return result.value;
    const [unread] = result.$case === 'partial' ? Object.values(result.value.errors) : [];
    if (unread) return unread;
    gone.push(...unsighted(batch, result.value));
  }
  return gone;
}
