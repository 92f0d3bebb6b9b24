// Output that is drawn again in place. Only for a stream that `isScreen`.
import { clearLine, clearScreenDown, cursorTo } from 'node:readline';
import { type Line, render, textOf, toned } from '../style.js';

/** A pseudo-terminal may report no size. */
const USUAL = { columns: 80, rows: 24 };
const NARROWEST = 20;

const { stdout } = process;

/** One less than the terminal has, since some move to the next row on the last column. */
export const screenWidth = () => Math.max(NARROWEST, (stdout.columns || USUAL.columns) - 1);

/** Breaks at spaces where it can, and indents what follows the first row as deep as the first span is long. */
export function wrapped(line: Line, width: number): Line[] {
  const lead = line.length > 1 ? textOf(line[0] ?? '').length : 0;
  const indent = lead < width / 2 ? lead : 0;
  const rows: Line[] = [[]];
  let used = 0;
  for (const span of line) {
    const tone = typeof span === 'string' ? undefined : span.tone;
    for (const word of textOf(span).match(new RegExp(`\\S{1,${width - indent}}| +`, 'gu')) ?? []) {
      if (used + word.length > width) {
        if (word.startsWith(' ')) {
          used = width;
          continue;
        }
        rows.push([' '.repeat(indent)]);
        used = indent;
      }
      const [row = [], previous = row.at(-1)] = [rows.at(-1)];
      if (typeof previous === 'object' && previous.tone === tone) previous.text += word;
      else row.push(toned(tone, word));
      used += word.length;
    }
  }
  return rows;
}

/** Replaces the line that the cursor is on. */
export function redrawLine(text: string): void {
  const [whole, width] = [textOf(text), screenWidth()];
  cursorTo(stdout, 0);
  stdout.write(whole.length > width ? `${whole.slice(0, width - 3)}...` : whole);
  clearLine(stdout, 1);
}

/** Replaces all that the terminal shows, with as many rows as fit. */
export function redrawScreen(lines: Line[]): void {
  const rows = lines.flatMap((line) => wrapped(line, screenWidth()));
  const room = Math.max(2, (stdout.rows || USUAL.rows) - 1);
  const rest = [toned('faint', `... and ${rows.length - room + 1} more lines`)];
  const shown = rows.length > room ? [...rows.slice(0, room - 1), rest] : rows;
  stdout.cork();
  cursorTo(stdout, 0, 0);
  clearScreenDown(stdout);
  for (const row of shown) stdout.write(`${render(row, stdout)}\n`);
  stdout.uncork();
}
