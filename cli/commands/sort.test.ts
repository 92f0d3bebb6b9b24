import { expect, it } from 'vitest';
import { parseSortPath, sortedBy } from './sort.js';

it.each([
  ['.metadata.name', ['metadata', 'name']],
  ['{.spec.taints[0].key}', ['spec', 'taints', '0', 'key']],
  ['metadata.labels.example\\.com/pool', ['metadata', 'labels', 'example.com/pool']],
  [".metadata.labels['example.com/pool']", ['metadata', 'labels', 'example.com/pool']],
])('reads %s', (text, path) => {
  expect(parseSortPath(text)).toEqual(path);
});

it.each(['', '.', '.a..b', '.items[*].name', '.a[?(@.b)]'])('refuses "%s"', (text) => {
  expect(() => parseSortPath(text)).toThrow('one field');
});

it('sorts numbers and names as people count, with a missing field first', () => {
  const sorted = (...values) =>
    sortedBy(
      values.map((a) => ({ a })),
      ['a'],
    ).map(({ a }) => a);
  expect(sorted(10, undefined, 9, -1)).toEqual([undefined, -1, 9, 10]);
  expect(sorted('w10', 'w2')).toEqual(['w2', 'w10']);
  expect(() => sorted(undefined)).toThrow('none of the objects');
  expect(() => sorted({})).toThrow('a map or a list');
});
