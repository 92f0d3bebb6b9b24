import { expect, test } from 'vitest';
import { MAX_ZONES } from '../../../libs/providers/aws/network.js';
import { overlap, rangeOf } from '../../../libs/resources/cidr.js';
import { subnetRanges } from './ranges.js';

test.each([
  ['10.0.0.0/16', 0, '10.0.0.0/19', '10.0.224.0/22'],
  ['10.0.0.0/16', 6, '10.0.192.0/19', '10.0.248.0/22'],
  ['172.31.4.0/22', 1, '172.31.4.128/25', '172.31.7.144/28'],
  ['192.168.1.0/24', 6, '192.168.1.96/28', '192.168.1.224/28'],
])('%s gives zone %i the ranges %s and %s', (cidr, index, inner, outer) => {
  expect(subnetRanges(cidr, index)).toEqual({ private: inner, public: outer });
});

test.each([16, 17, 18, 19, 20, 21, 22, 23, 24])(
  'a /%i holds every subnet, apart and no smaller than /28',
  (bits) => {
    const cidr = `192.168.0.0/${bits}`;
    const all = Array.from({ length: MAX_ZONES }, (_, index) =>
      Object.values(subnetRanges(cidr, index)),
    ).flat();
    for (const range of all) {
      expect(overlap(rangeOf(range), rangeOf(cidr))).toBe(true);
      expect(rangeOf(range).prefix).toBeLessThanOrEqual(28);
      expect(all.filter((other) => overlap(rangeOf(range), rangeOf(other)))).toEqual([range]);
    }
  },
);
