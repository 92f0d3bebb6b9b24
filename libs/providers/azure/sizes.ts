import { type JsonObject, listAt, textAt, valueAt } from '../../util/json.js';
import type { SizeNeeds } from '../suitability.js';

/** How publishers and OpenShift's installer name an image of Hyper-V's generation 2. */
const GENERATION_2 = /(^|[-_])(gen2|g2)(\/versions\/[^/]+)?$/i;

export function sizeNeedsOf(value: JsonObject): SizeNeeds {
  const dataDisks = listAt(value, 'dataDisks');
  const tiers = [value.osDisk, ...dataDisks].map((disk) =>
    textAt(disk, 'managedDisk', 'storageAccountType').toLowerCase(),
  );
  const security = textAt(value, 'securityProfile', 'settings', 'securityType');
  const isEphemeral = textAt(value, 'osDisk', 'diskSettings', 'ephemeralStorageLocation') !== '';
  const maxPrice = Number(textAt(value, 'spotVMOptions', 'maxPrice'));
  return {
    features: {
      'premium-disks': tiers.some((tier) => tier.startsWith('premium')),
      'ultra-disks': value.ultraSSDCapability === 'Enabled' || tiers.includes('ultrassd_lrs'),
      'ephemeral-os-disk': isEphemeral,
      'encryption-at-host': valueAt(value, 'securityProfile', 'encryptionAtHost'),
      'trusted-launch': security === 'TrustedLaunch',
      confidential: security === 'ConfidentialVM',
      'accelerated-networking': value.acceleratedNetworking,
      uefi:
        security || GENERATION_2.test(textAt(value, 'image', 'resourceID') || textAt(value, 'image', 'sku')),
    },
    dataDisks: dataDisks.length,
    ephemeralDiskGib: isEphemeral ? Number(valueAt(value, 'osDisk', 'diskSizeGB')) : undefined,
    maxHourly: maxPrice > 0 ? maxPrice : undefined,
    tiedBy: textAt(value, 'capacityReservationGroupID') && 'capacityReservationGroupID',
  };
}
