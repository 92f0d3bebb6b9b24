// kubectl's --field-selector, for the Kubernetes API and the CLI.
import { UserError } from '../util/errors.js';
import { textAt } from '../util/json.js';

const COMMON_FIELDS = ['metadata.name', 'metadata.namespace'];
const OWN_FIELDS: Record<string, string[]> = {
  Machine: ['spec.providerID', 'status.phase', 'status.nodeRef.name'],
  Event: [
    ...['apiVersion', 'kind', 'namespace', 'name', 'uid'].map((field) => `involvedObject.${field}`),
    ...['reason', 'type', 'source', 'reportingComponent'],
  ],
};

export interface FieldTerm {
  field: string;
  path: string[];
  equal: boolean;
  value: string;
}

export const selectableFields = (kind: string) => [...COMMON_FIELDS, ...(OWN_FIELDS[kind] ?? [])];

export function parseFieldSelector(text: string, kind: string): FieldTerm[] {
  const known = selectableFields(kind);
  return (text.match(/(?:\\.|[^,])+/gs) ?? []).map((term) => {
    const [, field, sign, value = ''] = /^([^!=]*)(!=|==|=)(.*)$/s.exec(term) ?? [];
    if (field === undefined)
      throw new UserError(`invalid field selector: "${term}" is not field=value or field!=value`);
    if (!known.includes(field))
      throw new UserError(`field label not supported: ${field}; use ${known.join(', ')}`);
    const path = field === 'source' ? ['source', 'component'] : field.split('.');
    return { field, path, equal: sign !== '!=', value: value.replace(/\\(.)/gs, '$1') };
  });
}

export function matchesFields(terms: FieldTerm[], object: unknown): boolean {
  return terms.every(({ path, equal, value }) => (textAt(object, ...path) === value) === equal);
}
