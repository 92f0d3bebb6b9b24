import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesWildcards } from './wildcards.js';

test('agrees with a regular expression', () => {
  const textOf = (letters: string) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
  const property = fc.property(textOf('ab*?'), textOf('ab'), (pattern, text) => {
    const regex = new RegExp(`^${pattern.replaceAll('?', '.').replaceAll('*', '.*')}$`);
    expect(matchesWildcards(pattern, text)).toBe(regex.test(text));
  });
  fc.assert(property, { numRuns: 1000 });
});
