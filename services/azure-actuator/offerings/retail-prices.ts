// The Retail Prices API, which has no SDK and takes no credentials.
import {
  createDefaultHttpClient,
  createEmptyPipeline,
  createPipelineRequest,
  type PipelinePolicy,
} from '@azure/core-rest-pipeline';
import { z } from 'zod';
import { fault } from '../../../libs/cloud-call/failure.js';
import { priceFrom } from '../../../libs/cloud-call/offerings.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { Offerings } from '../../../libs/gen/drover/v1/offerings.js';
import { RETAIL_PRICES_PATH } from '../sdk/actions.js';

const CURRENCY = 'USD';
/** A location has about ten. */
const MOST_PAGES = 10_000;

/** Some series lack the usual prefix, as in "NCads A100 v4 Series Linux". */
const VM_PRODUCT = /^Virtual Machines|\b(?:Linux|Series|VM)$/i;
const OTHER_PRODUCT = /\b(?:Win(?:dows)?|Cloud ?Services|Dedicated ?Host)\b/i;

const pageSchema = z.object({ Items: z.array(z.unknown()), NextPageLink: z.string().nullish().catch(null) });
const rowSchema = z.object({
  armSkuName: z.string().min(1),
  retailPrice: z.number().refine(priceFrom),
  currencyCode: z.literal(CURRENCY),
  unitOfMeasure: z.literal('1 Hour'),
  type: z.literal('Consumption'),
  productName: z.string().regex(VM_PRODUCT),
  skuName: z.string(),
  meterName: z.string(),
  effectiveStartDate: z.string().nullish(),
  effectiveEndDate: z.string().nullish(),
});

export async function readRetailRows(endpoint: string, location: string, policy: PipelinePolicy) {
  const pipeline = createEmptyPipeline();
  pipeline.addPolicy(policy);
  const client = createDefaultHttpClient();
  const filter = `serviceName eq 'Virtual Machines' and priceType eq 'Consumption' and armRegionName eq '${location}'`;
  const rows: unknown[] = [];
  const asked = new Set<string>();
  let query = `?api-version=2023-01-01-preview&$filter=${encodeURIComponent(filter)}`;
  while (query) {
    if (asked.has(query) || asked.size >= MOST_PAGES)
      throw fault(ErrorClass.TRANSIENT, 'EndlessPages', 'the pages of prices do not end');
    asked.add(query);
    const request = createPipelineRequest({ url: `${endpoint}${RETAIL_PRICES_PATH}${query}` });
    const { bodyAsText } = await pipeline.sendRequest(client, request);
    const { Items, NextPageLink } = pageSchema.parse(JSON.parse(bodyAsText ?? ''));
    rows.push(...Items);
    // Only the query is taken, since a mirror's links may lead to the service itself.
    query = NextPageLink ? NextPageLink.replace(/^[^?]*/, '') || query : '';
  }
  return rows;
}

/** A size has many rows, and only two are for a Linux VM. */
export function retailPricesIn(rows: unknown[], now: number) {
  const timeOf = (date: string | null | undefined) => Date.parse(date ?? '') || 0;
  const current = rows
    .flatMap((row) => rowSchema.safeParse(row).data ?? [])
    .filter((row) => !OTHER_PRODUCT.test(row.productName) && !row.meterName.endsWith(' Low Priority'))
    .filter((row) => timeOf(row.effectiveStartDate) <= now && now < (timeOf(row.effectiveEndDate) || now + 1))
    // The last stays: the latest to take effect, and of those the highest.
    .sort(
      (a, b) => timeOf(a.effectiveStartDate) - timeOf(b.effectiveStartDate) || a.retailPrice - b.retailPrice,
    );
  const inMarket = (spot: boolean) => current.filter(({ skuName }) => skuName.endsWith(' Spot') === spot);
  const onDemand = Object.fromEntries(inMarket(false).map((row) => [row.armSkuName, row.retailPrice]));
  const spot: Offerings['spot'] = Object.fromEntries(
    inMarket(true).map((row) => [row.armSkuName, { byZone: { '': row.retailPrice }, steadyByZone: {} }]),
  );
  return { currency: CURRENCY, onDemand, spot };
}
