import type { Report } from '../../schema/report.js';
import type { AzureProviderSpec } from './provider-spec.js';

/** Trusted launch and confidential VMs each need several fields to agree. */
export function checkAzureSecurity({ securityProfile, osDisk }: AzureProviderSpec, report: Report): void {
  const { securityType, trustedLaunch, confidentialVM } = securityProfile?.settings ?? {};
  const encryption = osDisk.managedDisk?.securityProfile?.securityEncryptionType;
  const settings = report.at('securityProfile', 'settings');

  if (securityType === 'TrustedLaunch' && !trustedLaunch) {
    settings.at('trustedLaunch').error('is required with the securityType TrustedLaunch');
  }
  if (
    securityType !== 'TrustedLaunch' &&
    Object.values(trustedLaunch?.uefiSettings ?? {}).includes('Enabled')
  ) {
    settings.at('securityType').error('must be TrustedLaunch when a trustedLaunch setting is enabled');
  }

  if (securityType !== 'ConfidentialVM') {
    if (encryption) settings.at('securityType').error('must be ConfidentialVM with a securityEncryptionType');
    return;
  }
  if (!encryption) {
    report
      .at('osDisk', 'managedDisk', 'securityProfile', 'securityEncryptionType')
      .error('is required with the securityType ConfidentialVM');
  }
  const uefi = settings.at('confidentialVM', 'uefiSettings');
  if (confidentialVM?.uefiSettings?.virtualizedTrustedPlatformModule !== 'Enabled') {
    uefi.at('virtualizedTrustedPlatformModule').error('must be Enabled with the securityType ConfidentialVM');
  }
  if (encryption !== 'DiskWithVMGuestState') return;
  if (confidentialVM?.uefiSettings?.secureBoot !== 'Enabled') {
    uefi.at('secureBoot').error('must be Enabled with DiskWithVMGuestState');
  }
  if (securityProfile?.encryptionAtHost) {
    report.at('securityProfile', 'encryptionAtHost').error('cannot be combined with DiskWithVMGuestState');
  }
}
