import { read } from '../../schema/read.js';
import type { Report } from '../../schema/report.js';
import { Label } from '../../schema/well-known.js';
import { type JsonObject, textAt } from '../../util/json.js';
import type { MachineFacts } from '../cloud.js';
import { checkAzureLimits, MAX_NAME, MAX_TAGS } from './limits.js';
import { type AzureProviderSpec, azureProviderSpecSchema } from './provider-spec.js';
import { checkAzureSecurity } from './security.js';

const MARKETPLACE_KEYS = ['publisher', 'offer', 'sku', 'version'] as const;
const MARKETPLACE_DEFAULT = {
  publisher: 'azureopenshift',
  offer: 'aro4',
  sku: 'aro_420',
  version: '9.6.20251015',
};

export function admitAzure(
  value: JsonObject,
  facts: MachineFacts,
  report: Report,
): AzureProviderSpec | undefined {
  const given = read(azureProviderSpecSchema, { ...value, image: value.image ?? {} }, report, {
    scalarsAsText: true,
  });
  if (!given) return undefined;

  const spec = withDefaults(
    given,
    textAt(facts.infrastructure, 'infrastructureName') || textAt(facts.labels, Label.cluster),
  );
  if (!spec.vnet) report.at('vnet').error('is required when subnet is given');
  if (!spec.subnet) report.at('subnet').error('is required when vnet is given');
  checkImage(spec, report.at('image'));
  checkDisks(spec, facts, report);
  checkDiagnostics(spec, report.at('diagnostics', 'boot', 'customerManaged'));
  checkTags(spec, report.at('tags'));
  checkAzureSecurity(spec, report);
  if (facts.asksForLaunch(spec)) checkAzureLimits(spec, facts, report);

  const cloud = textAt(facts.infrastructure, 'platformStatus', 'azure', 'cloudName') || 'AzurePublicCloud';
  if (spec.spotVMOptions && cloud !== 'AzurePublicCloud') {
    report.at('spotVMOptions').warn(`spot VMs may not be offered in ${cloud}`);
  }
  return spec;
}

function withDefaults(spec: AzureProviderSpec, cluster: string): AzureProviderSpec {
  const gallery = `/resourceGroups/${cluster}-rg/providers/Microsoft.Compute/galleries/gallery_${cluster.replaceAll('-', '_')}`;
  const defaultImage = spec.securityProfile
    ? { resourceID: `${gallery}/images/${cluster}-gen2/versions/latest` }
    : { ...MARKETPLACE_DEFAULT };
  return {
    ...spec,
    image: Object.values(spec.image).some(Boolean) ? spec.image : defaultImage,
    ...(spec.vnet || spec.subnet ? {} : { vnet: `${cluster}-vnet`, subnet: `${cluster}-worker-subnet` }),
  };
}

function checkImage({ image }: AzureProviderSpec, report: Report): void {
  if (image.resourceID) {
    for (const key of [...MARKETPLACE_KEYS, 'type'] as const) {
      if (image[key]) report.at(key).error('cannot be combined with resourceID');
    }
    return;
  }
  for (const key of MARKETPLACE_KEYS) {
    if (!image[key]) report.at(key).error('is required unless resourceID is given');
  }
}

function checkDisks(
  { osDisk, dataDisks = [] }: AzureProviderSpec,
  facts: MachineFacts,
  report: Report,
): void {
  if (osDisk.diskSettings?.ephemeralStorageLocation && osDisk.cachingType !== 'ReadOnly') {
    report.at('osDisk', 'cachingType').error('must be ReadOnly for an ephemeral disk');
  }
  const disks = report.at('dataDisks');
  for (const key of ['nameSuffix', 'lun'] as const) {
    disks.eachRepeat(
      dataDisks,
      (disk) => disk[key],
      (at) => at.at(key).error(`an earlier data disk has the same ${key}`),
    );
  }
  dataDisks.forEach(({ nameSuffix, cachingType = 'None', managedDisk }, index) => {
    if (facts.nameLength + 1 + nameSuffix.length > MAX_NAME.disk) {
      disks
        .at(index, 'nameSuffix')
        .error(`with the Machine's name, must be at most ${MAX_NAME.disk} characters`);
    }
    if (managedDisk?.storageAccountType === 'UltraSSD_LRS' && cachingType !== 'None') {
      disks.at(index, 'cachingType').error('must be None for an UltraSSD_LRS disk');
    }
  });
}

function checkDiagnostics({ diagnostics }: AzureProviderSpec, report: Report): void {
  const { storageAccountType, customerManaged } = diagnostics?.boot ?? {};
  if (storageAccountType === 'AzureManaged' && customerManaged)
    report.error('cannot be combined with AzureManaged');
  if (storageAccountType === 'CustomerManaged' && !customerManaged)
    report.error('is required with CustomerManaged');
}

function checkTags({ tags = {} }: AzureProviderSpec, report: Report): void {
  const keys = Object.keys(tags);
  if (keys.length > MAX_TAGS) report.error(`must have at most ${MAX_TAGS} entries`);
  const seen = new Set<string>();
  for (const key of keys) {
    if (seen.has(key.toLowerCase())) report.at(key).error('differs from an earlier key only in letter case');
    seen.add(key.toLowerCase());
  }
}
