import type { Account, CloudError, ObjectRef } from '../../gen/drover/v1/cloud.js';
import { OfferingPart, Offerings } from '../../gen/drover/v1/offerings.js';
import type { OfferingsChanged } from '../../gen/drover/v1/offerings_log.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { accountKey } from '../machine/account.js';

export const CATALOG = 'Catalog';

export const OFFERING_PARTS = [
  OfferingPart.SHAPES,
  OfferingPart.ZONES,
  OfferingPart.ON_DEMAND,
  OfferingPart.SPOT,
] as const;

export interface Read {
  /** Of the last complete read. 0 if there has been none. */
  readAt: number;
  /** Why a later one failed. */
  error?: CloudError;
}

/** What the cloud sells to one account. */
export interface Catalog {
  ref: ObjectRef;
  region: string;
  /** Empty until there is a price. */
  currency: string;
  offerings: Offerings;
  /** By part. */
  reads: Record<string, Read>;
}

export function catalogRef(account: Account): ObjectRef {
  const name = accountKey(account);
  return { kind: CATALOG, namespace: '', name, uid: `${CATALOG}/${name}` };
}

export function emptyCatalog(ref: ObjectRef): Catalog {
  return { ref, region: '', currency: '', offerings: Offerings.create(), reads: {} };
}

export function evolveCatalog(catalog: Catalog, event: DomainEvent, { time }: Occasion): Catalog {
  const happened = event.$case === 'offerings' ? event.value.kind : undefined;
  switch (happened?.$case) {
    case 'offeringsChanged':
      return change(catalog, happened.value);
    case 'offeringsRead': {
      const { parts, region } = happened.value;
      const reads = Object.fromEntries(parts.map((part) => [part, { readAt: time }]));
      return { ...catalog, region, reads: { ...catalog.reads, ...reads } };
    }
    case 'offeringsUnread': {
      const { part, error } = happened.value;
      const read = { readAt: catalog.reads[part]?.readAt ?? 0, error };
      return { ...catalog, reads: { ...catalog.reads, [part]: read } };
    }
    default:
      return catalog;
  }
}

function change(catalog: Catalog, { changed, retired, currency }: OfferingsChanged): Catalog {
  const gone = new Set(retired);
  const merged = <T>(before: Record<string, T>, news: Record<string, T> = {}) =>
    Object.fromEntries(Object.entries({ ...before, ...news }).filter(([name]) => !gone.has(name)));
  const { shapes, zones, onDemand, spot } = catalog.offerings;
  const keepsPrices = !currency || !catalog.currency || currency === catalog.currency;
  return {
    ...catalog,
    currency: currency || catalog.currency,
    offerings: {
      shapes: merged(shapes, changed?.shapes),
      zones: merged(zones, changed?.zones),
      onDemand: merged(keepsPrices ? onDemand : {}, changed?.onDemand),
      spot: merged(keepsPrices ? spot : {}, changed?.spot),
    },
  };
}
