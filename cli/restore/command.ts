import { type Command, Option } from 'commander';
import { natsUrl } from '../backup-file/command.js';
import { output } from '../flags.js';

export function registerRestore(program: Command): void {
  const restore = program
    .command('restore')
    .description('put a backup in place of the log; Drover then only observes until you confirm')
    .argument('[file]', 'or - for standard input; Drover must be stopped')
    .option('--replace', 'set an existing log aside, as a backup in the data folder')
    .addOption(natsUrl())
    .addOption(
      new Option(
        '--review',
        'with Drover running, show how the cloud differs from a restored or damaged log',
      ).conflicts('confirm'),
    )
    .option('--confirm', 'show them, accept them, and let Drover act')
    .addOption(
      new Option(
        '--repair',
        'with Drover stopped, move what is left of a damaged log into new files',
      ).conflicts(['review', 'confirm', 'replace', 'output']),
    )
    .addOption(output(['json', 'yaml']));
  restore.action(async (file) => {
    const { review, confirm, repair, replace, output: format } = restore.opts();
    if (repair) {
      if (file !== undefined) restore.error('error: --repair takes no file');
      return (await import('./repair.js')).runRepair(restore.optsWithGlobals());
    }
    if (review || confirm) {
      if (file !== undefined || replace)
        restore.error(
          'error: restore the file first, start Drover, and then give only --review or --confirm',
        );
      return (await import('./review.js')).runReview(restore.optsWithGlobals());
    }
    if (file === undefined) restore.error('error: give a backup file, --review, --confirm or --repair');
    if (format) restore.error('error: --output applies only to --review and --confirm');
    return (await import('./restore.js')).runRestore(file, restore.optsWithGlobals());
  });
}
