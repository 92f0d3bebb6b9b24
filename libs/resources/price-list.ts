import { z } from 'zod';
import { PROVIDERS } from '../providers/provider.js';
import { optionalText, requiredText } from '../schema/fields.js';
import { faultsAmong, patternsIn } from './instance-types.js';

export const MARKETS = ['on-demand', 'spot'] as const;
export type Market = (typeof MARKETS)[number];

const DECIMAL = /^(?:\d+(?:\.\d*)?|\.\d+)$/;
const MOST_HOURLY = 1e6;

const decimal = (expected: string, fits: (amount: number) => boolean) =>
  z
    .union([z.number(), z.string()], expected)
    .refine((given) => (typeof given === 'number' || DECIMAL.test(given)) && fits(Number(given)), expected);

const place = {
  provider: z.enum(PROVIDERS),
  /** Every region, if left out. */
  region: z
    .string()
    .regex(/^[-A-Za-z0-9]*$/, 'must be one region, such as us-east-2 or eastus')
    .optional(),
  /** On-demand, if left out. */
  market: z.enum(MARKETS).optional(),
};

const price = z.object({
  ...place,
  zone: z.union([z.string(), z.int()], 'must be a zone, such as us-east-2a or "1"').optional(),
  instanceType: requiredText.regex(/^[-\w.]*$/, 'must be one instance type, such as m6i.large'),
  /** Linux, if left out. */
  os: optionalText,
  tenancy: z.enum(['default', 'dedicated', 'host', 'capacity-block']).optional(),
  hourly: decimal(
    'must be a price above 0 with no currency sign, such as "0.096"',
    (amount) => amount > 0 && amount < MOST_HOURLY,
  ),
});

const discount = z.object({
  ...place,
  /** Every type, if left out. */
  instanceTypes: optionalText.superRefine((text, context) => {
    for (const message of text ? faultsAmong(patternsIn(text)) : [])
      context.addIssue({ code: 'custom', message });
  }),
  percent: decimal('must be a number of 0 or more and below 100, such as 28', (n) => n >= 0 && n < 100),
});

export type ListedPrice = z.infer<typeof price>;
export type Discount = z.infer<typeof discount>;

const subjectOf = (each: ListedPrice) =>
  [
    each.provider,
    each.region,
    each.zone,
    each.instanceType,
    each.market ?? 'on-demand',
    each.os || 'linux',
    each.tenancy ?? 'default',
  ]
    .join('/')
    .toLowerCase();

export const priceListSpecSchema = z
  .object({
    currency: z
      .string()
      .regex(/^(?:[A-Z]{3})?$/, 'must be a currency code of three capitals, such as USD')
      .optional(),
    prices: z.array(price).optional(),
    discounts: z.array(discount).optional(),
  })
  .superRefine(({ prices = [] }, context) => {
    const first = new Map<string, number>();
    prices.forEach((each, index) => {
      const earlier = first.get(subjectOf(each));
      if (earlier === undefined) first.set(subjectOf(each), index);
      else if (Number(prices[earlier]?.hourly) !== Number(each.hourly)) {
        const message = `gives ${each.instanceType} another price than prices[${earlier}] does`;
        context.addIssue({ code: 'custom', path: ['prices', index, 'hourly'], message });
      }
    });
  });

export type PriceListSpec = z.infer<typeof priceListSpecSchema>;
