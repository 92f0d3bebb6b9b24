// The Retail Prices API. It has a host of its own in Azure, and takes no token.
import { uuidFrom } from '../../core/environment.js';
import type { CloudCall } from '../../core/gateway.js';
import type { AzureCloud } from '../model/cloud.js';
import { AzureError } from '../model/errors.js';
import type { Size } from '../model/sizes.js';
import { type AzureRequest, errorOf, failureReply, replyOf } from './reply.js';

const PAGE_SIZE = 1000;
const WINDOWS_PER_VCPU = 0.046;
const CONDITION = /^\s*(\w+) eq '((?:[^']|'')*)'\s*$/;

function rowsOf({ sizes }: AzureCloud, size: Size, armRegionName: string) {
  const [onDemand, spot] = [sizes.onDemand(size), sizes.spot(size, armRegionName)];
  const short = size.name.replace('Standard_', '').replaceAll('_', ' ');
  const series = `${size.family.replace(/^standard|Family$/g, '')} Series`;
  const machines = `Virtual Machines ${series}`;
  const plus = (price: number | undefined, factor: number, perVcpu = 0) =>
    price && Number((price * factor + perVcpu * size.vCpus).toFixed(6));
  // Only the first two are a Linux VM's.
  const rows: [productName: string, suffix: string, price: number | undefined, type?: string][] = [
    [machines, '', onDemand],
    [machines, ' Spot', spot],
    [machines, ' Low Priority', plus(onDemand, 0.2)],
    [`${machines} Windows`, '', plus(onDemand, 1, WINDOWS_PER_VCPU)],
    [`${machines} Windows`, ' Spot', plus(spot, 2)],
    [`${machines} Windows`, '', onDemand, 'DevTestConsumption'],
    [`${series} Cloud Services`, '', plus(onDemand, 2.07)],
    [machines, '', plus(onDemand, 5400), 'Reservation'],
  ];
  return rows.flatMap(([productName, suffix, price, type = 'Consumption']) =>
    price
      ? {
          currencyCode: 'USD',
          tierMinimumUnits: 0,
          retailPrice: price,
          unitPrice: price,
          armRegionName,
          effectiveStartDate: '2021-11-01T00:00:00Z',
          meterName: short + suffix,
          productName,
          skuName: short + suffix,
          serviceName: 'Virtual Machines',
          serviceFamily: 'Compute',
          unitOfMeasure: '1 Hour',
          type,
          isPrimaryMeterRegion: true,
          armSkuName: size.name,
          ...(type === 'Reservation' && { reservationTerm: '1 Year' }),
        }
      : [],
  );
}

function pageAt(cloud: AzureCloud, url: URL) {
  const filter = url.searchParams.get('$filter');
  const conditions = (filter ? filter.split(' and ') : []).map((text) => {
    const [, field, value] = CONDITION.exec(text) ?? [];
    if (!field) throw new AzureError('BadRequest', 'Invalid OData parameters supplied', { status: 400 });
    return [field === 'priceType' ? 'type' : field, value?.replaceAll("''", "'")] as const;
  });
  const wanted = conditions.find(([field]) => field === 'armRegionName')?.[1];
  const rows = (wanted ? [wanted.toLowerCase()] : cloud.surroundings.locations())
    .flatMap((region) => cloud.sizes.all().flatMap((size) => rowsOf(cloud, size, region)))
    .filter((row: Record<string, unknown>) => conditions.every(([field, value]) => row[field] === value));
  const skip = Number(url.searchParams.get('$skip')) || 0;
  const end = skip + Math.min(PAGE_SIZE, cloud.world.config.maxPageSize);
  const next = new URL(url);
  next.searchParams.set('$skip', String(end));
  return pageOf(rows.slice(skip, end), end < rows.length ? next.href : null);
}

const pageOf = (Items: object[], NextPageLink: string | null) => ({
  BillingCurrency: 'USD',
  CustomerEntityId: 'Default',
  CustomerEntityType: 'Retail',
  Items,
  NextPageLink,
  Count: Items.length,
});

/** Gives nothing for a request that is not this API's. */
export function decodeRetailPrices(cloud: AzureCloud, { method, url }: AzureRequest): CloudCall | undefined {
  if (method !== 'GET' || url.pathname !== '/api/retail/prices') return undefined;
  const requestId = uuidFrom(cloud.world.ids);
  const refuse = (error: AzureError) =>
    failureReply(error, requestId, { Error: { Code: error.code, Message: error.message } });
  const params = Object.fromEntries(url.searchParams);
  return {
    facts: { service: 'prices', action: 'RetailPrices.List', region: '', accessKeyId: '', params, requestId },
    perform: () => {
      try {
        return replyOf({ body: pageAt(cloud, url) }, requestId);
      } catch (error) {
        if (error instanceof AzureError) return refuse(error);
        throw error;
      }
    },
    fail: (fault) => refuse(errorOf(fault)),
    empty: () => replyOf({ body: pageOf([], null) }, requestId),
  };
}
