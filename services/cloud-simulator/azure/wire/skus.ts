import { canonicalLocation } from '../model/ids.js';
import type { Restriction, Size, Sizes } from '../model/sizes.js';
import { inSubscription, page, type Route } from './route.js';

export const locationFilterOf = (url: URL): string | undefined =>
  /^\s*location eq '([^']+)'\s*$/i.exec(url.searchParams.get('$filter') ?? '')?.[1];

export const SKU_ROUTE: Route = {
  action: 'ResourceSkus.List',
  method: 'GET',
  ...inSubscription('Microsoft.Compute/skus'),
  list: true,
  run: (context) => {
    const { sizes, surroundings } = context.cloud;
    const wanted = locationFilterOf(context.url);
    const locations = wanted ? [canonicalLocation(wanted)] : surroundings.locations();
    const skus = locations.flatMap((location) => [
      () => setSku(sizes, location),
      ...sizes.all().map((size) => () => vmSku(sizes, size, location)),
    ]);
    return page(context, skus, (render) => render());
  },
};

const capabilities = (values: Record<string, string | number | boolean | undefined>) =>
  Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => ({
      name,
      value: value === true ? 'True' : value === false ? 'False' : String(value),
    }));

const setSku = (sizes: Sizes, location: string) => ({
  resourceType: 'availabilitySets',
  name: 'Aligned',
  locations: [location],
  locationInfo: [{ location, zones: [], zoneDetails: [] }],
  capabilities: capabilities({ MaximumPlatformFaultDomainCount: sizes.faultDomainsIn(location) }),
  restrictions: [],
});

const restrictionJson = ({ zones }: Restriction, location: string) => ({
  type: zones ? 'Zone' : 'Location',
  values: [location],
  restrictionInfo: { locations: [location], zones },
  reasonCode: 'NotAvailableForSubscription',
});

function vmSku(sizes: Sizes, size: Size, location: string) {
  const zones = sizes.zonesIn(location);
  const restriction = sizes.restrictionOn(size, location);
  const ultra = { name: zones, capabilities: capabilities({ UltraSSDAvailable: true }) };
  return {
    resourceType: 'virtualMachines',
    name: size.name,
    tier: 'Standard',
    size: size.name.replace('Standard_', ''),
    family: size.family,
    locations: [location],
    locationInfo: [{ location, zones, zoneDetails: size.premiumIo && zones.length > 0 ? [ultra] : [] }],
    capabilities: capabilities({
      vCPUs: size.vCpus,
      vCPUsAvailable: size.vCpusAvailable,
      MemoryGB: size.memoryGb,
      GPUs: size.gpus || undefined,
      CpuArchitectureType: size.architecture,
      HyperVGenerations: size.architecture === 'Arm64' ? 'V2' : 'V1,V2',
      PremiumIO: size.premiumIo,
      AcceleratedNetworkingEnabled: size.acceleratedNetworking,
      EncryptionAtHostSupported: size.premiumIo,
      LowPriorityCapable: true,
    }),
    restrictions: restriction ? [restrictionJson(restriction, location)] : [],
  };
}
