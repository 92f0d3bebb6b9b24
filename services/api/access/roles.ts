// What Drover's own two roles may do, as RBAC would put it.

import { HEALTH_PATHS } from '../http/health.js';
import type { User } from '../http/user.js';
import { RESOURCES, SECRETS, SELF_REVIEWS } from '../resources.js';

export const READS = ['get', 'list', 'watch'];

const PATHS = ['/api', '/api/*', '/apis', '/apis/*', '/openapi/*', '/version', ...HEALTH_PATHS];

export const NON_RESOURCE_RULES = [{ verbs: ['get'], nonResourceURLs: PATHS }];

export const roleAllows = (role: User['role'], verb: string) => role === 'admin' || READS.includes(verb);

/** Only what is served, so that a yes means that the request would be taken. */
export function rulesOf(role: User['role']) {
  return RESOURCES.filter((type) => type !== SECRETS).flatMap((type) =>
    Object.entries({ '': type.verbs, ...type.subresources }).flatMap(([subresource, served]) => {
      const verbs = served.filter((verb) => SELF_REVIEWS.includes(type) || roleAllows(role, verb));
      const resources = [subresource ? `${type.plural}/${subresource}` : type.plural];
      return verbs.length > 0 ? { verbs, apiGroups: [type.group], resources } : [];
    }),
  );
}

export const isServedPath = (path: string) =>
  PATHS.some((served) => (served.endsWith('*') ? path.startsWith(served.slice(0, -1)) : path === served));
