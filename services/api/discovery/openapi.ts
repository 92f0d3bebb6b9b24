import { isKindName } from '../../../libs/resources/kinds.js';
import { BODY_TYPES, PATCH_METHODS } from '../http/body.js';
import { type ResourceType, rootOf, typesIn, versionIn } from '../resources.js';
import { OPEN_OBJECT, schemaOf } from './schemas.js';

export const GVK = 'x-kubernetes-group-version-kind';
const READ = ['labelSelector', 'fieldSelector', 'limit', 'continue', 'resourceVersion', 'watch'];
/** kubectl leaves validation to the server only if it finds fieldValidation here. */
export const WRITE = ['dryRun', 'fieldManager', 'fieldValidation'];
const DELETE = ['dryRun', 'propagationPolicy'];

export const gvkOf = ({ group, apiVersion, kind }: ResourceType) => ({
  group,
  version: versionIn(apiVersion),
  kind,
});

export const nameOf = ({ group, apiVersion, kind }: ResourceType) =>
  [...(group || 'core.api.k8s.io').split('.').reverse(), versionIn(apiVersion), kind].join('.');

const reference = (name: string) => ({ $ref: `#/components/schemas/${name}` });

export function openApiOf(apiVersion: string): object {
  const types = typesIn(apiVersion);
  return {
    openapi: '3.0.0',
    info: { title: 'Drover', version: versionIn(apiVersion) },
    paths: Object.assign({}, ...types.map(pathsOf)),
    components: { schemas: Object.assign({}, ...types.map(schemasOf)) },
  };
}

function schemasOf(type: ResourceType) {
  const items = { type: 'array', items: reference(nameOf(type)) };
  return {
    [nameOf(type)]: { ...(isKindName(type.kind) ? schemaOf(type.kind) : OPEN_OBJECT), [GVK]: [gvkOf(type)] },
    [`${nameOf(type)}List`]: {
      type: 'object',
      properties: { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: OPEN_OBJECT, items },
      [GVK]: [{ ...gvkOf(type), kind: `${type.kind}List` }],
    },
  };
}

function pathsOf(type: ResourceType) {
  const parameter = (place: string) => (name: string) => ({
    name,
    in: place,
    required: place === 'path',
    schema: { type: 'string' },
  });
  const content = (mediaTypes: string[], suffix = '') => ({
    content: Object.fromEntries(
      mediaTypes.map((each) => [each, { schema: reference(nameOf(type) + suffix) }]),
    ),
  });
  const operation = (verb: string, action: string, query: string[], bodyTypes?: string[]) =>
    type.verbs.includes(verb)
      ? {
          parameters: query.map(parameter('query')),
          requestBody: bodyTypes && content(bodyTypes),
          responses: {
            200: { description: 'OK', ...content(['application/json'], verb === 'list' ? 'List' : '') },
          },
          'x-kubernetes-action': action,
          [GVK]: gvkOf(type),
        }
      : undefined;

  const root = rootOf(type.apiVersion);
  const scope = type.namespaced ? ['namespace'] : [];
  const collection = `${root}${type.namespaced ? '/namespaces/{namespace}' : ''}/${type.plural}`;
  return {
    [`${root}/${type.plural}`]: { get: operation('list', 'list', READ) },
    [collection]: {
      parameters: scope.map(parameter('path')),
      get: operation('list', 'list', READ),
      post: operation('create', 'post', WRITE, BODY_TYPES),
      delete: operation('deletecollection', 'deletecollection', DELETE),
    },
    [`${collection}/{name}`]: {
      parameters: [...scope, 'name'].map(parameter('path')),
      get: operation('get', 'get', []),
      put: operation('update', 'put', WRITE, BODY_TYPES),
      patch: operation('patch', 'patch', [...WRITE, 'force'], [...PATCH_METHODS.keys()]),
      delete: operation('delete', 'delete', DELETE),
    },
  };
}
