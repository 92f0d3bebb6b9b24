import { type Command, Option } from 'commander';
import { parseNonEmpty, parseTimeout } from '../options.js';

const DEFAULT_TIMEOUT_MS = 15 * 60_000;

export function registerMoves(program: Command): void {
  const move = (name: string, description: string) =>
    program
      .command(name)
      .description(description)
      .argument('<set...>', 'machineset NAME..., or machineset/NAME...')
      .option('--all', 'every set in the namespace')
      .addOption(
        new Option('--dry-run <mode>', 'only show the plan; the bare flag will do')
          .choices(['none', 'client', 'server'])
          .default('none'),
      )
      .option('-y, --yes', 'do not ask')
      .addOption(
        new Option('--timeout <duration>', 'for each wait; 0 for no limit')
          .argParser(parseTimeout)
          .default(DEFAULT_TIMEOUT_MS, '15m'),
      );

  const adopt = move('adopt', "move a MachineSet from the cluster's Machine API to Drover, and touch no VM")
    .requiredOption('--kubeconfig <file>', "the cluster administrator's", parseNonEmpty)
    .option('--copy', 'load the set into an observe-only Drover, and only read the cluster');
  adopt.action(async (args) => (await import('./run.js')).runAdopt(args, adopt.optsWithGlobals()));

  const handBack = move(
    'hand-back',
    "move a MachineSet from Drover to the cluster's Machine API, and touch no VM",
  ).option(
    '--kubeconfig <file>',
    "the cluster administrator's; without it, the set is released and its manifests are printed",
    parseNonEmpty,
  );
  handBack.action(async (args) => (await import('./run.js')).runHandBack(args, handBack.optsWithGlobals()));
}
