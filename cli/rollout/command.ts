import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseTimeout } from '../options.js';

function parseRevision(text: string): number {
  if (!/^\d{1,15}$/.test(text))
    throw new InvalidArgumentError('It must be a number that "rollout history" lists.');
  return Number(text);
}

export function registerRollout(program: Command): void {
  const rollout = program.command('rollout').description("follow and steer a MachineSet's rollouts");
  const subcommand = (name: string, description: string) =>
    rollout
      .command(name)
      .description(description)
      .argument('<set...>', 'machineset NAME, or machineset/NAME');

  const status = subcommand('status', 'wait until the rollout has ended, and fail if it stalls')
    .addOption(
      new Option('-w, --watch [bool]', 'with false, show the status and do not wait')
        .choices(['true', 'false'])
        .preset('true')
        .default('true'),
    )
    .addOption(
      new Option('--timeout <duration>', 'how long to wait; 0 for no limit')
        .argParser(parseTimeout)
        .default(0),
    );
  status.action(async (args) => (await import('./status.js')).runStatus(args, status.optsWithGlobals()));

  const history = subcommand('history', 'list the templates that the set has had')
    .option('--revision <number>', 'print this template', parseRevision)
    .addOption(new Option('-o, --output <format>', 'instead of a table').choices(['json', 'yaml']));
  history.action(async (args) =>
    (await import('./history.js')).runRolloutHistory(args, history.optsWithGlobals()),
  );

  const changes = {
    undo: subcommand('undo', 'go back to an earlier template, and change nothing else').option(
      '--to-revision <number>',
      'the template to go back to; by default the one before',
      parseRevision,
    ),
    pause: subcommand('pause', 'hold the rollout, and replacements for a newer image'),
    resume: subcommand('resume', 'let a paused rollout go on'),
    restart: subcommand('restart', 'replace every Machine of the set'),
  };
  for (const name of ['undo', 'pause', 'resume', 'restart'] as const) {
    const command = changes[name].addOption(
      new Option('--dry-run <mode>', 'change nothing; the bare flag means server')
        .choices(['none', 'client', 'server'])
        .default('none'),
    );
    command.action(async (args) => (await import('./change.js'))[name](args, command.optsWithGlobals()));
  }
}
