import { groupBy } from '../util/collections.js';
import { listOf } from '../util/text.js';

/** Such as "2 m6i.large, 1 c6i.xlarge", the commonest first. An empty type is the template's. */
export function describeSizes(sizes: { instanceType: string }[]): string {
  return listOf(
    [...groupBy(sizes, ({ instanceType }) => instanceType)]
      .sort(([a, some], [b, others]) => others.length - some.length || (a < b ? -1 : 1))
      .map(([type, { length }]) => `${length} ${type || "of the template's size"}`),
  );
}
