import type { Account } from '../../gen/drover/v1/cloud.js';
import { Offerings, Shape } from '../../gen/drover/v1/offerings.js';
import { catalogRef, OFFERING_PARTS } from '../catalog/state.js';
import { event } from '../common/events.js';

/** `hourly` and `spot` may be left out, for a type whose price is unknown. */
export type Sold = Partial<Shape> & { hourly?: number; spot?: number; zones?: string[] };

const FEATURES = [
  'accelerated-networking',
  'bios',
  'encrypted-disks',
  'on-demand',
  'premium-disks',
  'spot',
  'uefi',
];

/** A type that suits any usual template. */
export const sold = (vcpus: number, gib: number, hourly?: number, rest: Sold = {}): Sold => ({
  vcpus,
  memoryMib: gib * 1024,
  hourly,
  ...rest,
});

export function offeringsFrom({ provider, region }: Account, types: Record<string, Sold>): Offerings {
  const everywhere = (provider === 'aws' ? ['a', 'b', 'c'] : ['-1', '-2', '-3']).map((end) => region + end);
  const offerings = Offerings.create();
  for (const [name, { hourly, spot, zones = everywhere, ...shape }] of Object.entries(types)) {
    offerings.shapes[name] = Shape.create({ architecture: 'amd64', features: FEATURES, ...shape });
    offerings.zones[name] = { names: ['', ...zones] };
    if (hourly) offerings.onDemand[name] = hourly;
    if (spot) offerings.spot[name] = { byZone: { '': spot }, steadyByZone: {} };
  }
  return offerings;
}

/** For `story.commit(...catalogCommit(accountOfSet(set), { 'm6i.large': sold(2, 8, 0.096) }))`. */
export function catalogCommit(account: Account, types: Record<string, Sold>, currency = 'USD') {
  const changed = { changed: offeringsFrom(account, types), retired: [], currency };
  const read = { parts: [...OFFERING_PARTS], region: account.region };
  const events = [
    event('offerings', { kind: { $case: 'offeringsChanged', value: changed } }),
    event('offerings', { kind: { $case: 'offeringsRead', value: read } }),
  ];
  return [catalogRef(account), events] as const;
}
