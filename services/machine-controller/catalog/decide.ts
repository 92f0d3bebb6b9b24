// When an account's offerings are read, and what of a read goes into the log.

import { isDeepStrictEqual } from 'node:util';
import { type Account, CloudError, ErrorCause, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import {
  type ListedOfferings,
  OfferingPart,
  Offerings,
  type Offerings_SpotPrices,
  type OfferingsUnread,
  Shape,
} from '../../../libs/gen/drover/v1/offerings.js';
import type { OfferingsEvent } from '../../../libs/gen/drover/v1/offerings_log.js';
import { type Catalog, OFFERING_PARTS } from '../../../libs/model/catalog/state.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { chunks } from '../../../libs/util/collections.js';
import { describePart } from '../../../libs/views/offerings-summary.js';
import { backoff, type World } from '../shell/decision.js';

/** A type takes under 1 KiB in six zones, so a commit stays far below NATS's 1 MiB. */
const TYPES_PER_COMMIT = 300;
/** A steady price stays while the present one is this near, so that small swings move no pod. */
const STEADY_WITHIN = 0.12;
/** A right that is granted later is noticed within this time. */
const LONGEST_RETRY_MS = 15 * 60_000;

const FIELDS = {
  [OfferingPart.SHAPES]: 'shapes',
  [OfferingPart.ZONES]: 'zones',
  [OfferingPart.ON_DEMAND]: 'onDemand',
  [OfferingPart.SPOT]: 'spot',
} as const;

const happened = (kind: OfferingsEvent['kind']) => event('offerings', { kind });

export function partsDue({ reads }: Catalog, now: number, refreshMs: number): OfferingPart[] {
  return OFFERING_PARTS.filter((part) => {
    const read = reads[part];
    return !read || read.error || now >= read.readAt + refreshMs;
  });
}

/** A missing optional right or price service is likely to stay so. A secret often comes just after its set. */
export function retryDelay(error: CloudError, earlierFailures: number, policy: World['policy']): number {
  const retryMax = Math.min(policy.priceRefresh || LONGEST_RETRY_MS, LONGEST_RETRY_MS);
  const lasts =
    error.errorClass === ErrorClass.INVALID || error.diagnosis?.cause === ErrorCause.NOT_PERMITTED;
  return lasts ? retryMax : backoff(earlierFailures + 2, error, { ...policy, retryMax });
}

/** An empty list is a failed read: no region sells nothing. */
export function unreadIn(
  { read, unread, offerings }: ListedOfferings,
  { region }: Account,
): OfferingsUnread[] {
  const empty = OFFERING_PARTS.filter(
    (part) => read.includes(part) && Object.keys(offerings?.[FIELDS[part]] ?? {}).length === 0,
  );
  return unread.concat(
    empty.map((part) => {
      const message = `the cloud lists no ${describePart(part)} for ${region || 'the region'}`;
      return {
        part,
        error: CloudError.create({ errorClass: ErrorClass.TRANSIENT, code: 'EmptyList', message }),
      };
    }),
  );
}

/** The events of each commit, in order. A read is recorded last, so one that a crash cuts short is made again. */
export function onListed(catalog: Catalog, listed: ListedOfferings, account: Account): DomainEvent[][] {
  const unread = unreadIn(listed, account);
  const parts = listed.read.filter((part) => !unread.some((each) => each.part === part));
  const currency = listed.currency === catalog.currency ? '' : listed.currency;
  const before =
    currency && catalog.currency ? { ...catalog.offerings, onDemand: {}, spot: {} } : catalog.offerings;
  const { changed, retired } = differences(before, listed.offerings ?? Offerings.create(), parts);

  const names = [...new Set(Object.values(changed).flatMap((byType) => Object.keys(byType)))];
  const batches = names.length > 0 ? chunks(names, TYPES_PER_COMMIT) : retired.length > 0 ? [[]] : [];
  const changes = batches.map((batch, index) => {
    const value = { changed: only(changed, new Set(batch)), retired: index === 0 ? retired : [], currency };
    return [happened({ $case: 'offeringsChanged', value })];
  });
  const outcome = [
    ...(parts.length > 0
      ? [happened({ $case: 'offeringsRead', value: { parts, region: listed.region } })]
      : []),
    ...unread
      .filter(({ part, error }) => catalog.reads[part]?.error?.code !== error?.code)
      .map((value) => happened({ $case: 'offeringsUnread', value })),
  ];
  return [...changes, outcome].filter((events) => events.length > 0);
}

/** A price that a read leaves out stays until its type is retired: a list can shift between its pages. */
function differences(before: Offerings, listed: Offerings, parts: OfferingPart[]) {
  const has = (part: OfferingPart) => parts.includes(part);
  const news = <T>(old: Record<string, T>, now: Record<string, T>) =>
    Object.fromEntries(Object.entries(now).filter(([name, value]) => !isDeepStrictEqual(old[name], value)));
  const mapped = <T, U>(record: Record<string, T>, change: (value: T, name: string) => U) =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value, name)]));

  const retired = has(OfferingPart.SHAPES)
    ? Object.keys(before.shapes).filter((name) => !listed.shapes[name])
    : [];
  const soldNowhere = mapped(before.zones, () => ({ names: [] }));
  const spot = mapped(listed.spot, (prices, name) => withSteady(before.spot[name], prices));
  const changed: Offerings = {
    shapes: news(
      mapped(before.shapes, (each) => Shape.create(each)),
      mapped(listed.shapes, (each) => Shape.create(each)),
    ),
    zones: has(OfferingPart.ZONES) ? news(before.zones, { ...soldNowhere, ...listed.zones }) : {},
    onDemand: news(before.onDemand, listed.onDemand),
    spot: news(before.spot, spot),
  };
  const gone = new Set(retired);
  return { changed: only(changed, { has: (name) => !gone.has(name) }), retired };
}

function withSteady(
  before: Offerings_SpotPrices | undefined,
  now: Offerings_SpotPrices,
): Offerings_SpotPrices {
  const byZone = { ...before?.byZone, ...now.byZone };
  const steady = Object.entries({ ...before?.byZone, ...before?.steadyByZone }).filter(([zone, price]) => {
    const present = byZone[zone] ?? price;
    return present !== price && Math.abs(present - price) <= price * STEADY_WITHIN;
  });
  return { byZone, steadyByZone: Object.fromEntries(steady) };
}

function only(
  { shapes, zones, onDemand, spot }: Offerings,
  names: { has(name: string): boolean },
): Offerings {
  const pick = <T>(record: Record<string, T>) =>
    Object.fromEntries(Object.entries(record).filter(([name]) => names.has(name)));
  return { shapes: pick(shapes), zones: pick(zones), onDemand: pick(onDemand), spot: pick(spot) };
}
