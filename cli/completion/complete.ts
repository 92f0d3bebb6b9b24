// Answers a shell's Tab: describes the commands to the library, with the names that fit here.
import { type Complete, RootCommand, ShellCompDirective, type Command as TabCommand } from '@bomb.sh/tab';
import type { Command } from 'commander';
import { print } from '../terminal.js';
import { kindNames, namespacesFor, objectsFor } from './objects.js';
import { readWords, type Typed } from './words.js';

/** The names of values that may be a path. Those of `up` are all called `value`. */
const PATH = /^(?:file|folder|path|value)$/;

const offering = (values: readonly string[]) => (offer: Complete) => {
  for (const value of values) offer(value, '');
};

export async function complete(program: Command, words: string[]): Promise<void> {
  const typed = readWords(program, words);
  if (wantsPath(typed)) return print(`:${ShellCompDirective.ShellCompDirectiveDefault}`);
  const { awaiting, last } = typed;
  const objects = awaiting || last.startsWith('-') ? [] : await objectsFor(typed);
  const values: Record<string, string[]> = {
    '--kind': kindNames(),
    '--namespace': awaiting?.long === '--namespace' ? await namespacesFor(typed) : [],
  };

  const root = new RootCommand();
  root.optionLookupMode = 'parent-first';
  const describe = (command: Command, described: TabCommand) => {
    const help = command.createHelp();
    for (const { long = '', short, description, required, argChoices } of help.visibleOptions(command)) {
      const [name, alias] = [long.slice(2), short?.slice(1)];
      if (required) described.option(name, description, offering(argChoices ?? values[long] ?? []), alias);
      else described.option(name, description, alias);
    }
    for (const argument of command.registeredArguments)
      described.argument(argument.name(), offering(argument.argChoices ?? objects), argument.variadic);
    for (const child of help.visibleCommands(command))
      describe(child, root.command(`${described.value} ${child.name()}`.trim(), child.description()));
  };
  describe(program, root);
  root.parse([...words]);
}

function wantsPath({ command, awaiting, last }: Typed): boolean {
  if (last.startsWith('-')) return false;
  return PATH.test(
    (awaiting ? /<(\w+)/.exec(awaiting.flags)?.[1] : command.registeredArguments[0]?.name()) ?? '',
  );
}
