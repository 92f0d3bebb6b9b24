import { type Command, Option } from 'commander';

const output = () => new Option('-o, --output <format>', 'instead of a table').choices(['json', 'yaml']);
const natsUrl = () =>
  new Option('--nats-url <url>', 'a NATS server that runs apart from the data folder (DROVER_NATS_URL)');

/** Each command's code is loaded only when it runs. */
export function registerOversight(program: Command): void {
  const withheld = program
    .command('withheld')
    .description('show what Drover would do if it were not observe-only')
    .addOption(output());
  withheld.action(async () => (await import('./withheld.js')).runWithheld(withheld.optsWithGlobals()));

  const backup = program
    .command('backup')
    .description('copy the log into a file, whether Drover is running or not')
    .argument('[file]', 'or - for standard output (default: drover-TIME.backup)')
    .addOption(natsUrl());
  backup.action(async (file) => (await import('./backup.js')).runBackup(file, backup.optsWithGlobals()));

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
    .addOption(output());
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
