import { type Command, Option } from 'commander';
import { parseMoment } from '../commands/moment.js';
import { allNamespaces, noHeaders, selector } from '../flags.js';
import { joinLists, parseNonEmpty } from '../options.js';

const DEFAULT_SINCE = '1h';

const everywhere = () => allNamespaces().hideHelp();

/** Each command's code is loaded only when it runs. */
export function registerFleet(program: Command): void {
  const status = program
    .command('status')
    .description(
      'show the fleet, its cost, its removals and its troubles, in every namespace unless -n names one',
    )
    .option('-w, --watch', 'keep it up to date until Ctrl-C')
    .addOption(new Option('-o, --output <format>', 'instead of text').choices(['json', 'yaml']))
    .addOption(everywhere());
  status.action(async () => (await import('./status.js')).runStatus(status.optsWithGlobals()));

  const events = program
    .command('events')
    .description(
      'list the commits, failed cloud calls and refused writes, in every namespace unless -n names one',
    )
    .addOption(
      new Option('--since <time>', 'an RFC 3339 time, or a duration ago')
        .argParser((text) => parseMoment(text))
        .default(parseMoment(DEFAULT_SINCE), DEFAULT_SINCE),
    )
    .addOption(
      new Option('--until <time>', 'the same, for the end')
        .argParser((text) => parseMoment(text))
        .conflicts('watch'),
    )
    .addOption(
      new Option('--actor <name>', 'only what this user or service did; repeatable').argParser(
        (name, earlier: string[] = []) => [...earlier, parseNonEmpty(name)],
      ),
    )
    .option('--kind <kinds>', 'only objects of these kinds, with commas between them', joinLists)
    .option('--type <types>', 'only these events, such as WriteRefused,CloudCall', joinLists)
    .addOption(selector())
    .option('-w, --watch', 'go on with new ones until Ctrl-C')
    .addOption(
      new Option('-o, --output <format>', 'json gives one event a line').choices(['wide', 'json', 'jsonl']),
    )
    .addOption(noHeaders())
    .addOption(everywhere());
  events.action(async () => (await import('./events.js')).runEvents(events.optsWithGlobals()));
}
