import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDuration } from './duration.js';

test.each([
  ['0', 0],
  ['300s', 300_000],
  ['1.5h', 5_400_000],
  ['-2m', -120_000],
  ['.5s', 500],
])('reads %s', (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each(['', '5', '1d', '5 s', 's', '1h-5m', '1e3s'])('refuses "%s"', (text) => {
  expect(parseDuration(text)).toBeUndefined();
});

test('parts add up, and anything after them is refused', () => {
  const amount = fc.nat(10_000);
  fc.assert(
    fc.property(amount, amount, amount, amount, fc.constantFrom(' ', 'x', '7', '\n'), (h, m, s, ms, rest) => {
      const text = `${h}h${m}m${s}s${ms}ms`;
      expect(parseDuration(text)).toBe(((h * 60 + m) * 60 + s) * 1000 + ms);
      expect(parseDuration(text + rest)).toBeUndefined();
    }),
  );
});
