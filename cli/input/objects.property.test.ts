import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { parseFile } from './objects.js';

const read = (text: string) => parseFile('f', Buffer.from(text));
const valuesIn = (text: string) => read(text).objects.map(({ value }) => value);

const awkward = fc.string({
  unit: fc.constantFrom('{', '}', '"', '\\', '\n', '---', ' ', '#', ': ', 'a', 'é'),
});
const document = fc
  .dictionary(
    fc.stringMatching(/^k[a-z]{1,4}$/),
    fc.oneof(awkward, fc.integer(), fc.boolean(), fc.array(awkward)),
  )
  .map((spec) => ({ kind: 'Thing', spec: { ...spec } }));
const documents = fc.array(document, { minLength: 1, maxLength: 4 });
const asYaml = (value) => stringify(value, { version: '1.1', defaultStringType: 'QUOTE_DOUBLE' });

test('a stream of JSON objects gives each back, whatever their text holds', () => {
  fc.assert(
    fc.property(documents, fc.constantFrom('', ' ', '\n', '\r\n'), fc.nat(2), (values, gap, indent) => {
      expect(valuesIn(values.map((value) => JSON.stringify(value, null, indent)).join(gap))).toEqual(values);
    }),
  );
});

test('a broken YAML document is reported on its own line, and costs no other document', () => {
  const broken = fc.constantFrom('a: [', 'a: "open', 'a: b: c', 'a: *nowhere');
  fc.assert(
    fc.property(documents, broken, documents, (before, fault, after) => {
      const head = before.map((value) => `${asYaml(value)}---\n`).join('');
      const { objects, problems } = read(`${head}${fault}\n---\n${after.map(asYaml).join('---\n')}`);
      expect(objects.map(({ value }) => value)).toEqual([...before, ...after]);
      expect(problems.map(({ line }) => line)).toEqual([head.split('\n').length]);
    }),
  );
});

test('any bytes give objects or problems, and never a throw', () => {
  const unit = fc.constantFrom(...'{}[]"\':,-?&*!|>#%\t\n\n  a1', '---', '<<', 'kind: List\n', 'items');
  const bytes = fc.oneof(
    fc.uint8Array(),
    fc.string({ unit, maxLength: 30 }).map((text) => Buffer.from(text)),
  );
  fc.assert(
    fc.property(bytes, (input) => {
      for (const problem of parseFile('f', input).problems)
        expect(problem).toMatchObject({ file: 'f', message: expect.stringMatching(/\w/) });
    }),
    { numRuns: 500 },
  );
});
