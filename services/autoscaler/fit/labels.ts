import type { KubeSelector, Requirement } from '../../../libs/kube/scheduling.js';

export type Labels = Record<string, string>;

const INTEGER = /^[+-]?\d+$/;

/** `constructor` is a valid key, so what an object inherits must not count. */
export function labelOf(labels: Labels | undefined, key: string): string | undefined {
  const value = labels?.[key];
  return typeof value === 'string' ? value : undefined;
}

export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: KubeSelector): Requirement[] {
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({
    key,
    operator: 'In',
    values: [value],
  }));
  return [...equalities, ...matchExpressions];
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
