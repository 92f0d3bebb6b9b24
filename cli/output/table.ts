import { printable } from '../../libs/util/printable.js';

const GAP = 3;

/** Aligns columns as kubectl does. */
export function formatTable(rows: string[][]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, cell.length);
  }
  const line = (row: string[]) => row.map((cell, index) => cell.padEnd((widths[index] ?? 0) + GAP)).join('');
  return cells.map((row) => line(row).trimEnd()).join('\n');
}
