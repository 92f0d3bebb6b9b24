// The report of `drover cost` and the console, as plain data. Amounts are in the report's currency.
import type { Account } from '../gen/drover/v1/cloud.js';
import { OfferingPart } from '../gen/drover/v1/offerings.js';
import { OFFERING_PARTS } from '../model/catalog/state.js';
import { describeError } from '../model/common/failures.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { accountKey, accountOf } from '../model/machine/account.js';
import { liveSetOf } from '../model/queries/ownership.js';
import { isPlain } from '../model/queries/price-book.js';
import { accountsInUse, catalogOf, currencyOf, HOURS_PER_MONTH } from '../model/queries/prices.js';
import { type Bill, billsOf, hourlyOf } from '../model/queries/spend.js';
import { groupBy } from '../util/collections.js';
import { timestamp } from './metadata.js';
import { describePart } from './offerings-summary.js';

export interface Amount {
  hourly: number;
  /** For 730 hours. */
  monthly: number;
}

export interface Spend {
  machines: number;
  /** Those of them whose price is unknown. The amounts leave them out. */
  unpriced: number;
  /** Null if there are Machines and none has a price. */
  hourly: number | null;
  monthly: number | null;
}

export type NamedSpend = Spend & { name: string };

export interface PriceSource {
  account: string;
  parts: { part: string; readAt?: string; error?: string }[];
}

export interface PlannedMove {
  remove: { node: string; machine: string; instanceType: string }[];
  add: { set: string; instanceType: string; zone: string; market: string }[];
  pods: number;
  saving: Amount;
}

/** The fleet once consolidation has no move left. */
export interface Layout {
  cost: Amount;
  saving: Amount;
  /** Consolidation is on, so these moves will be made. */
  enabled: boolean;
  /** What it takes for granted that is not so today. */
  assumptions: string[];
  moveCount: number;
  /** The first of them, in order. */
  moves: PlannedMove[];
  /** Why the other Nodes stay, commonest first. */
  staying: { reason: string; nodes: number }[];
}

/** What only the autoscaler can tell, since it alone sees the pods. */
export interface ClusterCost {
  /** Dearest first. With `idle`, they add up to the total. */
  byNamespace: ({ name: string; pods: number } & Amount)[];
  /** Paid for, and requested by no pod. */
  idle: Amount;
  /** By `<namespace>/<name>`, as in `bySet`. */
  idleBySet: Record<string, Amount>;
  layout?: Layout;
}

/** The shares of a Node's room that its pods request, from 0 to 1. */
export interface Use {
  cpu: number;
  memory: number;
}

export interface CostQuestion {
  /** The layout takes seconds to plan in a large cluster. */
  withLayout: boolean;
  withUse: boolean;
  /** Plans as if these were every set's `drover.dev/instance-types`. */
  instanceTypes: string;
}

export type ClusterAnswer = Pick<CostReport, 'cluster' | 'clusterUnknown' | 'use'>;

export interface CostReport {
  time: string;
  currency: string;
  total: Spend;
  /** Each list has the dearest first. A set is named `<namespace>/<name>`, and the empty name stands for none. */
  bySet: NamedSpend[];
  byZone: NamedSpend[];
  byMarket: NamedSpend[];
  byType: NamedSpend[];
  unpriced: { instanceType: string; market: string; reason: string; machines: number }[];
  sources: PriceSource[];
  /** The PriceLists that set a price or a discount here. */
  priceLists: string[];
  cluster?: ClusterCost;
  /** Why there is no `cluster`. */
  clusterUnknown?: string;
  /** On request, by the uid of each Machine that has a Node. It needs no price. */
  use?: Record<string, Use>;
}

const rounded = (amount: number, digits: number) => Number(amount.toFixed(digits)) + 0;

export function amountOf(hourly: number): Amount {
  return { hourly: rounded(hourly, 6), monthly: rounded(hourly * HOURS_PER_MONTH, 2) };
}

export function setNameOf({ machine }: Bill, fleet: Fleet): string {
  const ref = liveSetOf(machine, fleet)?.ref;
  return ref ? `${ref.namespace}/${ref.name}` : '';
}

/** `readsPrices` is false where the reading of the clouds' prices is turned off. */
export function fleetCost(fleet: Fleet, now: number, readsPrices = true): CostReport {
  const bills = billsOf(fleet);
  const by = (nameOf: (bill: Bill) => string) =>
    [...groupBy(bills, nameOf)]
      .map(([name, group]) => ({ name, ...spendOf(group) }))
      .sort((a, b) => (b.hourly ?? 0) - (a.hourly ?? 0) || a.name.localeCompare(b.name));
  const unpriced = bills
    .filter(({ price }) => !price)
    .map((bill) => ({
      instanceType: bill.instanceType,
      market: bill.market,
      reason: whyUnpriced(bill, fleet, readsPrices),
    }));
  const lists = bills.flatMap(({ price }) => [price?.listedBy ?? [], price?.discount?.list ?? []].flat());
  return {
    time: timestamp(now),
    currency: currencyOf(fleet),
    total: spendOf(bills),
    bySet: by((bill) => setNameOf(bill, fleet)),
    byZone: by(({ zone, region }) => zone || region),
    byMarket: by(({ market }) => market),
    byType: by(({ instanceType }) => instanceType),
    unpriced: [...groupBy(unpriced, (each) => JSON.stringify(each)).values()].map((alike) => ({
      ...alike[0],
      machines: alike.length,
    })),
    sources: accountsInUse(fleet).flatMap((account) => sourceOf(account, fleet) ?? []),
    priceLists: [...new Set(lists)].sort(),
  };
}

function spendOf(bills: Bill[]): Spend {
  const unpriced = bills.filter(({ price }) => !price).length;
  const isUnknown = unpriced > 0 && unpriced === bills.length;
  const amount = isUnknown ? { hourly: null, monthly: null } : amountOf(hourlyOf(bills));
  return { machines: bills.length, unpriced, ...amount };
}

function sourceOf(account: Account, fleet: Fleet): PriceSource | undefined {
  const reads = catalogOf(fleet, account)?.reads;
  if (!reads) return undefined;
  const parts = OFFERING_PARTS.map((part) => {
    const { readAt, error } = reads[part] ?? {};
    return {
      part: describePart(part),
      readAt: readAt ? timestamp(readAt) : undefined,
      error: error && describeError(error),
    };
  });
  return { account: accountKey(account), parts };
}

function whyUnpriced({ machine, tariff, market }: Bill, fleet: Fleet, readsPrices: boolean): string {
  if (!isPlain(tariff)) {
    const what = tariff.os === 'linux' ? `the tenancy ${tariff.tenancy}` : `the system ${tariff.os}`;
    return `the cloud's prices are read for Linux on shared hardware, and not for ${what}`;
  }
  const catalog = catalogOf(fleet, accountOf(machine));
  const currency = currencyOf(fleet);
  if (catalog?.currency && catalog.currency !== currency)
    return `the cloud's price is in ${catalog.currency}, and Drover counts in ${currency}`;
  const read = catalog?.reads[market === 'spot' ? OfferingPart.SPOT : OfferingPart.ON_DEMAND];
  if (read?.readAt) return 'the cloud lists no price for it';
  if (!readsPrices) return 'DROVER_PRICE_REFRESH is 0, so no prices are read';
  return read?.error ? `its price cannot be read (${read.error.code})` : 'prices have not been read yet';
}
