import { InvalidArgumentError } from 'commander';
import { MAX_REPLICAS } from '../libs/resources/limits.js';
import { parseDuration } from '../libs/schema/duration.js';
import { DNS_LABEL } from '../libs/schema/names.js';
import { nearestName } from '../libs/schema/nearest.js';

export interface GlobalOptions {
  dataDir?: string;
  controller?: string;
  namespace?: string;
}

export interface SelectOptions extends GlobalOptions {
  filename?: string[];
  recursive?: boolean;
  selector?: string;
  fieldSelector?: string;
  all?: boolean;
  allNamespaces?: boolean;
  ignoreNotFound?: boolean;
}

export interface ChangeOptions {
  dryRun: 'none' | 'client' | 'server';
  yes?: boolean;
  wait?: boolean;
  /** In milliseconds, and 0 for no limit. */
  timeout: number;
}

export function parseTimeout(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined || ms < 0) throw new InvalidArgumentError('Give a duration such as 90s or 10m.');
  return ms;
}

export function parseReplicas(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_REPLICAS) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 0 to ${MAX_REPLICAS}.`);
}

export function parseNamespace(text: string): string {
  if (text === '' || DNS_LABEL.pattern.test(text)) return text;
  throw new InvalidArgumentError(`A namespace is ${DNS_LABEL.expected}.`);
}

/** An unset shell variable must not send a command to the usual Drover in place of the one that was meant. */
export function parseNonEmpty(text: string): string {
  if (text !== '') return text;
  throw new InvalidArgumentError('It must not be empty.');
}

/** Every `-l` must hold. If the last one won, a command would take objects that an earlier one rules out. */
export function joinSelectors(text: string, earlier = ''): string {
  return [earlier, text].filter((each) => each.trim() !== '').join(',');
}

/** For a flag that takes a list with commas, and may be repeated. */
export function joinLists(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((each) => parseNonEmpty(each.trim()))];
}

/** Commander suggests `cost` for `logs`. */
export function withoutFarGuess(message: string): string {
  return message.replace(
    /'-*([^'=\n]*)[^'\n]*'\n\(Did you mean (?:one of )?(.*)\?\)/,
    (whole, typed, guesses) => {
      const isClose = nearestName(
        typed,
        guesses.split(', ').map((each: string) => each.replace(/^-+/, '')),
      );
      return isClose ? whole : whole.slice(0, whole.indexOf('\n'));
    },
  );
}

const SHORT_SWITCHES: Record<string, string> = {
  '--all-namespaces': '-A',
  '--recursive': '-R',
  '--yes': '-y',
};
const SWITCH =
  /^(--(?:yes|wait|all|all-namespaces|recursive|no-headers|ignore-not-found|show-labels))=(true|false)$/;

/** Rewrites kubectl's spellings that commander lacks: `--wait=false`, `-o=json` and a bare `--dry-run`. */
export function normalizeArguments(args: string[]): string[] {
  let result: string[] = [];
  for (const [index, arg] of args.entries()) {
    if (arg === '--') return [...result, ...args.slice(index)];
    const [, flag, state] = SWITCH.exec(arg) ?? [];
    const [, short, value = ''] = /^(-[a-z])=(.*)$/s.exec(arg) ?? [];
    if (flag) {
      // The last mention wins, so that a script can override an alias.
      result = result.filter((each) => each !== flag && each !== SHORT_SWITCHES[flag]);
      if (state === 'true') result.push(flag);
    } else if (short) result.push(short, value);
    else if (arg === '--dry-run' && !/^(none|client|server)$/.test(args[index + 1] ?? ''))
      result.push(arg, 'server');
    else result.push(arg);
  }
  return result;
}
