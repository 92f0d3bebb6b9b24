import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseQuantity } from './quantity.js';

test.each([
  ['0', 0],
  ['100m', 0.1],
  ['250u', 0.00025],
  ['5n', 5e-9],
  ['.5', 0.5],
  ['5.', 5],
  ['+1k', 1000],
  ['-1.5Gi', -1_610_612_736],
  ['129e6', 129_000_000],
  ['1E-3', 0.001],
  ['1E', 1e18],
  ['1Ei', 2 ** 60],
])('%s is %d', (text, value) => {
  expect(parseQuantity(text)).toBe(value);
});

test.each([
  '',
  ' 1',
  '1 ',
  '1\n',
  '.',
  'Gi',
  '1K',
  '1ki',
  '1GB',
  '1e',
  '1e1.5',
  '1e3Mi',
  '1.2.3',
  '0x10',
  '1e999',
])('%j is not a quantity', (text) => {
  expect(parseQuantity(text)).toBeUndefined();
});

test('each suffix is worth 1000 or 1024 of the one before', () => {
  const steps = (suffixes, factor) =>
    suffixes.slice(1).map((suffix, index) => [suffixes[index], suffix, factor]);
  const step = fc.constantFrom(
    ...steps(['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'], 1000),
    ...steps(['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'], 1024),
  );
  fc.assert(
    fc.property(fc.integer({ min: 1 }), step, (count, [smaller, larger, factor]) => {
      expect(parseQuantity(`${count}${larger}`)).toBeGreaterThan(0);
      expect(parseQuantity(`${count}${larger}`)).toBe(parseQuantity(`${count * factor}${smaller}`));
    }),
  );
});

test('a printed number reads back exactly', () => {
  fc.assert(
    fc.property(fc.double({ min: Number.MIN_VALUE, noNaN: true, noDefaultInfinity: true }), (value) => {
      expect(parseQuantity(String(value))).toBe(value);
    }),
  );
});

test('any text gives a finite number or nothing', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'0159.+-eEKMimk ') }), (text) => {
      expect(Number.isFinite(parseQuantity(text) ?? 0)).toBe(true);
    }),
  );
});
