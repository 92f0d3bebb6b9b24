import type { Pricing } from '@aws-sdk/client-pricing';
import { z } from 'zod';
import { priceFrom } from '../../../libs/cloud-call/offerings.js';
import { tryParseJson } from '../../../libs/util/json.js';
import { REASONS } from '../reasons.js';
import { readAll } from '../sdk/look-up.js';

const PLAIN_LINUX = {
  operatingSystem: 'Linux',
  preInstalledSw: 'NA',
  capacitystatus: 'Used',
  marketoption: 'OnDemand',
};
/** Metal is listed only as dedicated, since it has its host to itself. */
const FAMILIES = [
  { tenancy: 'Shared', productFamily: 'Compute Instance' },
  { tenancy: 'Dedicated', productFamily: 'Compute Instance (bare metal)' },
];

const dimension = z.object({ unit: z.string(), pricePerUnit: z.record(z.string(), z.string()) });
const productSchema = z.object({
  product: z.object({ attributes: z.object({ instanceType: z.string().min(1) }) }),
  terms: z.object({
    OnDemand: z.record(z.string(), z.object({ priceDimensions: z.record(z.string(), dimension) })),
  }),
});

/** Every type's price, or with `instanceTypes` only theirs. */
export async function readProducts(pricing: Pricing, regionCode: string, instanceTypes: string[]) {
  const queries =
    instanceTypes.length > 0
      ? instanceTypes.map((instanceType) => ({
          ...FAMILIES[instanceType.includes('metal') ? 1 : 0],
          instanceType,
        }))
      : FAMILIES;
  const products: string[] = [];
  for (const query of queries) {
    const Filters = Object.entries({ regionCode, ...PLAIN_LINUX, ...query }).map(([Field, Value]) => ({
      Type: 'TERM_MATCH' as const,
      Field,
      Value,
    }));
    const found = await readAll({
      failureReason: REASONS.offerings,
      send: (NextToken) =>
        pricing.getProducts({ ServiceCode: 'AmazonEC2', Filters, MaxResults: 100, NextToken }),
      itemsOf: (page) => page.PriceList,
    });
    products.push(...found.map(String));
  }
  return products;
}

/** Each product is a text of JSON. Without `usual`, the currency is the first that a price has. */
export function onDemandPricesIn(products: string[], usual?: string) {
  const rows = products.flatMap((text) => {
    const { product, terms } = productSchema.safeParse(tryParseJson(text)).data ?? {};
    if (!product || !terms) return [];
    return Object.values(terms.OnDemand)
      .flatMap(({ priceDimensions }) => Object.values(priceDimensions))
      .filter(({ unit }) => /^(?:Hrs|Hours?)$/i.test(unit))
      .flatMap(({ pricePerUnit }) => Object.entries(pricePerUnit))
      .flatMap(([currency, given]) => {
        const hourly = priceFrom(given);
        return hourly ? { name: product.attributes.instanceType, currency, hourly } : [];
      });
  });
  const currency = (rows.find((row) => row.currency === usual) ?? rows[0])?.currency;
  const prices = rows.filter((row) => row.currency === currency).sort((a, b) => a.hourly - b.hourly);
  // Of two prices for one type the higher stays, whatever order the pages came in.
  return { currency, onDemand: Object.fromEntries(prices.map(({ name, hourly }) => [name, hourly])) };
}
