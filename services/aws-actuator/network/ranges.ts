export const MAX_ZONES = 7;
export const WIDEST_PREFIX = 16;
export const NARROWEST_PREFIX = 24;
const NARROWEST_SUBNET = 28;

interface Range {
  first: number;
  prefix: number;
}

const sizeOf = (prefix: number) => 2 ** (32 - prefix);

export function parseRange(cidr: string): Range {
  const [address = '', bits] = cidr.split('/');
  const value = address.split('.').reduce((sum, octet) => sum * 256 + Number(octet), 0);
  const prefix = Number(bits);
  return { first: value - (value % sizeOf(prefix)), prefix };
}

function part({ first, prefix }: Range, extraBits: number, index: number): string {
  const start = first + index * sizeOf(prefix + extraBits);
  return `${[24, 16, 8, 0].map((shift) => (start >>> shift) & 255).join('.')}/${prefix + extraBits}`;
}

/**
 * A zone's ranges follow from its index alone, so that a new zone moves nothing. Each private subnet
 * has an eighth, and the public ones share the last eighth, unless that would make them too small.
 */
export function subnetRanges(cidr: string, index: number): { private: string; public: string } {
  const range = parseRange(cidr);
  return range.prefix + 6 <= NARROWEST_SUBNET
    ? { private: part(range, 3, index), public: part(range, 6, 56 + index) }
    : { private: part(range, 4, index), public: part(range, 4, 8 + index) };
}

export function overlap(one: string, other: string): boolean {
  const [a, b] = [parseRange(one), parseRange(other)];
  return a.first < b.first + sizeOf(b.prefix) && b.first < a.first + sizeOf(a.prefix);
}
