import { addressText, type Range, rangeOf } from '../../../libs/resources/cidr.js';

export const WIDEST_PREFIX = 16;
export const NARROWEST_PREFIX = 24;
const NARROWEST_SUBNET = 28;

function part({ first, prefix }: Range, extraBits: number, index: number): string {
  const start = first + index * 2 ** (32 - prefix - extraBits);
  return `${addressText(start)}/${prefix + extraBits}`;
}

/**
 * A zone's ranges follow from its index alone, so that a new zone moves nothing. Each private subnet
 * has an eighth, and the public ones share the last eighth, unless that would make them too small.
 */
export function subnetRanges(cidr: string, index: number): { private: string; public: string } {
  const range = rangeOf(cidr);
  return range.prefix + 6 <= NARROWEST_SUBNET
    ? { private: part(range, 3, index), public: part(range, 6, 56 + index) }
    : { private: part(range, 4, index), public: part(range, 4, 8 + index) };
}
