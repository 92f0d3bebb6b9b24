// The Price List API, and what EC2 tells of spot prices and of the zones that sell a type.
import { z } from 'zod';
import { stableHex } from '../../core/environment.js';
import { BadPageToken, pageOf } from '../../core/paging.js';
import { AwsError } from '../model/errors.js';
import { compileFilters } from '../model/filters.js';
import type { InstanceType } from '../model/instance-types.js';
import { zoneIdOf } from '../model/zones.js';
import { type Action, type ActionContext, readParams } from './action.js';
import { listing, texts } from './listing.js';

const WINDOWS_PER_VCPU = 0.046;
const YUAN_PER_DOLLAR = 7;

const inChina = (region: string) => region.startsWith('cn-');
const local = (dollars: number, region: string) => dollars * (inChina(region) ? YUAN_PER_DOLLAR : 1);
const isMetal = ({ name }: InstanceType) => name.includes('.metal');

/** A type has a product for each of these, so a client that filters too little gets a wrong price. */
const VARIANTS: [attributes: Record<string, string>, priceOf: (plain: number, vCpus: number) => number][] = [
  [{ operatingSystem: 'Windows' }, (plain, vCpus) => plain + vCpus * WINDOWS_PER_VCPU],
  [{}, (plain) => plain],
  [{ tenancy: 'Dedicated' }, (plain) => plain * 1.1],
  [{ tenancy: 'Host' }, () => 0],
  [{ preInstalledSw: 'SQL Web' }, (plain, vCpus) => plain + vCpus * 0.017],
  [{ capacitystatus: 'AllocatedCapacityReservation' }, () => 0],
  [{ marketoption: 'CapacityBlock' }, () => 0],
];

const productsSchema = z.object({
  ServiceCode: z.literal('AmazonEC2'),
  Filters: z
    .array(z.object({ Type: z.literal('TERM_MATCH'), Field: z.string(), Value: z.string() }))
    .default([]),
  MaxResults: z.int().min(1).max(100).default(100),
  NextToken: z.string().optional(),
});

function productsOf({ cloud: { catalog } }: ActionContext, regionCode: string) {
  return catalog.listed().flatMap((type) => {
    const plain = catalog.onDemand(type);
    if (plain === undefined) return [];
    return VARIANTS.map(([variant, priceOf]) => {
      const attributes: Record<string, string> = {
        instanceType: type.name,
        regionCode,
        productFamily: isMetal(type) ? 'Compute Instance (bare metal)' : 'Compute Instance',
        operatingSystem: 'Linux',
        preInstalledSw: 'NA',
        capacitystatus: 'Used',
        marketoption: 'OnDemand',
        tenancy: 'Shared',
        ...variant,
      };
      // A whole host costs the same under either tenancy.
      const price = isMetal(type) && variant.tenancy === 'Dedicated' ? plain : priceOf(plain, type.vCpus);
      return { attributes, price: local(price, regionCode) };
    }).filter(({ attributes }) => !isMetal(type) || attributes.tenancy !== 'Shared');
  });
}

function productJson({
  attributes: { productFamily, ...attributes },
  price,
}: ReturnType<typeof productsOf>[0]) {
  const sku = stableHex(16, attributes).toUpperCase();
  const pricePerUnit = { [inChina(attributes.regionCode ?? '') ? 'CNY' : 'USD']: price.toFixed(10) };
  const dimension = { unit: 'Hrs', beginRange: '0', endRange: 'Inf', pricePerUnit };
  const term = {
    offerTermCode: 'JRTCKXETXF',
    priceDimensions: { [`${sku}.JRTCKXETXF.6YS6EN2CT7`]: dimension },
  };
  return JSON.stringify({
    serviceCode: 'AmazonEC2',
    product: { sku, productFamily, attributes },
    terms: { OnDemand: { [`${sku}.JRTCKXETXF`]: term } },
  });
}

export const pricingActions: Record<string, Action> = {
  GetProducts: {
    empty: { FormatVersion: 'aws_v1', PriceList: [] },
    run: (context) => {
      const { data, error } = productsSchema.safeParse(context.params);
      if (!data) throw new AwsError('InvalidParameterException', z.prettifyError(error));
      const { Filters, MaxResults: maxResults, NextToken: nextToken } = data;
      const region = Filters.find(({ Field }) => Field === 'regionCode')?.Value ?? context.region;
      const found = productsOf(context, region).filter(({ attributes }) =>
        Filters.every(({ Field, Value }) => attributes[Field]?.toLowerCase() === Value.toLowerCase()),
      );
      try {
        const page = pageOf(context.cloud.world, found, { maxResults, nextToken });
        return { FormatVersion: 'aws_v1', PriceList: page.items.map(productJson), NextToken: page.nextToken };
      } catch (thrown) {
        throw thrown instanceof BadPageToken
          ? new AwsError('InvalidNextTokenException', thrown.message)
          : thrown;
      }
    },
  },
};

const historySchema = z.object({
  InstanceType: texts,
  ProductDescription: texts,
  AvailabilityZone: z.string().optional(),
});
const locationSchema = z.object({
  LocationType: z.enum(['region', 'availability-zone', 'availability-zone-id']).default('region'),
});

/** Each listed type with each zone that sells it. */
function pools({ cloud: { catalog, network }, region }: ActionContext) {
  const zones = network.zones.describe(region, [], []);
  return catalog
    .listed()
    .flatMap((type) =>
      zones.filter(({ name }) => catalog.isSoldIn(type, name)).map((zone) => ({ type, zone })),
    );
}

export const offeringActions: Record<string, Action> = {
  DescribeSpotPriceHistory: listing({
    idName: 'None',
    resultName: 'spotPriceHistorySet',
    find: (context) => {
      const { InstanceType, ProductDescription, AvailabilityZone } = readParams(historySchema, context);
      const { catalog } = context.cloud;
      const allows = (wanted: string[], value: string) => wanted.length === 0 || wanted.includes(value);
      return pools(context)
        .filter(
          ({ type, zone }) =>
            allows(InstanceType, type.name) && (AvailabilityZone ?? zone.name) === zone.name,
        )
        .flatMap(({ type, zone }) => {
          const linux = catalog.spot(type, zone.name);
          if (linux === undefined) return [];
          return Object.entries({ 'Linux/UNIX': linux, Windows: linux + type.vCpus * WINDOWS_PER_VCPU })
            .filter(([product]) => allows(ProductDescription, product))
            .map(([productDescription, price]) => ({
              instanceType: type.name,
              productDescription,
              spotPrice: local(price, context.region).toFixed(6),
              timestamp: new Date(catalog.tags.spotChangedAt()).toISOString(),
              availabilityZone: zone.name,
              availabilityZoneId: zoneIdOf(zone),
            }));
        });
    },
    toXml: (row) => row,
  }),

  DescribeInstanceTypeOfferings: listing({
    idName: 'None',
    resultName: 'instanceTypeOfferingSet',
    find: (context, { filters }) => {
      const { LocationType: locationType } = readParams(locationSchema, context);
      const rows = pools(context).map(({ type, zone }) => {
        const names = {
          region: zone.region,
          'availability-zone': zone.name,
          'availability-zone-id': zoneIdOf(zone),
        };
        return { instanceType: type.name, locationType, location: names[locationType], tags: [] as [] };
      });
      const once = new Map(rows.map((row) => [`${row.instanceType} ${row.location}`, row]));
      return [...once.values()].filter(
        compileFilters<(typeof rows)[0]>(filters, {
          'instance-type': (row) => row.instanceType,
          location: (row) => row.location,
        }),
      );
    },
    toXml: ({ tags: _, ...row }) => row,
  }),
};
