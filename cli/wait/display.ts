// Shows a wait: as one line that is drawn again on a terminal, and elsewhere as a line for each change.
import { formatAge } from '../../libs/resources/columns.js';
import { redrawLine } from '../output/screen.js';
import { isScreen, toned } from '../style.js';
import { printStyled } from '../terminal.js';
import type { Progress } from './progress.js';

export class WaitDisplay {
  readonly #isLive = isScreen(process.stdout);
  readonly #began = performance.now();
  #isDrawn = false;

  change(label: string, before: Progress | undefined, { state, summary, obstacles }: Progress): void {
    const fresh = obstacles.filter((obstacle) => !before?.obstacles.includes(obstacle));
    const isNews = this.#isLive ? state === 'done' : summary !== before?.summary;
    if (!isNews && fresh.length === 0) return;
    this.clear();
    const tone = state === 'done' ? 'good' : undefined;
    printStyled([
      [toned(tone, `${label}: ${summary}`)],
      ...fresh.map((each) => [toned('caution', `  ${each}`)]),
    ]);
  }

  /** `waiting` has a label and a summary for each object. */
  tick([first, ...others]: string[]): void {
    if (!this.#isLive || first === undefined) return;
    const more = others.length > 0 ? `, and ${others.length} more` : '';
    redrawLine(`[${formatAge(performance.now() - this.#began)}] ${first}${more}`);
    this.#isDrawn = true;
  }

  /** Before anything else is written. */
  clear(): void {
    if (this.#isDrawn) redrawLine('');
    this.#isDrawn = false;
  }
}
