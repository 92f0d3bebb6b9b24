import { OfferingPart } from '../gen/drover/v1/offerings.js';
import type { OfferingsEvent } from '../gen/drover/v1/offerings_log.js';
import type { FamilyEvent } from '../model/common/events.js';
import { describeError } from '../model/common/failures.js';
import { counted } from '../util/text.js';
import type { Summaries } from './summaries.js';

const PART_NAMES: Partial<Record<OfferingPart, string>> = {
  [OfferingPart.SHAPES]: 'instance types',
  [OfferingPart.ZONES]: 'zones',
  [OfferingPart.ON_DEMAND]: 'on-demand prices',
  [OfferingPart.SPOT]: 'spot prices',
};

export const describePart = (part: OfferingPart) => PART_NAMES[part] ?? 'offerings';

export const OFFERINGS_SUMMARIES: Summaries<FamilyEvent<OfferingsEvent>> = {
  offeringsChanged: ({ changed, retired }) => {
    const names = new Set(Object.values(changed ?? {}).flatMap((byType) => Object.keys(byType)));
    return `${counted(names.size, 'instance type')} changed, and ${retired.length} retired`;
  },
  offeringsRead: ({ parts }) => `Read ${parts.map(describePart).join(', ')}`,
  offeringsUnread: ({ part, error }) =>
    `Cannot read ${describePart(part)}${error ? `: ${describeError(error)}` : ''}`,
};
