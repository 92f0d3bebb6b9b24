import { describe, expect, test } from 'vitest';
import { parseFile } from './objects.js';
import { formatProblem } from './problem.js';

function read(content: string | Buffer) {
  const { objects, problems } = parseFile('f', Buffer.from(content));
  return { objects, values: objects.map(({ value }) => value), problems: problems.map(formatProblem) };
}

describe('forms of input', () => {
  const two = 'kind: A\n---\nkind: B\n';
  const utf16 = Buffer.from(`\ufeff${two}`, 'utf16le');

  test.each([
    ['empty documents', '---\n# nothing\n---\nkind: A\n...\n--- # next\nkind: B\n---\n'],
    ['a directive', `%YAML 1.1\n---\n${two}`],
    ['CRLF and marks', '\ufeffkind: A\r\n\ufeff---\r\nkind: B\r\n'],
    ['UTF-16LE', utf16],
    ['UTF-16BE', Buffer.from(utf16).swap16()],
    ['a List', 'items:\n- kind: A\n- kind: List\n  items: [{kind: B}]\nkind: List'],
    ['a JSON stream', '{\n\t"kind": "A"\n}\n{"kind":"B"}'],
    ['a JSON array', '[{"kind":"A"},{"kind":"B"}]'],
  ])('%s', (_name, content) => {
    expect(read(content)).toMatchObject({ values: [{ kind: 'A' }, { kind: 'B' }], problems: [] });
  });

  test('braces in JSON strings do not split', () => {
    expect(read('{"a":"}{\\"}{"}{"b":1}').values).toEqual([{ a: '}{"}{' }, { b: 1 }]);
  });

  test('a typed list gives its items their type', () => {
    expect(read('{apiVersion: v, kind: MachineSetList, items: [{}]}').values).toEqual([
      { apiVersion: 'v', kind: 'MachineSet' },
    ]);
  });

  test('own keys win over merged ones, and earlier merges over later', () => {
    const [value] = read('a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}').values;
    expect(value).toMatchObject({ c: { x: 3, y: 1, z: 2 } });
  });

  test('__proto__ is a plain key', () => {
    expect(JSON.stringify(read('__proto__: {a: 1}').values)).toBe('[{"__proto__":{"a":1}}]');
  });
});

describe('scalars', () => {
  test('are read as kubectl reads them', () => {
    expect(read('v: [yes, Off, "no", ~, 0x10, 1_000, 1e3, 2024-01-02, 1:30, !!str 5, 1.2.3]').values).toEqual(
      [{ v: [true, false, 'no', null, 16, 1000, 1000, '2024-01-02', '1:30', '5', '1.2.3'] }],
    );
  });

  test("keep their spelling in a providerSpec's text fields", () => {
    const fields = 'publicIP: yes, natRule: 1, tags: {a: 0420, b: 1.10, c: 012345678901, on: no}';
    const value = { publicIP: true, natRule: 1, tags: { a: '0420', b: '1.10', c: '012345678901', on: 'no' } };
    expect(read(`spec: {providerSpec: {value: {${fields}}}}`).values).toEqual([
      { spec: { providerSpec: { value } } },
    ]);
  });
});

describe('faults', () => {
  test.each([
    ['a: 1\nb:\n  c: 1\n  c: 2', 'f:4: b.c: duplicate key, first given on line 3'],
    ['kind: A\nreplicas: 010', 'f:2: A: replicas: YAML reads 010 as the octal number 8'],
    ['a: &a [*a]', 'f:1: a[0]: no anchor &a'],
    ['```yaml\na: 1\n```', 'Markdown fence'],
    ['// note\n{"a": 1}\nb: 2', 'a comment starts'],
    ['a:\u00a01\nb: 2', 'no-break spaces'],
    ['a: !vault x', 'the YAML tag !vault'],
    ['a: {{ .Values.x }}', 'a template'],
    ['a:\n\tb: 1', 'f:2: not valid YAML'],
    [Buffer.from('a: 1\nb: caf\xe9', 'latin1'), 'f:2: not valid UTF-8'],
    [Buffer.from('\ufeffa: 1\nb: \ud83d', 'utf16le'), 'f:2: not valid UTF-8'],
    [Buffer.from('\ufeffa: 1\nb: 10', 'utf16le').subarray(0, -1), 'f:2: not valid UTF-8'],
    [Buffer.from('a: 1', 'utf16le'), 'f:1: holds a zero byte; if it is UTF-16'],
  ])('case %# is refused with its line', (content, problem) => {
    expect(read(content)).toMatchObject({ values: [], problems: [expect.stringContaining(problem)] });
  });

  test('a broken document costs only itself', () => {
    expect(read('kind: A\n---\nkind: "B\n---\nkind: C')).toMatchObject({
      values: [{ kind: 'A' }, { kind: 'C' }],
      problems: [expect.stringMatching(/^f:3: not valid YAML/)],
    });
  });

  test('a finding gets the line of its field, or of the nearest parent', () => {
    const { objects } = read(
      'a: 1\n---\nkind: List\nitems:\n- spec:\n    taints:\n    - key: a\n    - key: b',
    );
    const lineOf = (...path: string[]) => objects[1]?.locate({ path, message: '' }).line;
    expect([
      lineOf('spec', 'taints', '1', 'key'),
      lineOf('spec', 'taints', '0', 'effect'),
      lineOf('x'),
    ]).toEqual([8, 7, 5]);
  });

  const levels = (each: (below: string) => string) =>
    ['a0: &a0 x', ...Array.from({ length: 80 }, (_, n) => `a${n + 1}: &a${n + 1} [${each(`*a${n}`)}]`)].join(
      '\n',
    );

  test.each([
    ['an alias bomb', levels((below) => Array(9).fill(below).join()), 'aliases stand for more'],
    ['depth through aliases', levels((below) => below), 'nests more than 64'],
    ['deep brackets', '['.repeat(1_000_000), 'nests more than 64'],
    ['a flood of documents', '---\n'.repeat(20_000), 'more than 20000 documents'],
    ['deep dashes', '- '.repeat(1_000_000), 'nests more than 64'],
  ])('%s refuses the whole file', (_name, content, problem) => {
    expect(read(`kind: A\n---\n${content}`)).toMatchObject({
      values: [],
      problems: [expect.stringContaining(problem)],
    });
  });
});
