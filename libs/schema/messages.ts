import type { z } from 'zod';

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

const LONGEST_QUOTE = 80;

export function quote(text: string): string {
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text);
}

function describeValue(value: unknown): string {
  if (typeof value === 'string') return quote(value);
  if (value === null) return 'empty';
  if (typeof value !== 'object') return String(value);
  return Array.isArray(value) ? 'a list' : 'a map';
}

function wrongType(expected: string, input: unknown): string {
  const message = `must be ${TYPE_NAMES[expected] ?? expected}, not ${describeValue(input)}`;
  if (expected === 'string' && typeof input !== 'object') return `${message}; put the value in quotes`;
  const quoted = typeof input === 'string' && expected === (/^-?\d+$/.test(input) ? 'number' : '');
  const quotedFlag = expected === 'boolean' && (input === 'true' || input === 'false');
  return quoted || quotedFlag ? `${message}; remove the quotes` : message;
}

function bound(side: 'least' | 'most', limit: number | bigint, origin: string, input: unknown): string {
  if (origin !== 'string' && origin !== 'array') return `must be at ${side} ${limit}, not ${input}`;
  if (side === 'least' && limit === 1) return 'must not be empty';
  return `must have at ${side} ${limit} ${origin === 'string' ? 'characters' : 'entries'}`;
}

/** Words a parser's complaint for someone who edits a manifest. The schemas' own messages win over these. */
export const plainMessage: z.core.$ZodErrorMap = (issue) => {
  if (issue.input === undefined) return 'is required';
  switch (issue.code) {
    case 'invalid_type':
      return wrongType(issue.expected, issue.input);
    case 'invalid_value': {
      const choices = `${issue.values.length > 1 ? 'one of ' : ''}${issue.values.join(', ')}`;
      return `must be ${choices}, not ${describeValue(issue.input)}`;
    }
    case 'too_small':
      return bound('least', issue.minimum, issue.origin, issue.input);
    case 'too_big':
      return bound('most', issue.maximum, issue.origin, issue.input);
    case 'invalid_key':
      return `the key ${issue.issues[0]?.message ?? 'is not valid'}`;
    default:
      return undefined;
  }
};
