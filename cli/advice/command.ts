import { type Command, Option } from 'commander';

const INPUT_OPTIONS = ['filename', 'recursive', 'selector', 'validate'];

const output = () => new Option('-o, --output <format>', 'instead of text').choices(['json', 'yaml']);

/** Each command's code is loaded only when it runs. */
export function registerAdvice(program: Command): void {
  const explain = program
    .command('explain')
    .description('say what an object, a Node or a Pod waits for and what to do, or who removed it')
    .argument('<object...>', 'KIND NAME, or KIND/NAME')
    .addOption(output());
  explain.action(async (args) => (await import('./explain.js')).runExplain(args, explain.optsWithGlobals()));

  const plan = program
    .command('plan')
    .description('show what an apply would do, and check it against the clouds; changes nothing');
  const ofApply = program.commands.find((command) => command.name() === 'apply')?.options ?? [];
  for (const option of ofApply) if (INPUT_OPTIONS.includes(option.name())) plan.addOption(option);
  plan.addOption(output());
  plan.action(async () => (await import('./plan.js')).runPlan(plan.optsWithGlobals()));
}
