import { type Command, Option } from 'commander';
import { parseNonEmpty, parseTimeout } from '../options.js';

const INPUT_OPTIONS = ['recursive', 'selector'];

export function registerDoctor(program: Command): void {
  const doctor = program
    .command('doctor')
    .description('check this Drover against its accounts and its cluster; changes nothing without --launch')
    .option(
      '--launch <set>',
      'then launch one extra Machine of this MachineSet, see it join, and remove it',
      parseNonEmpty,
    )
    .option(
      '--timeout <duration>',
      'with --launch: for the Machine to join, and again for it to go (default: 15m)',
      parseTimeout,
    )
    .option(
      '--report <file>',
      'write a report without secrets or account details (with --launch: drover-doctor-TIME.json)',
      parseNonEmpty,
    )
    .addOption(new Option('-o, --output <format>', 'instead of text').choices(['json', 'yaml']));
  const ofApply = program.commands.find((command) => command.name() === 'apply')?.options ?? [];
  doctor.addOption(
    new Option('-f, --filename <path>', 'count these manifests as applied: a file, a folder or -').argParser(
      (path, earlier: string[] = []) => [...earlier, path],
    ),
  );
  for (const option of ofApply) if (INPUT_OPTIONS.includes(option.name())) doctor.addOption(option);
  doctor.action(async () =>
    (await import('./doctor.js')).runDoctor({
      ...doctor.optsWithGlobals(),
      version: program.version() ?? '',
    }),
  );
}
