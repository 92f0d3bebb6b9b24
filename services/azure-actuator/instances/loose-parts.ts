import type { LoosePart } from '../../../libs/gen/drover/v1/actuator.js';
import { LAUNCH_TAG, MACHINE_TAG, NETWORK_TAG, type Tagged, tagValue } from '../tags.js';
import type { Inventory } from './inventory.js';

interface Listed extends Tagged {
  id?: string;
  name?: string;
  location?: string;
  provisioningState?: string;
}

/** The cluster's NICs and public IPs that nothing uses. A Network looks after its own. */
export function looseParts({ nics, publicIps }: Inventory, isOurs: (part: Listed) => boolean): LoosePart[] {
  const described = (kind: string, parts: Listed[]) =>
    parts
      .filter((part) => isOurs(part) && part.provisioningState !== 'Deleting' && !tagValue(part, NETWORK_TAG))
      .map((part) => ({
        kind,
        id: part.id ?? '',
        name: part.name ?? '',
        launchId: tagValue(part, LAUNCH_TAG) ?? '',
        machineUid: tagValue(part, MACHINE_TAG) ?? '',
      }));
  const unusedNics = [...nics.values()].filter(
    (nic) => !nic.virtualMachine && !nic.privateEndpoint && !nic.privateLinkService,
  );
  const unusedIps = [...publicIps.values()].filter((ip) => !ip.ipConfiguration && !ip.natGateway);
  return [...described('NetworkInterface', unusedNics), ...described('PublicIPAddress', unusedIps)];
}
