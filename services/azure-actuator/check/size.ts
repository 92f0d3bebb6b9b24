// What the SKU list says against a spec. A launch leaves these to Azure, since the list is kept for a day.
import { CloudFailure } from '../../../libs/cloud-call/failure.js';
import { invalidSpec } from '../../../libs/cloud-call/inputs.js';
import { ErrorCause, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { AzureProviderSpec } from '../../../libs/providers/azure/provider-spec.js';
import type { Size } from '../account/subscription.js';

export function checkOffered({ vmSize, zone }: AzureProviderSpec, location: string, size: Size): void {
  const notOffered = (code: string, message: string, fields: string[]) =>
    new CloudFailure({
      errorClass: ErrorClass.INVALID,
      code,
      message,
      diagnosis: { cause: ErrorCause.UNSPECIFIED, fields },
    });
  const restriction = size.restrictions.find(({ zones }) => !zones || zones.includes(zone ?? ''));
  if (restriction) {
    const place = restriction.zones ? `zone ${zone} of ${location}` : location;
    const message = `Azure does not sell ${vmSize} to this subscription in ${place}; a support request can lift that`;
    throw notOffered(restriction.reason, message, restriction.zones ? ['vmSize', 'zone'] : ['vmSize']);
  }
  if (!zone || size.zones.includes(zone)) return;
  const offered = size.zones.length > 0 ? `only in the zones ${size.zones.join(', ')}` : 'in no zone';
  throw notOffered('ZoneNotOffered', `${location} has ${vmSize} ${offered}`, ['vmSize', 'zone']);
}

/** A capability that the list leaves out counts for the spec. */
export function checkCapabilities(spec: AzureProviderSpec, { capabilities }: Size): void {
  const { osDisk, dataDisks = [], securityProfile, vmSize } = spec;
  const is = (name: string, value: string) => capabilities.get(name)?.toLowerCase() === value;
  const isPremium = [osDisk, ...dataDisks].some(({ managedDisk }) =>
    managedDisk?.storageAccountType?.startsWith('Premium'),
  );
  const trusted = Object.values(securityProfile?.settings?.trustedLaunch?.uefiSettings ?? {}).includes(
    'Enabled',
  );
  const mostDisks = Number(capabilities.get('MaxDataDiskCount'));
  const lacks = {
    'Premium disks': isPremium && is('PremiumIO', 'false'),
    [`more than ${mostDisks} data disks`]: dataDisks.length > mostDisks,
    'an ephemeral OS disk':
      osDisk.diskSettings?.ephemeralStorageLocation && is('EphemeralOSDiskSupported', 'false'),
    'encryption at host': securityProfile?.encryptionAtHost && is('EncryptionAtHostSupported', 'false'),
    'trusted launch': trusted && is('TrustedLaunchDisabled', 'true'),
    'spot VMs': spec.spotVMOptions && is('LowPriorityCapable', 'false'),
  };
  const lacking = Object.entries(lacks).flatMap(([what, lacked]) => (lacked ? what : []));
  if (lacking.length > 0) throw invalidSpec(`vmSize: ${vmSize} does not support ${lacking.join(', or ')}`);
}
