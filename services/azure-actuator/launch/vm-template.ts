// From a providerSpec to the part of a VM's body that all Machines of a blueprint share.
import type { DataDisk, OSDisk, SecurityProfile, VirtualMachine } from '@azure/arm-compute';
import type { AzureProviderSpec } from '../../../libs/providers/azure/provider-spec.js';
import { type Group, idOf } from '../ids.js';

const FACTORS = new Map([
  ['n', 1e-9],
  ['u', 1e-6],
  ['m', 1e-3],
  ...[...'kMGTPE'].map((unit, index) => [unit, 1000 ** (index + 1)] as const),
  ...[...'KMGTPE'].map((unit, index) => [`${unit}i`, 1024 ** (index + 1)] as const),
]);

const isFullId = (text: string) => /^\/subscriptions\//i.test(text);
const reference = (id: string | undefined) => (id ? { id } : undefined);

/** A data disk's `name` is only its suffix here. */
export function vmTemplateOf(spec: AzureProviderSpec, at: Group, generatedSet?: string): VirtualMachine {
  const { image, dataDisks = [], spotVMOptions: spot } = spec;
  const idIn = (type: 'identity' | 'availabilitySet', text?: string) =>
    text && (isFullId(text) ? text : idOf(at, type, text));
  const identity = idIn('identity', spec.managedIdentity);
  const hasUltraDisk = dataDisks.some(
    ({ managedDisk }) => managedDisk?.storageAccountType === 'UltraSSD_LRS',
  );
  const ultraSSDEnabled = spec.ultraSSDCapability
    ? spec.ultraSSDCapability === 'Enabled'
    : hasUltraDisk || undefined;
  const boot = spec.diagnostics?.boot;
  const reservation = reference(spec.capacityReservationGroupID);
  const hasPlan =
    image.type && image.type !== 'MarketplaceNoPlan' && image.publisher && image.offer && image.sku;
  return {
    location: spec.location.toLowerCase(),
    zones: spec.zone ? [spec.zone] : undefined,
    availabilitySet: reference(idIn('availabilitySet', spec.availabilitySet || generatedSet)),
    hardwareProfile: { vmSize: spec.vmSize },
    plan: hasPlan ? { publisher: image.publisher, product: image.offer, name: image.sku } : undefined,
    identity: identity ? { type: 'UserAssigned', userAssignedIdentities: { [identity]: {} } } : undefined,
    storageProfile: {
      imageReference: imageOf(spec, at),
      osDisk: osDiskOf(spec),
      dataDisks: dataDisks.map(dataDiskOf),
    },
    additionalCapabilities: ultraSSDEnabled === undefined ? undefined : { ultraSSDEnabled },
    securityProfile: securityOf(spec),
    diagnosticsProfile: boot && {
      bootDiagnostics: { enabled: true, storageUri: boot.customerManaged?.storageAccountURI },
    },
    capacityReservation: reservation && { capacityReservationGroup: reservation },
    ...(spot && { priority: 'Spot', evictionPolicy: 'Delete' }),
    billingProfile: spot?.maxPrice ? { maxPrice: numberOf(spot.maxPrice) } : undefined,
  };
}

export function imageOf(
  { image: { resourceID, publisher, offer, sku, version } }: AzureProviderSpec,
  { subscription }: Group,
) {
  if (!resourceID) return { publisher, offer, sku, version };
  return { id: isFullId(resourceID) ? resourceID : `/subscriptions/${subscription}${resourceID}` };
}

function osDiskOf({ osDisk }: AzureProviderSpec): OSDisk {
  const option = osDisk.diskSettings?.ephemeralStorageLocation;
  const security = osDisk.managedDisk?.securityProfile;
  const { securityEncryptionType } = security ?? {};
  return {
    createOption: 'FromImage',
    deleteOption: 'Delete',
    osType: osDisk.osType,
    diskSizeGB: osDisk.diskSizeGB,
    caching: osDisk.cachingType,
    diffDiskSettings: option && { option },
    managedDisk: {
      ...managedDiskOf(osDisk),
      securityProfile: securityEncryptionType && {
        securityEncryptionType,
        diskEncryptionSet: reference(security?.diskEncryptionSet?.id),
      },
    },
  };
}

type SpecDisk = NonNullable<AzureProviderSpec['dataDisks']>[number];

function dataDiskOf(disk: SpecDisk): DataDisk {
  return {
    name: disk.nameSuffix,
    createOption: 'Empty',
    deleteOption: disk.deletionPolicy,
    lun: disk.lun,
    diskSizeGB: disk.diskSizeGB,
    caching: disk.cachingType,
    managedDisk: managedDiskOf(disk),
  };
}

function managedDiskOf({ managedDisk }: Pick<SpecDisk, 'managedDisk'>) {
  return {
    storageAccountType: managedDisk?.storageAccountType || undefined,
    diskEncryptionSet: reference(managedDisk?.diskEncryptionSet?.id),
  };
}

function securityOf({ securityProfile }: AzureProviderSpec): SecurityProfile | undefined {
  const { encryptionAtHost, settings } = securityProfile ?? {};
  const confidential = settings?.securityType === 'ConfidentialVM';
  const uefi = (confidential ? settings.confidentialVM : settings?.trustedLaunch)?.uefiSettings;
  const uefiSettings = {
    secureBootEnabled: uefi?.secureBoot === 'Enabled',
    vTpmEnabled: uefi?.virtualizedTrustedPlatformModule === 'Enabled',
  };
  if (uefiSettings.secureBootEnabled || uefiSettings.vTpmEnabled)
    return { encryptionAtHost, securityType: settings?.securityType, uefiSettings };
  return encryptionAtHost === undefined ? undefined : { encryptionAtHost };
}

/** Reads a Kubernetes quantity, such as 70m. */
function numberOf(quantity: string): number {
  const [unit = ''] = /[a-zA-Z]+$/.exec(quantity) ?? [];
  const value = Number(quantity.slice(0, quantity.length - unit.length)) * (FACTORS.get(unit) ?? 1);
  return Number(value.toPrecision(12));
}
