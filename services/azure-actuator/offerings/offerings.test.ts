import { expect, test } from 'vitest';
import { pricesEndpointOf } from '../account/clouds.js';
import { sizesIn } from './list.js';
import { retailPricesIn } from './retail-prices.js';

const NOW = Date.parse('2026-06-01T00:00:00Z');
const SIZE = 'Standard_D2as_v5';

const row = (retailPrice, rest = {}) => ({
  armSkuName: SIZE,
  retailPrice,
  currencyCode: 'USD',
  unitOfMeasure: '1 Hour',
  type: 'Consumption',
  productName: 'Virtual Machines Dasv5 Series',
  skuName: 'D2as v5',
  meterName: 'D2as v5',
  effectiveStartDate: '2024-01-01T00:00:00Z',
  ...rest,
});

test.each([
  { productName: 'Dasv5 Series Cloud Services' },
  { productName: 'Dasv5 Series Dedicated Host' },
  { productName: 'Dasv5 Series Windows' },
  { productName: 'Dasv5 Series Windows VM' },
  { productName: 'Virtual Machines Dasv5 Series Windows' },
  { productName: 'Virtual Machines Dasv5 Series Win', skuName: 'D2as v5 Spot' },
  { meterName: 'D2as v5 Low Priority' },
  { type: 'DevTestConsumption' },
  { unitOfMeasure: '1/Month' },
  { currencyCode: 'EUR' },
  { effectiveStartDate: '2027-01-01T00:00:00Z' },
  { effectiveStartDate: '2023-01-01T00:00:00Z' },
  { effectiveEndDate: '2025-01-01T00:00:00Z' },
  { retailPrice: 0, effectiveStartDate: '2025-01-01T00:00:00Z' },
])('a row with %j is not the price, wherever it comes', (other) => {
  const linux = [row(0.086), row(0.02, { skuName: 'D2as v5 Spot' })];
  for (const rows of [
    [...linux, row(5, other)],
    [row(5, other), ...linux],
  ]) {
    const { onDemand, spot } = retailPricesIn(rows, NOW);
    expect([onDemand, spot[SIZE].byZone]).toEqual([{ [SIZE]: 0.086 }, { '': 0.02 }]);
  }
});

test.each(['NCads A100 v4 Series Linux', 'DCasv5-series Linux', 'ECasv7 Series VM'])(
  'the product %s is a Linux VM, though it lacks the usual prefix',
  (productName) => {
    expect(retailPricesIn([row(3.673, { productName })], NOW).onDemand).toEqual({ [SIZE]: 3.673 });
  },
);

const sku = (restrictions, capabilities = {}) => ({
  resourceType: 'virtualMachines',
  name: SIZE,
  locationInfo: [{ zones: ['3', '1', '2'] }],
  capabilities: Object.entries({ vCPUs: '8', MemoryGB: '64', ...capabilities }).map(([name, value]) => ({
    name,
    value,
  })),
  restrictions,
});

test.each([
  [[], ['', 'eastus-1', 'eastus-2', 'eastus-3']],
  [[{ type: 'Zone', restrictionInfo: { zones: ['2', '3'] } }], ['', 'eastus-1']],
  [[{ type: 'Location', reasonCode: 'QuotaId' }], []],
])('with the restrictions %j a size is sold in %j', (restrictions, names) => {
  expect(sizesIn([sku(restrictions), { resourceType: 'disks', name: 'P1' }], 'eastus').zones).toEqual({
    [SIZE]: { names },
  });
});

test('a shape has the cores that the system sees, and what the size can do', () => {
  const capabilities = {
    vCPUsAvailable: '2',
    PremiumIO: 'True',
    HyperVGenerations: 'V2',
    LowPriorityCapable: 'False',
  };
  expect(sizesIn([sku([], capabilities)], 'eastus').shapes[SIZE]).toMatchObject({
    vcpus: 2,
    memoryMib: 65_536,
    features: ['encrypted-disks', 'on-demand', 'premium-disks', 'trusted-launch', 'uefi'],
  });
});

const NONE = { armEndpoint: '', authorityHost: '' };
const LOOPBACK = 'https://127.0.0.1:9';

test.each([
  [{ cloudName: 'AzureUSGovernmentCloud' }, {}],
  [{ cloudName: 'AzureChinaCloud' }, {}],
  [{ armEndpoint: LOOPBACK }, {}],
  [{}, { armEndpoint: LOOPBACK }],
  [{}, { authorityHost: LOOPBACK }],
])('with %j and %j, only a price service that is named is asked', (platform, overrides) => {
  expect(() => pricesEndpointOf(platform, { ...NONE, ...overrides })).toThrow('DROVER_AZURE_PRICES_ENDPOINT');
  expect(pricesEndpointOf(platform, { ...NONE, ...overrides, pricesEndpoint: `${LOOPBACK}/` })).toBe(
    LOOPBACK,
  );
});

test("the public cloud has Azure's own", () => {
  expect(pricesEndpointOf({}, NONE)).toBe('https://prices.azure.com');
});
