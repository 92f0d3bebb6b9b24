/** One of Kubernetes' syntaxes for names. */
export interface Syntax {
  pattern: RegExp;
  /** Completes "must be ...". */
  expected: string;
}

const LABEL = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';
const SUBDOMAIN = `${LABEL}(?:\\.${LABEL})*`;
const WORD = '[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
const ENDS = 'with a letter or digit at each end';

export const DNS_LABEL: Syntax = {
  pattern: new RegExp(`^(?=.{1,63}$)${LABEL}$`),
  expected: `at most 63 lower-case letters, digits or "-", ${ENDS}`,
};

export const DNS_SUBDOMAIN: Syntax = {
  pattern: new RegExp(`^(?=.{1,253}$)${SUBDOMAIN}$`),
  expected: `at most 253 lower-case letters, digits, "-" or ".", ${ENDS}`,
};

export const NAME_PREFIX: Syntax = {
  pattern: new RegExp(`^(?=.{1,253}$)${SUBDOMAIN}-*$`),
  expected: 'at most 253 lower-case letters, digits, "-" or ".", starting with a letter or digit',
};

/** The key of a label, annotation or taint. */
export const QUALIFIED_NAME: Syntax = {
  pattern: new RegExp(`^(?:(?=[^/]{1,253}/)${SUBDOMAIN}/)?${WORD}$`),
  expected: `at most 63 letters, digits, "-", "_" or ".", ${ENDS}, after an optional prefix such as example.com/`,
};

export const LABEL_VALUE: Syntax = {
  pattern: new RegExp(`^(?:${WORD})?$`),
  expected: `empty, or at most 63 letters, digits, "-", "_" or ".", ${ENDS}`,
};
