import { parseArgs } from 'node:util';
import { parseDuration } from '../schema/duration.js';
import { messageOf, UserError } from '../util/errors.js';

/** One setting. Its key `fooBar` gives the flag `--foo-bar` and the variable `DROVER_FOO_BAR`. */
export interface Setting<T> {
  help: string;
  /** As a user would type it. */
  fallback: string;
  /** Completes "must be ...". */
  expected: string;
  /** What the flag means with no value after it. Without this, it needs one. */
  bare?: string;
  /** Gives undefined for a value that is not acceptable. */
  parse(text: string): T | undefined;
}

export type SettingTable = Record<string, Setting<unknown>>;
export type SettingValues<Table extends SettingTable> = {
  [Key in keyof Table]: Table[Key] extends Setting<infer T> ? T : never;
};

export interface HostPort {
  host: string;
  port: number;
}

// Node's timers overflow a little past 24 days.
const LONGEST_DURATION_MS = 24 * 24 * 3_600_000;

const BOOLEANS = new Map(Object.entries({ true: true, 1: true, false: false, 0: false }));

export const setting = {
  text: (fallback: string, help: string): Setting<string> => ({
    help,
    fallback,
    expected: 'text',
    parse: (text) => text,
  }),

  /** Off unless it is turned on. */
  boolean: (help: string): Setting<boolean> => ({
    help,
    fallback: 'false',
    bare: 'true',
    expected: 'true or false',
    parse: (text) => BOOLEANS.get(text.toLowerCase()),
  }),

  choice: <T extends string>(choices: readonly T[], fallback: T, help: string): Setting<T> => ({
    help,
    fallback,
    expected: `one of ${choices.join(', ')}`,
    parse: (text) => choices.find((choice) => choice === text),
  }),

  /** In whole milliseconds. */
  duration: (fallback: string, help: string): Setting<number> => ({
    help,
    fallback,
    expected: 'a duration from 1ms to 576h, such as 500ms, 20s or 1h30m',
    parse: (text) => {
      const ms = Math.round(parseDuration(text) ?? 0);
      return ms >= 1 && ms <= LONGEST_DURATION_MS ? ms : undefined;
    },
  }),

  /** As `age`, where 0 means never. */
  period: (fallback: string, help: string): Setting<number> => ({
    help,
    fallback,
    expected: 'a duration of at least 1ms, such as 30m or 6h, or 0',
    parse: (text) => {
      const ms = parseDuration(text) ?? -1;
      return ms === 0 || ms >= 1 ? Math.round(ms) : undefined;
    },
  }),

  /** As `duration`, for one that is only compared with times and never given to a timer. */
  age: (fallback: string, help: string): Setting<number> => ({
    help,
    fallback,
    expected: 'a duration of at least 1ms, such as 90m or 720h',
    parse: (text) => {
      const ms = Math.round(parseDuration(text) ?? 0);
      return ms >= 1 ? ms : undefined;
    },
  }),

  positiveNumber: (fallback: string, help: string): Setting<number> => ({
    help,
    fallback,
    expected: 'a number above 0',
    parse: (text) => (Number.isFinite(Number(text)) && Number(text) > 0 ? Number(text) : undefined),
  }),

  /** Empty unless set. */
  httpsUrl: (help: string): Setting<string> => ({
    help,
    fallback: '',
    expected: 'an https:// URL',
    parse: (text) =>
      text === '' || (/^https:\/\/[^\s@]+$/i.test(text) && URL.canParse(text)) ? text : undefined,
  }),

  /** Empty unless set. Given back without a slash at its end. */
  origin: (help: string): Setting<string> => ({
    help,
    fallback: '',
    expected: 'an http:// or https:// URL with no path',
    parse: (text) => {
      if (text === '') return text;
      return /^https?:\/\/[^\s/?#@]+\/?$/i.test(text) && URL.canParse(text)
        ? new URL(text).origin
        : undefined;
    },
  }),

  /** Empty unless set. The ids are given back in lower case. */
  ids: (form: RegExp, expected: string, help: string): Setting<string[]> => ({
    help,
    fallback: '',
    expected: `${expected}, separated by commas`,
    parse: (text) => {
      const ids = text === '' ? [] : splitAddresses(text.toLowerCase());
      return ids.every((id) => form.test(id)) ? ids : undefined;
    },
  }),

  address: (fallback: string, help: string): Setting<HostPort> => ({
    help,
    fallback,
    expected: 'HOST:PORT',
    parse: parseHostPort,
  }),

  /** Of a service's replicas, in the order of preference. */
  addresses: (fallback: string, help: string): Setting<string> => ({
    help,
    fallback,
    expected: 'HOST:PORT, or several separated by commas',
    parse: (text) => (splitAddresses(text).every(parseHostPort) ? text : undefined),
  }),

  wholeNumber: (fallback: string, [least, most]: [number, number], help: string): Setting<number> => ({
    help,
    fallback,
    expected: `a whole number from ${least} to ${most}`,
    parse: (text) =>
      /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most ? Number(text) : undefined,
  }),

  /** Empty unless set. It can be one token of a NATS subject. */
  name: (help: string): Setting<string> => ({
    help,
    fallback: '',
    expected: 'a name of letters, digits, "-" and "_"',
    parse: (text) => (/^[\w-]*$/.test(text) ? text : undefined),
  }),
};

export function parseHostPort(text: string): HostPort | undefined {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^\s:/]+)):(\d{1,5})$/.exec(text) ?? [];
  const host = bracketed ?? plain;
  return host !== undefined && Number(port) <= 65_535 ? { host, port: Number(port) } : undefined;
}

export const splitAddresses = (text: string) =>
  text.split(',').map((address) => address.trim()) as [string, ...string[]];

export function formatHostPort({ host, port }: HostPort): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

export const flagOf = (key: string): string => key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
export const variableOf = (key: string): string => `DROVER_${flagOf(key).replaceAll('-', '_').toUpperCase()}`;

/** A flag wins over a variable. An empty variable counts as unset. */
export function loadSettings<Table extends SettingTable>(
  table: Table,
  args: string[] = process.argv.slice(2),
  env: NodeJS.ProcessEnv = process.env,
): SettingValues<Table> {
  const flags = readFlags(Object.keys(table).map(flagOf), completeBareFlags(table, args));
  const entries = Object.entries(table).map(([key, { fallback, expected, parse }]) => {
    const text = flags[flagOf(key)] ?? (env[variableOf(key)] || fallback);
    const value = parse(text);
    if (value === undefined) {
      throw new UserError(`${variableOf(key)} (--${flagOf(key)}) must be ${expected}, not "${text}"`);
    }
    return [key, value];
  });
  return Object.fromEntries(entries) as SettingValues<Table>;
}

function completeBareFlags(table: SettingTable, args: string[]): string[] {
  const meanings = new Map(Object.entries(table).map(([key, { bare }]) => [`--${flagOf(key)}`, bare]));
  return args.map((arg, index) => {
    const alone = args[index + 1]?.startsWith('-') ?? true;
    return alone && meanings.get(arg) ? `${arg}=${meanings.get(arg)}` : arg;
  });
}

function readFlags(names: string[], args: string[]): Record<string, string | undefined> {
  const options = Object.fromEntries(names.map((name) => [name, { type: 'string' as const }]));
  try {
    return parseArgs({ args, options }).values;
  } catch (error) {
    throw new UserError(messageOf(error));
  }
}
