import { badRequest } from '../../../libs/kube/status.js';
import { matches, parseSelector } from '../../../libs/resources/selector.js';
import { textAt } from '../../../libs/util/json.js';
import type { Row } from '../collection.js';
import type { Target } from '../http/target.js';

const COMMON_FIELDS = ['metadata.name', 'metadata.namespace'];
const OWN_FIELDS: Record<string, string[]> = {
  Machine: ['spec.providerID', 'status.phase', 'status.nodeRef.name'],
  Event: [
    ...['apiVersion', 'kind', 'namespace', 'name', 'uid'].map((field) => `involvedObject.${field}`),
    ...['reason', 'type', 'source', 'reportingComponent'],
  ],
};

interface FieldTerm {
  field: string;
  equal: boolean;
  value: string;
}

function fieldTermsOf({ type, query }: Target): FieldTerm[] {
  const known = [...COMMON_FIELDS, ...(OWN_FIELDS[type.kind] ?? [])];
  return (query.get('fieldSelector')?.match(/(?:\\.|[^,])+/gs) ?? []).map((term) => {
    const [, field, sign, value = ''] = /^([^!=]*)(!=|==|=)(.*)$/s.exec(term) ?? [];
    if (field === undefined)
      throw badRequest(`invalid field selector: "${term}" is not field=value or field!=value`);
    if (!known.includes(field))
      throw badRequest(`field label not supported: ${field}; use ${known.join(', ')}`);
    return { field, equal: sign !== '!=', value: value.replace(/\\(.)/gs, '$1') };
  });
}

/** The value that the field selector demands, if it demands one. */
export function demanded(target: Target, field: string): string | undefined {
  return fieldTermsOf(target).find((term) => term.field === field && term.equal)?.value;
}

/** Whether a row is in the request's namespace, and matches both of its selectors. */
export function filterOf(target: Target): (row: Row) => boolean {
  const selector = parseSelector(target.query.get('labelSelector') ?? '');
  const terms = fieldTermsOf(target).map(({ field, ...term }) => ({
    ...term,
    path: field === 'source' ? ['source', 'component'] : field.split('.'),
  }));
  const prefix = target.namespace && `${target.namespace}/`;
  return (row) => {
    if (!row.key.startsWith(prefix)) return false;
    if (terms.length === 0 && !selector.matchExpressions) return true;
    const { object } = row;
    return (
      terms.every(({ path, equal, value }) => (textAt(object, ...path) === value) === equal) &&
      matches(selector, object.metadata.labels ?? {})
    );
  };
}
