import type { IncomingHttpHeaders } from 'node:http';
import { StatusError } from '../../../libs/kube/status.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { SECRET_REFUSAL } from '../../../libs/resources/identify.js';
import { KINDS_IN_THE_CLOUD } from '../../../libs/resources/kinds.js';
import type { Call } from '../http/exchange.js';
import type { Target } from '../http/target.js';
import type { User } from '../http/user.js';
import { SECRETS, SELF_REVIEWS } from '../resources.js';
import type { Review } from './reviews.js';
import { READS, roleAllows } from './roles.js';

const NAMESPACE_CONTROLLER = 'system:serviceaccount:kube-system:namespace-controller';
const GARBAGE_COLLECTOR = 'system:serviceaccount:kube-system:generic-garbage-collector';
/** All controllers have this name, unless each has a service account. */
const CONTROLLER_MANAGER = 'system:kube-controller-manager';

export interface AccessPolicy {
  /** Absent unless the API is aggregated. */
  review?: Review;
  allowNamespaceDeletion: boolean;
}

export async function authorize(
  policy: AccessPolicy,
  user: User,
  target: Target,
  headers: IncomingHttpHeaders,
) {
  const { type, verb, namespace, subresource } = target;
  const forbid = (why: string) => forbidden(target, why);
  if (type === SECRETS) throw forbid(SECRET_REFUSAL);
  // Ignoring it would run `kubectl --as someone` with the caller's own rights.
  if (Object.keys(headers).some((header) => header.startsWith('impersonate-')))
    throw forbid('Drover does not impersonate; go through the cluster');
  if (SELF_REVIEWS.includes(type)) {
    if (user.role === 'cluster') throw forbid('the cluster decides what its users may do, so ask it');
    return;
  }

  const allowed = user.role === 'cluster' ? await policy.review?.(user, target) : roleAllows(user.role, verb);
  if (!allowed) {
    const resource = [type.plural, subresource].filter(Boolean).join('/');
    const scope = namespace ? `in the namespace "${namespace}"` : 'at the cluster scope';
    throw forbid(
      `User "${user.name}" cannot ${verb} resource "${resource}" in API group "${type.group}" ${scope}`,
    );
  }

  if (controllerBehind(user, verb, headers) === 'collector')
    throw forbid("Drover follows owners itself, so the cluster's controllers may only read");
}

/**
 * The namespace controller deletes the collection of every kind before it looks at any, and gives up on an
 * error. So it is refused only where it would take something from a namespace that has VMs or networks.
 */
export function checkNamespaceDeletion(policy: AccessPolicy, call: Call, fleet: Fleet): void {
  const { user, verb, headers, type, namespace } = call;
  if (policy.allowNamespaceDeletion || controllerBehind(user, verb, headers) !== 'namespace') return;
  const holds = (kind: string) => fleet.all(kind).some(({ state }) => state.ref.namespace === namespace);
  if (verb === 'deletecollection' && !(holds(type.kind) && KINDS_IN_THE_CLOUD.some(holds))) return;
  throw forbidden(
    call,
    'deleting the namespace would terminate its VMs; delete the objects first, or set DROVER_API_ALLOW_NAMESPACE_DELETION',
  );
}

function forbidden({ type, name }: Target, why: string): StatusError {
  const what = `${[type.plural, type.group].filter(Boolean).join('.')}${name && ` ${JSON.stringify(name)}`}`;
  return new StatusError('Forbidden', `${what} is forbidden: ${why}`);
}

/** The user agent can only take rights away. It covers a controller manager that runs under another name. */
function controllerBehind(
  { name }: User,
  verb: string,
  { 'user-agent': agent = '' }: IncomingHttpHeaders,
): 'namespace' | 'collector' | undefined {
  if (READS.includes(verb)) return undefined;
  if (name === NAMESPACE_CONTROLLER) return 'namespace';
  if (name === GARBAGE_COLLECTOR) return 'collector';
  if (name !== CONTROLLER_MANAGER && !agent.startsWith('kube-controller-manager/')) return undefined;
  return verb === 'deletecollection' ? 'namespace' : 'collector';
}
