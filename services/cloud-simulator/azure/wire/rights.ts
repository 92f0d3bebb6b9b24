// The actions that a request needs, as roles name them.
import { isRecord } from '../model/bodies.js';
import type { Demand } from '../model/rate-limits.js';
import type { Route } from './route.js';

const VERBS = { reads: 'read', writes: 'write', deletes: 'delete' };

/** The type at the end of a path or id, such as Microsoft.Network/virtualNetworks/subnets. */
function typeIn(path: string): string {
  const [, inProvider] = path.split(/\/providers\//i);
  const [provider, ...segments] = (inProvider ?? `Microsoft.Resources${path}`).split('/');
  return [provider, ...segments.filter((segment, index) => segment && index % 2 === 0)].join('/');
}

export const rightFor = ({ path }: Route, access: Demand['access']): string =>
  `${typeIn(`/subscriptions/{subscription}${path}`)}/${VERBS[access]}`;

/** A write that names another network resource joins it. */
export function linkedRights(value: unknown, ownPath: string): string[] {
  if (!isRecord(value) && !Array.isArray(value)) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    if (key === 'userAssignedIdentities')
      return 'Microsoft.ManagedIdentity/userAssignedIdentities/assign/action';
    if (key !== 'id' || typeof inner !== 'string') return linkedRights(inner, ownPath);
    const isOwnPart = `${inner}/`.toLowerCase().startsWith(`${ownPath}/`.toLowerCase());
    if (isOwnPart || !/\/providers\/Microsoft\.Network\//i.test(inner)) return [];
    const type = typeIn(inner);
    return `${type}/${/applicationSecurityGroups$/i.test(type) ? 'joinIpConfiguration' : 'join'}/action`;
  });
}
