import { matchesFields, parseFieldSelector } from '../../../libs/resources/field-selector.js';
import { matches, parseSelector } from '../../../libs/resources/selector.js';
import type { Row } from '../collection.js';
import type { Target } from '../http/target.js';

const fieldTermsOf = ({ type, query }: Target) =>
  parseFieldSelector(query.get('fieldSelector') ?? '', type.kind);

/** The value that the field selector demands, if it demands one. */
export function demanded(target: Target, field: string): string | undefined {
  return fieldTermsOf(target).find((term) => term.field === field && term.equal)?.value;
}

/** Whether a row is in the request's namespace, and matches both of its selectors. */
export function filterOf(target: Target): (row: Row) => boolean {
  const selector = parseSelector(target.query.get('labelSelector') ?? '');
  const terms = fieldTermsOf(target);
  const prefix = target.namespace && `${target.namespace}/`;
  const name = demanded(target, 'metadata.name');
  // The cheapest test comes first, and the object last.
  return (row) =>
    row.key.startsWith(prefix) &&
    (name === undefined || row.key.endsWith(name)) &&
    (!selector.matchExpressions || matches(selector, row.labels ?? row.object.metadata.labels ?? {})) &&
    (terms.length === 0 || matchesFields(terms, row.object));
}
