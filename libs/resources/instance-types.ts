// The patterns from which the autoscaler may choose a set's sizes.
import { quote } from '../schema/messages.js';
import { matchesWildcards } from '../util/wildcards.js';
import { SetOption } from './set-options.js';

const MAX_PATTERNS = 500;
const MAX_LENGTH = 64;
const SHOWN_FAULTS = 3;
const EXAMPLE = 'such as "m6i.*,c6i.*" or "Standard_D*s_v5"';

type Annotations = Record<string, string>;

/** Annotations are replaced and never changed. */
const parsed = new WeakMap<Annotations, string[]>();

/** Commas, spaces and line ends all separate. */
export const patternsIn = (text: string) => [...new Set(text.split(/[\s,]+/).filter(Boolean))];

/** Empty for a set that has one size. */
export function patternsOf(annotations: Annotations): string[] {
  const patterns = parsed.get(annotations) ?? patternsIn(annotations[SetOption.instanceTypes] ?? '');
  parsed.set(annotations, patterns);
  return patterns;
}

export const choosesSizes = (annotations: Annotations) => patternsOf(annotations).length > 0;

export const matchesType = (pattern: string, instanceType: string) =>
  matchesWildcards(pattern.toLowerCase(), instanceType.toLowerCase());

export const allowsType = (annotations: Annotations, instanceType: string) =>
  patternsOf(annotations).some((pattern) => matchesType(pattern, instanceType));

export function faultsInPatterns(annotations: Annotations): string[] {
  return Object.hasOwn(annotations, SetOption.instanceTypes) ? faultsAmong(patternsOf(annotations)) : [];
}

export function faultsAmong(patterns: string[]): string[] {
  if (patterns.length === 0) return [`must name at least one instance type or pattern, ${EXAMPLE}`];
  if (patterns.length > MAX_PATTERNS)
    return [`must have at most ${MAX_PATTERNS} patterns, not ${patterns.length}`];
  return patterns.flatMap((pattern) => faultIn(pattern) ?? []).slice(0, SHOWN_FAULTS);
}

function faultIn(pattern: string): string | undefined {
  if (pattern.length > MAX_LENGTH) return `has a pattern of more than ${MAX_LENGTH} characters`;
  const [stray] = /[^\w.*?-]/u.exec(pattern) ?? [];
  return (
    stray &&
    `cannot have ${quote(stray)} in ${quote(pattern)}: give names with commas between them, in which only * and ? are wildcards, ${EXAMPLE}`
  );
}
