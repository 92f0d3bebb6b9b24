import { Argument, type Command } from 'commander';

export function registerCompletion(program: Command): void {
  program
    .command('completion')
    .description('print the script that makes a shell complete commands, flags and names')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .action(async (shell) => (await import('./script.js')).printScript(shell));

  // The scripts call this on each Tab.
  program
    .command('complete', { hidden: true })
    .argument('[words...]')
    .action(async (words) => (await import('./complete.js')).complete(program, words));
}
