import { type Command, Option } from 'commander';
import {
  allNamespaces,
  fieldSelector,
  filename,
  ignoreNotFound,
  noHeaders,
  output,
  recursive,
  selector,
} from '../flags.js';
import { joinLists, parseReplicas, parseTimeout } from '../options.js';
import { warn } from '../terminal.js';
import { parseMoment } from './moment.js';
import { parseSortPath } from './sort.js';

const DEFAULT_TIMEOUT = '15m';
const TARGETS = 'KIND[,KIND...] [NAME...], or KIND/NAME...';

const ONLY_FOR_OBJECTS = [
  'at',
  'field-selector',
  'sort-by',
  'show-labels',
  'label-columns',
  'watch',
  'watch-only',
  'output-watch-events',
];

function changing(command: Command, until: string): Command {
  return command
    .addOption(
      new Option('--dry-run <mode>', 'change nothing; the bare flag means server')
        .choices(['none', 'client', 'server'])
        .default('none'),
    )
    .option('-y, --yes', 'at a terminal, do not ask before ending or starting many VMs')
    .option('--wait', `show progress until ${until}`)
    .addOption(
      new Option('--timeout <duration>', 'how long --wait waits; 0 for no limit')
        .argParser(parseTimeout)
        .default(parseTimeout(DEFAULT_TIMEOUT), DEFAULT_TIMEOUT),
    )
    .hook('preAction', () => {
      // kubectl's delete waits unasked, so a script written for it would go on too early.
      if (command.getOptionValueSource('timeout') === 'cli' && !command.opts().wait)
        warn('--timeout has no effect without --wait');
    });
}

/** Each command's code is loaded only when it runs, so that `--help` and `get` start quickly. */
export function registerObjectCommands(program: Command): void {
  const apply = program
    .command('apply')
    .description('create or update objects from manifests')
    .addOption(filename().makeOptionMandatory())
    .addOption(recursive())
    .addOption(selector())
    .addOption(
      new Option('--validate [mode]', 'what an unknown field does')
        .choices(['strict', 'warn', 'ignore', 'true', 'false'])
        .preset('strict')
        .default('warn'),
    );
  changing(apply, 'the Machines are provisioned').action(async () =>
    (await import('./apply.js')).runApply(apply.optsWithGlobals()),
  );

  const get = program
    .command('get')
    .description('show objects, removals or strays')
    .argument('[objects...]', TARGETS)
    .addOption(output(['wide', 'json', 'yaml', 'name']))
    .addOption(selector())
    .addOption(fieldSelector())
    .addOption(allNamespaces())
    .addOption(filename())
    .addOption(recursive())
    .addOption(noHeaders())
    .option('--sort-by <field>', 'such as .metadata.creationTimestamp', parseSortPath)
    .option('--show-labels', 'add a column with all labels')
    .option('-L, --label-columns <labels>', 'add a column for each of these labels', joinLists)
    .addOption(
      new Option('-w, --watch', 'print each object again when it changes, until Ctrl-C').conflicts('at'),
    )
    .addOption(new Option('--watch-only', 'as --watch, without the first list').conflicts('at'))
    .option('--output-watch-events', 'say whether each was ADDED, MODIFIED or DELETED')
    .addOption(ignoreNotFound())
    .option('--at <time>', 'as they were at an RFC 3339 time, or a duration ago', (text) =>
      parseMoment(text),
    );
  get.action(async (args) => {
    const report = /^(stray|removal)s?$/i.exec(args[0] ?? '')?.[1]?.toLowerCase();
    if (!report) return (await import('./get.js')).runGet(args, get.optsWithGlobals());
    if (args.length > 1) get.error(`error: ${report}s cannot be chosen by name`);
    const unfit = get.options.find(
      (each) => ONLY_FOR_OBJECTS.includes(each.name()) && each.attributeName() in get.opts(),
    );
    if (unfit) get.error(`error: ${unfit.long} does not apply to ${report}s`);
    return report === 'stray'
      ? (await import('../observe-only/strays.js')).runGetStrays(get.optsWithGlobals())
      : (await import('./removals.js')).runGetRemovals(get.optsWithGlobals());
  });

  const scale = program
    .command('scale')
    .description('set the number of Machines in a MachineSet')
    .argument('[sets...]', 'machineset NAME..., or machineset/NAME...')
    .requiredOption('--replicas <count>', 'the new number', parseReplicas)
    .addOption(selector())
    .option('--all', 'every MachineSet in the namespace')
    .addOption(filename())
    .addOption(recursive());
  changing(scale, 'the set has that many provisioned Machines').action(async (args) =>
    (await import('./scale.js')).runScale(args, scale.optsWithGlobals()),
  );

  const remove = program
    .command('delete')
    .description('delete objects, and with a Machine its VM')
    .argument('[objects...]', TARGETS)
    .addOption(filename())
    .addOption(recursive())
    .addOption(selector())
    .addOption(fieldSelector())
    .option('--all', 'every object of the kind in the namespace')
    .addOption(allNamespaces())
    .addOption(ignoreNotFound())
    .addOption(
      new Option('--cascade <mode>', "what becomes of a set's Machines")
        .choices(['background', 'foreground', 'orphan'])
        .default('background'),
    );
  changing(remove, 'the objects and their Machines are gone').action(async (args) =>
    (await import('./delete.js')).runDelete(args, remove.optsWithGlobals()),
  );

  const history = program
    .command('history')
    .description('show the events and cloud calls of an object, even a deleted one')
    .argument('<object...>', 'KIND NAME, or KIND/NAME')
    .addOption(output(['wide', 'json', 'yaml']))
    .option('--no-calls', 'leave out the cloud calls')
    .addOption(noHeaders());
  history.action(async (args) => (await import('./history.js')).runHistory(args, history.optsWithGlobals()));
}
