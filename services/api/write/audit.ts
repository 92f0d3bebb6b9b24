// Tells the controller of each refused write, whether this service refused it or the controller did.
import type { FastifyRequest } from 'fastify';
import { type RecordRefusal, withoutQuotedValues } from '../../../libs/eventlog/refused-writes.js';
import type { StatusError } from '../../../libs/kube/status.js';
import { parseTarget, splitUrl, type Target } from '../http/target.js';
import type { User } from '../http/user.js';
import { SELF_REVIEWS } from '../resources.js';

const WRITES = ['create', 'update', 'patch', 'delete', 'deletecollection'];

/** `known` is unset if the request was refused before its sender was known. */
export function recordIfWrite(
  record: RecordRefusal,
  { code, reason, message, causes, objectName }: StatusError,
  request: FastifyRequest,
  known: (Target & { user: User }) | undefined,
): void {
  const target = known ?? (code === 401 ? targetOf(request) : undefined);
  if (!target || code >= 500) return;
  const { verb, type, namespace, query } = target;
  if (!WRITES.includes(verb) || SELF_REVIEWS.includes(type) || query.get('dryRun')) return;
  const name = target.name || objectName || '';
  const isAboutInput = causes.length > 0 || reason === 'Invalid' || reason === 'BadRequest';
  const why = known ? message : `no valid credential, from ${request.ip}`;
  void record({
    actor: known?.user.name ?? 'system:anonymous',
    verb,
    object: { kind: type.kind, namespace, name, uid: '' },
    message: isAboutInput ? withoutQuotedValues(why, name) : why,
  });
}

function targetOf({ method, url }: FastifyRequest): Target | undefined {
  const { path, query } = splitUrl(url);
  try {
    return parseTarget(method, path, query);
  } catch {
    return undefined;
  }
}
