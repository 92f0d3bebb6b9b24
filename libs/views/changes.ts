// The old and new values of what an event changes, fit for an audit trail that is passed around.

import type { FieldDifference } from '../gen/drover/v1/controller.js';
import type { DomainEvent } from '../model/common/events.js';
import { evolveResource, type Resource } from '../model/common/resource.js';
import { providerSpecAfter } from '../model/machine/state.js';
import { isJsonObject, textAt, valueAt } from '../util/json.js';
import { differencesBetween } from './differences.js';

const CHANGES = new Set([
  'labelsChanged',
  'annotationsChanged',
  'finalizersChanged',
  'ownersChanged',
  'specFieldChanged',
  'statusFieldChanged',
  'replicasChanged',
  'providerSpecChanged',
]);

const HIDDEN = '(hidden)';
const LONGEST_VALUE = 2000;
const SECRET_NAME =
  /secret|token|passw|passphrase|credential|(?:private|api|access)[-_.]?key|(?:user|custom)[-_.]?data/i;
const SECRET_VALUES = [
  /PRIVATE KEY-----|^\s*#(?:cloud-config|!)|"ignition"\s*:|\beyJ[\w-]{10}|:\/\/[^/\s]*:[^/\s]*@|[?&]sig=/,
  // Connection strings, headers, and the JSON or flags that tools keep in an annotation.
  /(?:secret|token|passw(?:or)?d|pwd|(?:account|api|access)[-_]?key)(?:=|"\s*:)|\bbearer \S/i,
];

export const isChange = ({ $case }: DomainEvent) => CHANGES.has($case);

export function changesBy(event: DomainEvent, resource: Resource<object>): FieldDifference[] {
  if (!isChange(event)) return [];
  const [before, after] = [writtenOf(resource), writtenOf(changed(resource, event))];
  const [shownBefore, shownAfter] = [masked(before), masked(after)];
  return differencesBetween(before, after).map(({ path }) => ({
    path,
    beforeJson: jsonOf(valueAt(shownBefore, ...path)),
    afterJson: jsonOf(valueAt(shownAfter, ...path)),
  }));
}

function changed(resource: Resource<object>, event: DomainEvent): Resource<object> {
  const withSpec = (field: object) => ({ ...resource, spec: { ...resource.spec, ...field } });
  if (event.$case === 'replicasChanged') return withSpec({ replicas: event.value.replicas });
  if (event.$case === 'providerSpecChanged')
    return withSpec({ providerSpec: providerSpecAfter(resource.spec, event.value) });
  return evolveResource(resource, event, 0);
}

function writtenOf({ labels, annotations, finalizers, owners, spec, status = {} }: Resource<object>) {
  const ownerReferences = owners.map(({ kind, name }) => `${kind}/${name}`);
  return { metadata: { labels, annotations, finalizers, ownerReferences }, spec, status };
}

/** Drover stores only the names of secrets, but labels, annotations and tags hold whatever users put there. */
function masked(value: unknown, name = ''): unknown {
  if (typeof value === 'string')
    return SECRET_NAME.test(name) || SECRET_VALUES.some((form) => form.test(value)) ? HIDDEN : value;
  if (Array.isArray(value)) return value.map((item) => masked(item, name));
  if (!isJsonObject(value)) return value;
  const tag = textAt(value, 'name') || textAt(value, 'key');
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [key, masked(field, key === 'value' ? tag : key)]),
  );
}

function jsonOf(value: unknown): string {
  const json = JSON.stringify(value) ?? '';
  if (json.length <= LONGEST_VALUE) return json;
  return JSON.stringify(`${(typeof value === 'string' ? value : json).slice(0, LONGEST_VALUE)}...`);
}
