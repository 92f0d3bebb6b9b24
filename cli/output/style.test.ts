import { expect, it } from 'vitest';
import { render, toned } from '../style.js';
import { wrapped } from './screen.js';
import { tableLines } from './table.js';

const LINE = ['a ', toned('bad', 'b\u001b[2J')];
const plain = (lines) => lines.map((line) => render(line, {}));

it('colours only a terminal, and never passes on an escape of the text', () => {
  expect(render(LINE, { isTTY: true }, { NO_COLOR: '' })).toBe('a \u001b[31mb\\u001b[2J\u001b[39m');
  for (const [isTTY, env] of [
    [false, {}],
    [true, { NO_COLOR: '1' }],
    [true, { TERM: 'dumb' }],
  ])
    expect(render(LINE, { isTTY }, env)).toBe('a b\\u001b[2J');
});

it('aligns by the text, and keeps the widths of a table that is printed in parts', () => {
  const widths = [];
  expect(
    plain(
      tableLines(
        [
          [toned('good', 'long'), 'x'],
          ['a', ''],
        ],
        widths,
      ),
    ),
  ).toEqual(['long   x', 'a']);
  expect(plain(tableLines([['b', 'y']], widths))).toEqual(['b      y']);
});

it('wraps under the first span, and breaks a word that is too long', () => {
  const rows = plain(wrapped(['Do: ', `one two three ${'x'.repeat(10)}`], 12));
  expect(rows.map((row) => row.trimEnd())).toEqual(['Do: one two', '    three', '    xxxxxxxx', '    xx']);
});
