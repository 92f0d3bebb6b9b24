import { LABEL_VALUE, QUALIFIED_NAME } from '../schema/names.js';
import { UserError } from '../util/errors.js';
import { compareText } from '../util/text.js';

export type Requirement = {
  key: string;
  /** In, NotIn, Exists or DoesNotExist. A pod's rules for Nodes may also have Gt or Lt. */
  operator: string;
  values?: string[];
};

/** All parts must hold, so an empty selector matches everything. */
export type LabelSelector = {
  matchLabels?: Record<string, string>;
  matchExpressions?: Requirement[];
};

export type Labels = Record<string, string>;

const INTEGER = /^[+-]?\d+$/;

/** `constructor` is a valid key, so what an object inherits must not count. */
export function labelOf(labels: Labels | undefined, key: string): string | undefined {
  const value = labels?.[key];
  return typeof value === 'string' ? value : undefined;
}

export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] {
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({
    key,
    operator: 'In',
    values: [value],
  }));
  return [...equalities, ...matchExpressions];
}

export function matches({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Labels): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labelOf(labels, key) === value) &&
    allHold(matchExpressions, labels)
  );
}

export function allHold(requirements: readonly Requirement[], labels: Labels | undefined): boolean {
  for (const requirement of requirements) {
    if (!holds(requirement, labelOf(labels, requirement.key))) return false;
  }
  return true;
}

export function holds({ operator, values }: Requirement, value: string | undefined): boolean {
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  switch (operator) {
    case 'In':
      return values?.includes(value) ?? false;
    case 'NotIn':
      return !values?.includes(value);
    case 'Gt':
      return integerOf(value) > integerOf(values?.[0]);
    case 'Lt':
      return integerOf(value) < integerOf(values?.[0]);
    default:
      return operator === 'Exists';
  }
}

const integerOf = (text = '') => (INTEGER.test(text) ? Number(text) : Number.NaN);

/** As Kubernetes prints a selector: sorted by key. */
export function formatSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, text: `${key}=${value}` })),
    ...matchExpressions.map((requirement) => ({
      key: requirement.key,
      text: formatRequirement(requirement),
    })),
  ]
    .sort((a, b) => compareText(a.key, b.key))
    .map(({ text }) => text)
    .join(',');
}

function formatRequirement({ key, operator, values = [] }: Requirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  return `${key} ${operator.toLowerCase()} (${values.toSorted().join(',')})`;
}

/** Reads kubectl's `-l` syntax: `a=b`, `a!=b`, `a in (b,c)`, `a notin (b)`, `a` and `!a`, joined by commas. */
export function parseSelector(text: string): LabelSelector {
  if (text.trim() === '') return {};
  const matchExpressions = splitTerms(text).map((term) => {
    const requirement = parseTerm(term.trim());
    const problem = requirement
      ? syntaxProblem(requirement)
      : `"${term.trim()}" is not one of key=value, key!=value, key in (a,b), key notin (a,b), key or !key`;
    if (requirement && !problem) return requirement;
    throw new UserError(`invalid label selector "${text}": ${problem}`);
  });
  return { matchExpressions };
}

function splitTerms(text: string): string[] {
  const terms: string[] = [];
  let start = 0;
  let inList = false;
  for (const { 0: mark, index } of text.matchAll(/[(),]/g)) {
    if (mark !== ',') inList = mark === '(';
    else if (!inList) {
      terms.push(text.slice(start, index));
      start = index + 1;
    }
  }
  return [...terms, text.slice(start)];
}

function parseTerm(term: string): Requirement | undefined {
  const [, negated, key, rest = ''] = /^(!\s*)?([^\s!=()<>]+)\s*(.*)$/s.exec(term) ?? [];
  if (key === undefined) return undefined;
  if (rest === '') return { key, operator: negated ? 'DoesNotExist' : 'Exists' };
  if (negated) return undefined;

  const [, sign, value = ''] = /^(==|!=|=)(.*)$/s.exec(rest) ?? [];
  if (sign) return { key, operator: sign === '!=' ? 'NotIn' : 'In', values: [value.trim()] };

  const [, word, list = ''] = /^(in|notin)\s*\(([^()]*)\)$/.exec(rest) ?? [];
  if (!word) return undefined;
  return {
    key,
    operator: word === 'in' ? 'In' : 'NotIn',
    values: list.split(',').map((item) => item.trim()),
  };
}

function syntaxProblem({ key, values = [] }: Requirement): string | undefined {
  if (!QUALIFIED_NAME.pattern.test(key)) return `the key "${key}" must be ${QUALIFIED_NAME.expected}`;
  const bad = values.find((value) => !LABEL_VALUE.pattern.test(value));
  return bad === undefined ? undefined : `the value "${bad}" must be ${LABEL_VALUE.expected}`;
}
