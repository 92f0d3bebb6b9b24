import { expect, it } from 'vitest';
import { Falls } from './heap.js';

function collectionsFor(sizes: number[]) {
  const falls = new Falls();
  return sizes.flatMap((size, look) => (falls.callsForCollection(size) ? look : []));
}

it('collects twice after a large fall has ended', () => {
  expect(collectionsFor([5, 50_000, 20_000, ...Array(30).fill(5)])).toEqual([4, 14]);
});

it.each([
  ['grows', [0, 5000, 50_000, 50_000]],
  ['loses less than half', [50_000, 30_000, 30_000]],
  ['was small', [900, 0, 0]],
])('does not pause a fleet that %s', (_, sizes) => {
  expect(collectionsFor(sizes)).toEqual([]);
});
