import { isDeepStrictEqual } from 'node:util';
import { KubeError, type RequestExtras } from '../../../libs/kube/api.js';
import type { World } from '../world.js';
import { budgetsOver, deleteGracefully, isHealthy, updateBudgets } from './pods.js';
import { keyOf, type Store } from './store.js';

const PATH =
  /^\/(?:api|apis\/[^/]+)\/v1(?:\/namespaces\/(?<namespace>[^/]+)(?=\/))?\/(?<resource>[^/]+)(?:\/(?<name>[^/]+))?(?:\/(?<part>[^/]+))?$/;

/** The one custom group, a remediator's. */
const DISCOVERY = {
  '/apis/example.com/v1': ['Reboot', 'RebootTemplate'].map((kind) => ({
    kind,
    name: `${kind.toLowerCase()}s`,
    namespaced: true,
  })),
};

const refusal = (code: number, message: string, details?: object) =>
  new KubeError(code, { code, message, details });

export const targetOf = (path: string) => PATH.exec(path).groups;

/** Whether an object is in the namespace and matches the field selector. */
export function selects(namespace: string | undefined, fieldSelector = '') {
  const terms = fieldSelector ? fieldSelector.split(',').map((term) => term.split(/(!?=)/)) : [];
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) &&
    terms.every(([field, operator, value]) => {
      const actual = field.split('.').reduce((at, key) => at?.[key], object) ?? '';
      return (actual === value) === (operator === '=');
    });
}

/** The API server's answer to one request. Drover has no business with any that is not here. */
export function answer(world: World, store: Store, method: string, path: string, extras: RequestExtras) {
  if (/^\/apis\/[^/]+\/[^/]+$/.test(path)) {
    if (!DISCOVERY[path]) throw refusal(404, 'the server could not find the requested resource');
    return { resources: DISCOVERY[path] };
  }
  // This cluster has no Machine API of its own.
  if (method === 'GET' && path.includes('machine.openshift.io')) throw refusal(404, 'not found');
  const { namespace, resource, name, part } = targetOf(path);
  const { query = {}, body } = extras;
  if (method === 'GET' && !name) {
    const items = store.all(resource).filter(selects(namespace, query.fieldSelector));
    return { metadata: { resourceVersion: String(store.revision) }, items };
  }
  if (method === 'POST' && resource === 'events') return body;
  if (method === 'POST' && resource === 'reboots') {
    if (store.get(resource, keyOf(body)))
      throw refusal(409, `reboots "${body.metadata.name}" already exists`);
    world.count('remediation request');
    return store.create(resource, body);
  }

  const object = store.get(resource, namespace ? `${namespace}/${name}` : name);
  if (!object) throw refusal(404, `${resource} "${name}" not found`);
  switch (`${method} ${part ?? resource}`) {
    case `GET ${resource}`:
      return object;
    case 'PATCH nodes': {
      requireMatch(object, body.metadata);
      const patched = mergePatch(object, body);
      return isDeepStrictEqual(patched, object) ? object : store.update(resource, patched);
    }
    case 'PATCH status':
      requireMatch(object, body.metadata);
      if (resource !== 'pods' || Object.keys(body.status).join() !== 'nominatedNodeName')
        world.violate(`P7: ${method} ${path} does more than nominate a pod`);
      return store.update(resource, mergePatch(object, body));
    case 'DELETE nodes':
    case 'DELETE reboots':
      requireMatch(object, body?.preconditions);
      return store.remove(resource, object);
    case 'POST eviction':
      return evict(world, store, object, body.deleteOptions, query.dryRun === 'All');
    default:
      world.violate(`P7: ${method} ${path} goes round the eviction API, or is not Drover's to send`);
      throw refusal(403, 'forbidden');
  }
}

function requireMatch({ metadata }, preconditions = {}): void {
  for (const field of ['uid', 'resourceVersion'])
    if (preconditions[field] && preconditions[field] !== metadata[field])
      throw refusal(409, `the ${field} of "${metadata.name}" has changed`);
}

/** RFC 7386. */
function mergePatch(target, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const merged = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = mergePatch(merged[key], value);
  }
  return merged;
}

/** A budget does not hold a pod that is pending or ending, nor an unready one while the rest suffice. */
function evict(world: World, store: Store, pod, { preconditions, gracePeriodSeconds }, dryRun: boolean) {
  requireMatch(pod, preconditions);
  const isSpared = pod.status.phase === 'Pending' || pod.metadata.deletionTimestamp;
  for (const { metadata, status } of isSpared ? [] : budgetsOver(store, pod)) {
    if (isHealthy(pod) ? status.disruptionsAllowed > 0 : status.currentHealthy >= status.desiredHealthy)
      continue;
    world.count('eviction refused by a budget');
    const message = `The disruption budget ${metadata.name} needs ${status.desiredHealthy} healthy pods`;
    throw refusal(429, "Cannot evict pod as it would violate the pod's disruption budget.", {
      causes: [{ reason: 'DisruptionBudget', message }],
    });
  }
  if (dryRun) return { kind: 'Status', status: 'Success' };
  world.count('eviction');
  deleteGracefully(store, pod, world.now, gracePeriodSeconds);
  updateBudgets(store);
  return { kind: 'Status', status: 'Success' };
}
