import { ErrorClass } from '../gen/drover/v1/cloud.js';
import { ListedOfferings, type OfferingPart, Offerings } from '../gen/drover/v1/offerings.js';
import { asFailure, fault } from './failure.js';

/** Calls that give these parts together. */
export interface OfferingsReader {
  parts: OfferingPart[];
  read(): Promise<Partial<Offerings> & { currency?: string }>;
}

/** One reader at a time, so that launches keep their share of every limit. One that fails costs only its own parts. */
export async function readOfferings(
  region: string,
  wanted: OfferingPart[],
  readers: OfferingsReader[],
): Promise<ListedOfferings> {
  const listed = ListedOfferings.create({ region });
  let offerings = Offerings.create();
  for (const { parts, read } of readers.filter((each) => each.parts.some((part) => wanted.includes(part)))) {
    try {
      const { currency, ...found } = await read();
      offerings = { ...offerings, ...found };
      listed.currency ||= currency ?? '';
      listed.read.push(...parts);
    } catch (thrown) {
      const { error } = asFailure(thrown);
      listed.unread.push(...parts.map((part) => ({ part, error })));
    }
  }
  return { ...listed, offerings };
}

/** No call is made: a price service of the public cloud must not be reached by one who has pointed Drover elsewhere. */
export const noPriceService = (message: string) => fault(ErrorClass.INVALID, 'NoPriceService', message);

/** Undefined unless it is above zero. */
export function priceFrom(given: unknown): number | undefined {
  const price = typeof given === 'string' || typeof given === 'number' ? Number(given) : 0;
  return price > 0 && Number.isFinite(price) ? price : undefined;
}
