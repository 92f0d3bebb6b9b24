import type { Command, Option } from 'commander';

/** A command line as far as it has been typed. */
export interface Typed {
  command: Command;
  operands: string[];
  /** By the option's attribute name. */
  values: Record<string, string>;
  /** The option whose value the last word is. */
  awaiting?: Option;
  last: string;
}

/** Commander's own parser refuses a line that is unfinished. */
export function readWords(program: Command, words: string[]): Typed {
  const typed: Typed = { command: program, operands: [], values: {}, last: words.at(-1) ?? '' };
  for (const word of words.slice(0, -1)) {
    if (typed.awaiting) {
      typed.values[typed.awaiting.attributeName()] = word;
      typed.awaiting = undefined;
    } else if (word.startsWith('-')) {
      const [, flag, value] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
      const option = [...typed.command.options, ...program.options].find(
        ({ long, short }) => flag === long || flag === short,
      );
      if (option?.required && value === undefined) typed.awaiting = option;
      else if (option) typed.values[option.attributeName()] = value ?? 'true';
    } else {
      const subcommand = typed.command.commands.find((each) => each.name() === word);
      if (subcommand) typed.command = subcommand;
      else typed.operands.push(word);
    }
  }
  return typed;
}
