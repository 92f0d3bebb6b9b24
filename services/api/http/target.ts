// What a request's method and URL ask for.
import { badRequest, StatusError } from '../../../libs/kube/status.js';
import { API_VERSIONS, type ResourceType, rootOf, typesIn } from '../resources.js';

export interface Target {
  type: ResourceType;
  /** As RBAC names it. */
  verb: string;
  /** Empty for all namespaces, and for a cluster-scoped kind. */
  namespace: string;
  name: string;
  subresource: string;
  query: URLSearchParams;
}

const VERBS: Record<string, [onCollection: string, onObject: string]> = {
  GET: ['list', 'get'],
  POST: ['create', ''],
  PUT: ['', 'update'],
  PATCH: ['', 'patch'],
  DELETE: ['deletecollection', 'delete'],
};

export function splitUrl(url: string): { path: string; query: URLSearchParams } {
  const [path = '', ...rest] = url.split('?');
  return { path, query: new URLSearchParams(rest.join('?')) };
}

const unknownPath = () => new StatusError('NotFound', 'the server could not find the requested resource');

export function parseTarget(method: string, path: string, query: URLSearchParams): Target {
  const apiVersion = API_VERSIONS.find((each) => path.startsWith(`${rootOf(each)}/`));
  if (!apiVersion) throw unknownPath();
  const parts = path
    .slice(rootOf(apiVersion).length + 1)
    .split('/')
    .map(decodeURIComponent);
  const scoped = parts[0] === 'namespaces' && parts.length > 2;
  const [plural, name = '', subresource = '', ...excess] = parts.slice(scoped ? 2 : 0);
  const type = typesIn(apiVersion).find((each) => each.plural === plural);
  const malformed = excess.length > 0 || parts.some((part) => part === '' || part.includes('/'));
  if (!type || malformed || (scoped ? !type.namespaced : type.namespaced && name)) throw unknownPath();
  if (subresource && !Object.hasOwn(type.subresources, subresource)) throw unknownPath();

  const verb = VERBS[method]?.[name ? 1 : 0] ?? '';
  const watches = verb === 'list' && isOn(query, 'watch');
  return {
    type,
    verb: watches ? 'watch' : verb,
    namespace: (scoped && parts[1]) || '',
    name,
    subresource,
    query,
  };
}

export function checkSupported({ type, verb, namespace, subresource }: Target): void {
  const needsNamespace = type.namespaced && !namespace && verb !== 'list' && verb !== 'watch';
  if ((type.subresources[subresource] ?? type.verbs).includes(verb) && !needsNamespace) return;
  const why =
    type.kind === 'Namespace'
      ? 'every namespace exists in Drover, so none is created, changed or deleted'
      : 'the server does not allow this method on the requested resource';
  throw new StatusError('MethodNotAllowed', why);
}

export const isOn = (query: URLSearchParams, name: string) => !/^(0|false)$/i.test(query.get(name) ?? '0');

/** 0 if it is not given. */
export function countIn(query: URLSearchParams, name: string): number {
  const text = query.get(name) || '0';
  if (!/^\d{1,18}$/.test(text))
    throw badRequest(`${name} must be a whole number, not ${JSON.stringify(text)}`);
  return Number(text);
}
