import type { Command } from 'commander';
import { output } from '../flags.js';

export function registerWithheld(program: Command): void {
  const withheld = program
    .command('withheld')
    .description('show what Drover would do if it were not observe-only')
    .addOption(output(['json', 'yaml']));
  withheld.action(async () => (await import('./withheld.js')).runWithheld(withheld.optsWithGlobals()));
}
