import { uuidFrom } from '../../core/environment.js';
import type { CloudCall, LaunchFaults, Reply } from '../../core/gateway.js';
import { isRecord } from '../model/bodies.js';
import type { AzureCloud } from '../model/cloud.js';
import { AzureError } from '../model/errors.js';
import { checkGroupWritable } from '../model/groups.js';
import { canonicalLocation, idOf, notFound, type Ref, TYPES } from '../model/ids.js';
import type { Demand } from '../model/rate-limits.js';
import { authenticate, readToken } from '../model/tokens.js';
import { ACCOUNT_ROUTES, PERMISSIONS } from './account-routes.js';
import { apiVersionOf, checkApiVersion } from './api-versions.js';
import { COMPUTE_ROUTES } from './compute-routes.js';
import { GROUP_ROUTES } from './group-routes.js';
import { IMAGE_ROUTES } from './image-routes.js';
import { NETWORK_ROUTES } from './network-routes.js';
import { OPERATION_ROUTES } from './operation-routes.js';
import { type AzureRequest, errorOf, failureReply, replyOf } from './reply.js';
import { linkedRights, rightFor } from './rights.js';
import type { Answer, Route } from './route.js';
import { asParam, decodeBody } from './secrets.js';
import { locationFilterOf, SKU_ROUTE } from './skus.js';
import { reserveAfterRefusal, VM_PUT, VM_ROUTES } from './vm-routes.js';
import { VNET_ROUTES } from './vnet-routes.js';

const ROUTES = [
  ...VM_ROUTES,
  ...COMPUTE_ROUTES,
  ...IMAGE_ROUTES,
  SKU_ROUTE,
  ...NETWORK_ROUTES,
  ...VNET_ROUTES,
  ...GROUP_ROUTES,
  ...OPERATION_ROUTES,
  ...ACCOUNT_ROUTES,
].map((route) => {
  const path = `/subscriptions/{subscription}${route.path}`.replaceAll('.', '\\.');
  return { route, pattern: new RegExp(`^${path.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}/?$`, 'i') };
});

export function decodeArm(cloud: AzureCloud, request: AzureRequest): CloudCall {
  const { method, url, headers } = request;
  const header = (name: string) => headers[name]?.toString();
  const requestId = uuidFrom(cloud.world.ids);
  const { route, parts } = match(request);
  const { subscription = '', group, name = '', child = '' } = parts;
  const ref: Ref = { subscription, group: group ?? '', type: route?.type ?? '', name };
  const { value: body, problem } = decodeBody(request.body);
  const conditions = { ifMatch: header('if-match'), ifNoneMatch: header('if-none-match') };
  const network = /\/providers\/Microsoft\.Network\//i.test(url.pathname);
  const aboutGroup = route?.type === TYPES.group;
  const given = isRecord(body) && typeof body.location === 'string' ? body.location : undefined;
  const region = canonicalLocation(
    given ?? parts.location ?? locationFilterOf(url) ?? locationOf(cloud, ref),
  );
  const principal = readToken(header('authorization'))?.clientId ?? '';
  const access = method === 'GET' ? 'reads' : method === 'DELETE' ? 'deletes' : 'writes';
  const target = ref.type === TYPES.vm && name ? idOf(ref) : cloud.operations.get(name)?.target;
  const demand: Demand = {
    subscription,
    principal,
    region,
    access,
    network,
    policy: route?.policy,
    vm: target,
  };

  const refuse = (error: AzureError) => {
    if (route?.action === VM_PUT) reserveAfterRefusal(cloud, ref, body, error);
    return failureReply(error, requestId);
  };
  const answer = (work: () => Answer): Reply => {
    try {
      return replyOf(work(), requestId);
    } catch (error) {
      if (error instanceof AzureError) return refuse(error);
      throw error;
    }
  };
  const perform = (faults: LaunchFaults): Answer => {
    authenticate(cloud.world, header('authorization'));
    if (!route) throw new AzureError('InvalidResourceType', `${method} ${url.pathname} is not simulated.`);
    checkApiVersion(cloud.world, apiVersionOf(url), route.type, body);
    if (route.type !== PERMISSIONS)
      cloud.roles.authorize(principal, url.pathname, rightFor(route, access), linkedRights(body, idOf(ref)));
    cloud.settle();
    const remaining = cloud.limits.admit(demand);
    if (group !== undefined && !aboutGroup)
      cloud.surroundings.requireGroup(subscription, group, given && region);
    if (access === 'writes') checkGroupWritable(cloud, ref);
    if (problem) throw problem;
    const doom = () => {
      const fault = faults.die({ ifNamed: true });
      const code = fault?.code ?? 'InternalOperationError';
      return fault && { code, message: fault.message ?? `Simulated ${code}.` };
    };
    const scope = { subscription, group };
    const result = route.run({
      cloud,
      url,
      clientId: principal,
      scope,
      ref,
      child,
      body,
      conditions,
      faults,
      doom,
    });
    return { ...result, headers: { ...remaining, ...result.headers } };
  };

  const params = {
    ...Object.fromEntries(url.searchParams),
    ...conditions,
    subscription,
    resourceGroup: group,
    name: parts.name,
    child: parts.child,
    body: body === undefined ? undefined : asParam(body),
  };
  const action = route?.action ?? `${method} ${url.pathname}`;
  return {
    facts: {
      service: network ? 'network' : aboutGroup || route?.type === PERMISSIONS ? 'resources' : 'compute',
      action,
      region,
      accessKeyId: principal,
      params,
      requestId,
    },
    perform: (faults) => answer(() => perform(faults)),
    empty: () =>
      answer(() => {
        if (!route?.list) throw notFound(ref);
        return { body: { value: [] } };
      }),
    fail: (fault) => {
      const error = errorOf(fault);
      if (error.status === 429 && fault.retryAfterSeconds)
        cloud.limits.throttle(demand, fault.retryAfterSeconds);
      return refuse(error);
    },
  };
}

function match({ method, url }: AzureRequest): { route?: Route; parts: Record<string, string | undefined> } {
  for (const { route, pattern } of ROUTES) {
    const groups = route.method === method && pattern.exec(url.pathname)?.groups;
    if (!groups) continue;
    const decoded = Object.entries(groups).map(([name, part]) => [name, decodeURIComponent(part)] as const);
    if (decoded.every(([, part]) => !part.includes('/')))
      return { route, parts: Object.fromEntries(decoded) };
  }
  return { parts: {} };
}

/** Of the resource, else of its group, else empty. */
function locationOf(cloud: AzureCloud, ref: Ref): string {
  const id = idOf(ref);
  const resource = cloud.vms.get(id) ?? cloud.nics.get(id) ?? cloud.publicIps.get(id) ?? cloud.disks.get(id);
  return resource?.location ?? cloud.surroundings.group(ref.subscription, ref.group)?.location ?? '';
}
