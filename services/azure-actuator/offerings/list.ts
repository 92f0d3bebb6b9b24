import type { ResourceSku } from '@azure/arm-compute';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { readOfferings } from '../../../libs/cloud-call/offerings.js';
import type { ListOfferingsRequest } from '../../../libs/gen/drover/v1/actuator.js';
import { OfferingPart, Offerings, type Shape } from '../../../libs/gen/drover/v1/offerings.js';
import { featuresOf } from '../../../libs/providers/features.js';
import type { Target } from '../account/accounts.js';
import type { Size } from '../account/subscription.js';
import { REASONS } from '../reasons.js';
import { readSkus, sizeFrom } from '../skus.js';
import { readRetailRows, retailPricesIn } from './retail-prices.js';

const GIB = 2 ** 30;

export async function listOfferings(target: Target, { parts, asOf }: ListOfferingsRequest) {
  const location = (await target.location()).toLowerCase();
  return inStep({ failureReason: REASONS.offerings }, () =>
    readOfferings(location, parts, [
      {
        parts: [OfferingPart.SHAPES, OfferingPart.ZONES],
        read: async () => sizesIn(await readSkus(await target.connect(), location), location),
      },
      {
        parts: [OfferingPart.ON_DEMAND, OfferingPart.SPOT],
        read: async () => {
          const { endpoint, policy } = target.priceService();
          return retailPricesIn(await readRetailRows(endpoint, location, policy), asOf);
        },
      },
    ]),
  );
}

export function sizesIn(skus: ResourceSku[], location: string): Pick<Offerings, 'shapes' | 'zones'> {
  const { shapes, zones } = Offerings.create();
  for (const sku of skus) {
    if (sku.resourceType !== 'virtualMachines' || !sku.name) continue;
    const size = sizeFrom(sku);
    shapes[sku.name] = shapeOf(sku, size);
    zones[sku.name] = { names: zonesSold(size, location) };
  }
  return { shapes, zones };
}

/** A restriction on zones still lets a VM be made that asks for none. */
function zonesSold({ zones, restrictions }: Size, location: string): string[] {
  if (restrictions.some((each) => !each.zones)) return [];
  const open = zones.filter((zone) => !restrictions.some((each) => each.zones?.includes(zone)));
  return ['', ...new Set(open.map((zone) => `${location}-${zone}`))];
}

function shapeOf({ name = '', locationInfo = [] }: ResourceSku, { capacity, capabilities }: Size): Shape {
  const text = (capability: string) => capabilities.get(capability)?.toLowerCase();
  const is = (capability: string) => text(capability) === 'true';
  const amount = (capability: string) => Number(text(capability)) || 0;
  const generations = text('HyperVGenerations') ?? 'v1,v2';
  const ultraInZone = locationInfo
    .flatMap(({ zoneDetails = [] }) => zoneDetails)
    .flatMap((details) => details.capabilities ?? [])
    .some((each) => each.name === 'UltraSSDAvailable' && each.value?.toLowerCase() === 'true');
  const confidential = text('ConfidentialComputingType');
  const local = [
    amount('CachedDiskBytes') / GIB,
    amount('MaxResourceVolumeMB') / 1024,
    amount('NvmeDiskSizeInMiB') / 1024,
  ];
  const features = featuresOf({
    'on-demand': true,
    spot: text('LowPriorityCapable') !== 'false',
    bios: generations.includes('v1'),
    uefi: generations.includes('v2'),
    'needs-nvme': text('DiskControllerTypes') === 'nvme',
    burstable: /^Standard_B/i.test(name),
    'local-disks': local.slice(1).some(Boolean),
    'encrypted-disks': true,
    'premium-disks': is('PremiumIO'),
    'ultra-disks': is('UltraSSDAvailable') || ultraInZone,
    'ephemeral-os-disk': is('EphemeralOSDiskSupported'),
    'encryption-at-host': is('EncryptionAtHostSupported'),
    'trusted-launch': generations.includes('v2') && !is('TrustedLaunchDisabled') && !confidential,
    confidential,
    'needs-confidential': confidential,
    'accelerated-networking': is('AcceleratedNetworkingEnabled'),
  });
  return {
    ...capacity,
    vcpus: amount('vCPUsAvailable') || capacity.vcpus,
    features,
    maxDataDisks: amount('MaxDataDiskCount') || undefined,
    ephemeralDiskGib: Math.floor(Math.max(...local)) || undefined,
  };
}
