// Where a cloud knows an instance by a name, a name never serves a second instance (P3): a late or
// repeated delete of the first must not end the second.

import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import {
  everyAttemptRefused,
  type Launch,
  mayHaveLeftParts,
  slotOf,
} from '../../../libs/model/launch/state.js';
import { DEFAULT_NAMESPACE } from '../../../libs/schema/well-known.js';

/** Empty for the Machine's own name. A launch keeps the name of a refused one, and so what that one left. */
export function nameSaltFor(machine: ObjectRef, launchId: string, footprint: string, fleet: Fleet): string {
  const own = launchesOf(machine, fleet);
  const last = own.at(-1);
  if (!last) {
    // Two namespaces' launches are sealed on different subjects, so neither could see the other coming.
    const used =
      machine.namespace !== DEFAULT_NAMESPACE ||
      fleet.hadHolderNamed(machine.name) ||
      fleet.launchesNamedAfter(machine.name).some(mayHaveLeftParts);
    return used ? launchId : '';
  }
  const inTheWay = own.some(
    (launch) =>
      launch.nameSalt === last.nameSalt && launch.footprint !== footprint && mayHaveLeftParts(launch),
  );
  return everyAttemptRefused(last.attempts) && !last.slots[0] && !inTheWay ? last.nameSalt : launchId;
}

/** Recorded proof that no launch will use this one's name again, and that no instance under it was released. */
export function nameIsRetired({ members: [member], nameSalt }: Launch, fleet: Fleet): boolean {
  const last = member && launchesOf(member, fleet).at(-1);
  if (!member || !last) return false;
  if (last.nameSalt !== nameSalt) return true;
  return last.closed !== undefined && fleet.tombstone(member.uid)?.released === false;
}

function launchesOf(machine: ObjectRef, fleet: Fleet): Launch[] {
  return fleet.launchesNamedAfter(machine.name).filter((launch) => slotOf(launch, machine) >= 0);
}
