import { expect, test } from 'vitest';
import { COLUMNS, formatAge } from './columns.js';

test.each([
  [-3, '0s'],
  [119, '119s'],
  [125, '2m5s'],
  [600, '10m'],
  [3.5 * 3600, '3h30m'],
  [47 * 3600, '47h'],
  [50 * 3600, '2d2h'],
  [400 * 86_400, '400d'],
  [Number.NaN, '<unknown>'],
])('%d seconds is %s', (seconds, text) => {
  expect(formatAge(seconds * 1000)).toBe(text);
});

test('a zero shows, and an absent count is blank', () => {
  const set = { metadata: { name: 'a', creationTimestamp: '1970-01-01T00:00:00Z' }, spec: { replicas: 0 } };
  expect(COLUMNS.MachineSet.map((column) => column.cell(set, 5000))).toEqual([
    'a',
    '0',
    '',
    '',
    '',
    '5s',
    '',
  ]);
});
