import { type Command, Option } from 'commander';

export const natsUrl = () =>
  new Option('--nats-url <url>', 'a NATS server that runs apart from the data folder (DROVER_NATS_URL)');

export function registerBackup(program: Command): void {
  const backup = program
    .command('backup')
    .description('copy the log into a file, whether Drover is running or not')
    .argument('[file]', 'or - for standard output (default: drover-TIME.backup)')
    .addOption(natsUrl());
  backup.action(async (file) => (await import('./backup.js')).runBackup(file, backup.optsWithGlobals()));
}
