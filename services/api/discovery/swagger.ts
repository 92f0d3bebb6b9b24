// OpenAPI v2. Argo CD builds its diffs from this alone, and kubectl checks a file of kind List against it.

import { KINDS, type KindName } from '../../../libs/resources/kinds.js';
import { isJsonObject, type JsonObject, objectAt } from '../../../libs/util/json.js';
import { RESOURCES, type ResourceType, rootOf } from '../resources.js';
import { GVK, gvkOf, nameOf, WRITE } from './openapi.js';
import { OPEN, OPEN_OBJECT, schemaOf } from './schemas.js';

const KEPT = /^(type|description|x-kubernetes-(list-type|list-map-keys|map-type))$/;

const TEXT = { type: 'string' };
const NUMBER = { type: 'integer' };

/** What only the server writes. */
const SERVER_METADATA = {
  uid: TEXT,
  resourceVersion: TEXT,
  selfLink: TEXT,
  creationTimestamp: TEXT,
  deletionTimestamp: TEXT,
  deletionGracePeriodSeconds: NUMBER,
  generation: NUMBER,
  managedFields: { type: 'array', items: { type: 'object' } },
};

export function swagger(): JsonObject {
  const types = RESOURCES.filter(({ kind }) => Object.hasOwn(KINDS, kind));
  return {
    swagger: '2.0',
    info: { title: 'Drover', version: 'unversioned' },
    paths: Object.fromEntries(types.map(pathOf)),
    definitions: Object.fromEntries(types.map((type) => [nameOf(type), definitionOf(type)])),
  };
}

function definitionOf(type: ResourceType): JsonObject {
  const whole = schemaOf(type.kind as KindName);
  const properties = objectAt(whole, 'properties');
  const fields = { ...objectAt(properties, 'metadata', 'properties'), ...SERVER_METADATA };
  // An Infrastructure's export has the status of every platform.
  const own = { ...properties, metadata: { type: 'object', properties: fields }, status: OPEN_OBJECT };
  // At the top it covers all below, so that a diff does not fail on a field for which the server has better words.
  return { ...narrow({ ...whole, properties: own }), ...OPEN, [GVK]: [gvkOf(type)] };
}

/** kubectl refuses any field that is not listed, so an open map lists none. Only the server judges values. */
function narrow(schema: JsonObject): JsonObject {
  const { properties, items, additionalProperties } = schema;
  const kept = Object.fromEntries(Object.entries(schema).filter(([key]) => KEPT.test(key)));
  if (isJsonObject(items)) return { ...kept, items: narrow(items) };
  if (Object.keys(OPEN).some((key) => schema[key])) return kept;
  if (isJsonObject(additionalProperties))
    return { ...kept, additionalProperties: narrow(additionalProperties) };
  const fields = Object.keys(objectAt(properties)).map((name) => [name, narrow(objectAt(properties, name))]);
  return fields.length > 0 ? { ...kept, properties: Object.fromEntries(fields) } : kept;
}

/** Clients look here for dry runs, and a cluster takes only the definitions that its groups' paths refer to. */
function pathOf(type: ResourceType): [string, JsonObject] {
  const scope = type.namespaced ? '/namespaces/{namespace}' : '';
  const inPath = [...(type.namespaced ? ['namespace'] : []), 'name'];
  const patch = {
    parameters: [
      ...inPath.map((name) => ({ name, in: 'path', required: true, ...TEXT })),
      ...WRITE.map((name) => ({ name, in: 'query', ...TEXT })),
    ],
    responses: { 200: { description: 'OK', schema: { $ref: `#/definitions/${nameOf(type)}` } } },
    'x-kubernetes-action': 'patch',
    [GVK]: gvkOf(type),
  };
  return [`${rootOf(type.apiVersion)}${scope}/${type.plural}/{name}`, { patch }];
}
