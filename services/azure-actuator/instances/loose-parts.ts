import type { Disk } from '@azure/arm-compute';
import type { LoosePart } from '../../../libs/gen/drover/v1/actuator.js';
import { LAUNCH_TAG, MACHINE_TAG, NETWORK_TAG, type Tagged, tagValue } from '../tags.js';
import type { Inventory } from './inventory.js';

/** The disk driver puts this on a PersistentVolume's disk, which is Kubernetes' to look after. */
const VOLUME_TAG = 'kubernetes.io-created-for-pv-name';

interface Listed extends Tagged {
  id?: string;
  name?: string;
  location?: string;
  provisioningState?: string;
}

/** The cluster's NICs, public IPs and disks that nothing uses. A Network looks after its own. */
export function looseParts(
  { nics, publicIps }: Inventory,
  disks: Disk[],
  isOurs: (part: Listed) => boolean,
): LoosePart[] {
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
  const unusedDisks = disks
    .filter((disk) => !tagValue(disk, VOLUME_TAG))
    // The sweep removes no disk, so none counts as a launch's. Only its policy leaves a VM's data disk behind.
    .flatMap((disk) =>
      described('Disk', [disk]).map((part) => ({
        ...part,
        launchId: '',
        kept: !disk.osType && part.launchId !== '',
      })),
    );
  return [
    ...described('NetworkInterface', unusedNics),
    ...described('PublicIPAddress', unusedIps),
    ...unusedDisks,
  ];
}
