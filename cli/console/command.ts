import { type Command, InvalidArgumentError } from 'commander';
import { parseDuration } from '../../libs/schema/duration.js';
import { parseNonEmpty } from '../options.js';

const LONGEST_MS = 720 * 3_600_000;

export function registerConsole(program: Command): void {
  const command = program
    .command('console')
    .description('print a link that signs in to the web console, which can only read')
    .option(
      '--valid-for <duration>',
      'how long the link, and a page opened with it, works (default: 12h)',
      parseLife,
    )
    .option('--url <address>', 'where your browser reaches the console (DROVER_CONSOLE_URL)', parseNonEmpty)
    .action(async () => (await import('./link.js')).printLink(command.optsWithGlobals()));
}

function parseLife(text: string): number {
  const ms = parseDuration(text) ?? 0;
  if (ms < 1000 || ms > LONGEST_MS) throw new InvalidArgumentError('Give a duration from 1s to 720h.');
  return ms;
}
