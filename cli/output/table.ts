import { type Line, type Span, textOf } from '../style.js';

const GAP = 3;

/** Aligns columns as kubectl does. A table that is printed in parts passes the same `widths`, which only grow. */
export function tableLines(rows: Span[][], widths: number[] = []): Line[] {
  for (const row of rows)
    for (const [index, cell] of row.entries())
      widths[index] = Math.max(widths[index] ?? 0, textOf(cell).length);
  return rows.map((row) => {
    const last = row.findLastIndex((cell) => textOf(cell) !== '');
    const padding = (cell: Span, index: number) =>
      ' '.repeat((widths[index] ?? 0) + GAP - textOf(cell).length);
    return row
      .slice(0, last + 1)
      .flatMap((cell, index) => (index < last ? [cell, padding(cell, index)] : [cell]));
  });
}

export function formatTable(rows: string[][]): string {
  return tableLines(rows)
    .map((line) => line.map(textOf).join(''))
    .join('\n');
}
