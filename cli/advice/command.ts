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

  const cost = program
    .command('cost')
    .description('show what the fleet costs, what of that is idle, and the cheaper layout within reach')
    .option(
      '--instance-types <patterns>',
      'plan as if every set could choose among these, such as "m6i.*,c6i.*"',
    )
    .addOption(output());
  cost.action(async () => (await import('./cost.js')).runCost(cost.optsWithGlobals()));
}
