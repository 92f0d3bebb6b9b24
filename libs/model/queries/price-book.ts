// An account's prices: the cloud's, and over them the PriceLists'.
import type { Account } from '../../gen/drover/v1/cloud.js';
import { OfferingPart, type Offerings, type Shape } from '../../gen/drover/v1/offerings.js';
import { hasFeature } from '../../providers/features.js';
import { matchesType, patternsIn } from '../../resources/instance-types.js';
import {
  type Discount,
  type ListedPrice,
  MARKETS,
  type Market,
  type PriceListSpec,
} from '../../resources/price-list.js';
import { groupBy } from '../../util/collections.js';
import type { Catalog } from '../catalog/state.js';
import type { Resource } from '../common/resource.js';

export type PriceList = Resource<PriceListSpec>;

/** What a VM is billed for besides its size. */
export interface Tariff {
  /** In lower case. Anything but linux has a licence fee. */
  os: string;
  /** Anything but default is billed in another way. */
  tenancy: string;
}

const PLAIN_TARIFF: Tariff = { os: 'linux', tenancy: 'default' };

export const isPlain = ({ os, tenancy }: Tariff) => os === 'linux' && tenancy === 'default';

export interface Offering {
  /** As the cloud spells it. */
  instanceType: string;
  /** As in a Node's label. Empty for a VM whose zone is left open. */
  zone: string;
  market: Market;
  /** Undefined if unknown, and never zero. */
  hourly: number | undefined;
  /** As in a Price. */
  steadyHourly: number | undefined;
  shape: Shape;
}

export interface Purchase extends Pick<Offering, 'instanceType' | 'zone' | 'market'> {
  tariff: Tariff;
}

export interface Price {
  /** With the discount taken off. */
  hourly: number;
  /** To decide moves by. It follows a spot price only in large steps, and is otherwise `hourly`. */
  steadyHourly: number;
  /** The PriceList that names it. Undefined for the cloud's price. */
  listedBy?: string;
  discount?: { list: string; percent: number };
  /** When the cloud's price was read. */
  readAt?: number;
}

const byLowerCase = <T>(record: Record<string, T> = {}) =>
  new Map(Object.entries(record).map(([name, value]) => [name.toLowerCase(), value]));

const specificity = ({ zone, region }: ListedPrice) => (zone ? 2 : 0) + (region ? 1 : 0);

export class PriceBook {
  readonly region: string;
  readonly #catalog: Catalog | undefined;
  readonly #shapes: Map<string, Shape>;
  readonly #spellings: Map<string, string>;
  readonly #zones: Map<string, Offerings['zones'][string]>;
  readonly #onDemand: Map<string, number>;
  readonly #spot: Map<string, Offerings['spot'][string]>;
  readonly #listed: Map<string, (ListedPrice & { list: string })[]>;
  readonly #discounts: (Discount & { list: string; patterns: string[] })[];
  readonly #offerings = new Map<string, Offering[]>();

  /** Takes the lists in order of their names. A price that is not in `currency` counts as unknown. */
  constructor(account: Account, catalog: Catalog | undefined, lists: PriceList[], currency: string) {
    this.region = (account.region || catalog?.region || '').toLowerCase();
    this.#catalog = catalog;
    this.#shapes = byLowerCase(catalog?.offerings.shapes);
    this.#spellings = new Map(
      Object.keys(catalog?.offerings.shapes ?? {}).map((name) => [name.toLowerCase(), name]),
    );
    this.#zones = byLowerCase(catalog?.offerings.zones);
    const priced = catalog?.currency === currency ? catalog.offerings : undefined;
    this.#onDemand = byLowerCase(priced?.onDemand);
    this.#spot = byLowerCase(priced?.spot);

    const isHere = ({ provider, region }: ListedPrice | Discount) =>
      provider === account.provider && (!region || region.toLowerCase() === this.region);
    const prices = lists
      .filter(({ spec }) => (spec.currency || currency) === currency)
      .flatMap(({ ref, spec }) => (spec.prices ?? []).map((price) => ({ ...price, list: ref.name })))
      .filter(isHere)
      .sort((a, b) => specificity(b) - specificity(a));
    this.#listed = groupBy(prices, ({ instanceType }) => instanceType.toLowerCase());
    this.#discounts = lists
      .flatMap(({ ref, spec }) => (spec.discounts ?? []).map((each) => ({ ...each, list: ref.name })))
      .filter(isHere)
      .map((each) => ({ ...each, patterns: patternsIn(each.instanceTypes || '*') }))
      .sort((a, b) => Number(b.percent) - Number(a.percent));
  }

  /** As the cloud spells it, where that is known. */
  spellingOf(instanceType: string): string {
    return this.#spellings.get(instanceType.toLowerCase()) ?? instanceType;
  }

  /** Whether the cloud has listed any type there. A zone may be newer than the list. */
  knowsZone(zone: string): boolean {
    return [...this.#zones.values()].some(({ names }) => names.includes(zone));
  }

  shapeOf(instanceType: string): Shape | undefined {
    return this.#shapes.get(instanceType.toLowerCase());
  }

  /** The zones that sell it to the account. Undefined until the cloud has told. */
  zonesOf(instanceType: string): string[] | undefined {
    return this.#zones.get(instanceType.toLowerCase())?.names;
  }

  priceOf(purchase: Purchase): Price | undefined {
    const type = purchase.instanceType.toLowerCase();
    const full = this.#listedPrice(type, purchase) ?? this.#cloudPrice(type, purchase);
    const discount = this.#discounts.find(
      ({ market = 'on-demand', patterns }) =>
        market === purchase.market && patterns.some((pattern) => matchesType(pattern, type)),
    );
    if (!full || !discount) return full;
    const percent = Number(discount.percent);
    const less = (price: number) => Number((price * (1 - percent / 100)).toPrecision(12));
    return {
      ...full,
      hourly: less(full.hourly),
      steadyHourly: less(full.steadyHourly),
      discount: { list: discount.list, percent },
    };
  }

  /** Those in one zone. While the zones are unknown, every type counts as sold there. */
  offeringsIn(zone: string, tariff: Tariff = PLAIN_TARIFF): Offering[] {
    const key = `${zone}/${tariff.os}/${tariff.tenancy}`;
    const known = this.#offerings.get(key);
    if (known) return known;
    const offerings = Object.entries(this.#catalog?.offerings.shapes ?? {})
      .filter(([name]) => this.zonesOf(name)?.includes(zone) ?? this.#zones.size === 0)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .flatMap(([instanceType, shape]) =>
        MARKETS.filter((market) => hasFeature(shape, market)).map((market) => {
          const { hourly, steadyHourly } = this.priceOf({ instanceType, zone, market, tariff }) ?? {};
          return { instanceType, zone, market, hourly, steadyHourly, shape };
        }),
      );
    this.#offerings.set(key, offerings);
    return offerings;
  }

  /** Those of every named zone, or of none in a region without zones. */
  offerings(): Offering[] {
    const known = this.#offerings.get('');
    if (known) return known;
    const zones = [...new Set([...this.#zones.values()].flatMap(({ names }) => names))].filter(Boolean);
    const offerings = (zones.length > 0 ? zones.sort() : ['']).flatMap((zone) => this.offeringsIn(zone));
    this.#offerings.set('', offerings);
    return offerings;
  }

  #listedPrice(type: string, { zone, market, tariff }: Purchase): Price | undefined {
    // A providerSpec may give a zone by its number alone.
    const isZone = (given: string) => [given, `${this.region}-${given}`].includes(zone.toLowerCase());
    const listed = this.#listed
      .get(type)
      ?.find(
        (each) =>
          (each.market ?? 'on-demand') === market &&
          (each.os || 'linux').toLowerCase() === tariff.os &&
          (each.tenancy ?? 'default') === tariff.tenancy &&
          (!each.zone || isZone(String(each.zone).toLowerCase())),
      );
    const hourly = Number(listed?.hourly);
    return listed && { hourly, steadyHourly: hourly, listedBy: listed.list };
  }

  #cloudPrice(type: string, { zone, market, tariff }: Purchase): Price | undefined {
    if (!isPlain(tariff)) return undefined;
    const readAt = (part: OfferingPart) => this.#catalog?.reads[part]?.readAt || undefined;
    if (market === 'on-demand') {
      const hourly = this.#onDemand.get(type);
      return hourly ? { hourly, steadyHourly: hourly, readAt: readAt(OfferingPart.ON_DEMAND) } : undefined;
    }
    const { byZone, steadyByZone } = this.#spot.get(type) ?? {};
    const hourly = inZone(zone, byZone);
    if (!hourly) return undefined;
    const steadyHourly = inZone(zone, { ...byZone, ...steadyByZone }) ?? hourly;
    return { hourly, steadyHourly, readAt: readAt(OfferingPart.SPOT) };
  }
}

/** A VM whose zone is left open may land in the dearest. */
function inZone(zone: string, prices: Record<string, number> = {}): number | undefined {
  const byZone = new Map(Object.entries(prices));
  return zone ? (byZone.get(zone) ?? byZone.get('')) : Math.max(0, ...byZone.values());
}
