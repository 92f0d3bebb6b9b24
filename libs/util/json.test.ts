import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson, jsonEqual } from './json.js';

const key = fc.constantFrom('a', 'constructor', '__proto__');
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(undefined, null, 0, '0'),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.array(fc.tuple(key, tie('value')), { maxLength: 2 }).map(Object.fromEntries),
  ),
}));

test('values are equal exactly when their canonical JSON is', () => {
  const agree = (a, b) => expect(jsonEqual(a, b)).toBe(canonicalJson(a) === canonicalJson(b));
  fc.assert(
    fc.property(value, value, (a, b) => {
      agree(a, b);
      agree(a, JSON.parse(canonicalJson(a)));
    }),
    { numRuns: 2000 },
  );
});
