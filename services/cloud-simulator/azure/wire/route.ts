import type { LaunchFaults } from '../../core/gateway.js';
import { BadPageToken, pageOf } from '../../core/paging.js';
import type { AzureCloud } from '../model/cloud.js';
import type { Conditions } from '../model/collection.js';
import { AzureError, type Doom } from '../model/errors.js';
import type { Ref, Scope } from '../model/ids.js';
import type { Operation, Written } from '../model/operations.js';
import type { ComputePolicy } from '../model/rate-limits.js';

export interface Context {
  cloud: AzureCloud;
  url: URL;
  clientId: string;
  scope: Scope;
  /** Parts that the path lacks are empty. */
  ref: Ref;
  /** The name after the resource's, as of a subnet. */
  child: string;
  /** With digests in place of secrets. */
  body: unknown;
  conditions: Conditions;
  faults: LaunchFaults;
  /** For operations other than a VM's creation, which only a fault that names their action can fail. */
  doom: Doom;
}

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  body?: object;
}

export interface Route {
  /** As the SDK names the operation. */
  action: string;
  method: 'GET' | 'PUT' | 'PATCH' | 'DELETE';
  /** What follows the subscription, with {group}, {name} and {child} in it. */
  path: string;
  /** The resource type that {name} names. */
  type: string;
  policy?: ComputePolicy;
  list?: boolean;
  run(context: Context): Answer;
}

export const inGroup = (type: string, rest = '') => ({
  type,
  path: `/resourceGroups/{group}/providers/${type}${rest}`,
});
export const named = (type: string, rest = '') => inGroup(type, `/{name}${rest}`);
export const inSubscription = (type: string) => ({ type, path: `/providers/${type}` });

export function page<T>(
  { cloud, url }: Context,
  items: T[],
  render: (item: T) => object,
  positionOf?: (item: T) => number,
): Answer {
  try {
    const request = { nextToken: url.searchParams.get('$skiptoken') ?? undefined };
    const { items: found, nextToken } = pageOf(cloud.world, items, request, positionOf);
    const next = new URL(url);
    next.searchParams.set('$skiptoken', nextToken ?? '');
    return { body: { value: found.map(render), nextLink: nextToken && next.href } };
  } catch (error) {
    throw error instanceof BadPageToken ? new AzureError('InvalidSkipToken', error.message) : error;
  }
}

export const bySerial = ({ serial }: { serial: number }): number => serial;

export function written<Row>(context: Context, { created, operation }: Written<Row>, body: object): Answer {
  return { status: created ? 201 : 200, headers: operation && followUp(context, operation), body };
}

/** The answer to a DELETE. There is no operation if there was nothing to delete. */
export function accepted(context: Context, operation: Operation | undefined): Answer {
  if (!operation) return { status: 204 };
  return {
    status: 202,
    headers: { ...followUp(context, operation), location: resultUrl(context, operation) },
  };
}

export const retryAfter = ({ cloud }: Context) => ({
  'retry-after': String(cloud.world.config.pollAfterSeconds),
});

const followUp = (context: Context, operation: Operation) => ({
  ...retryAfter(context),
  'azure-asyncnotification': 'Enabled',
  'azure-asyncoperation': statusUrl(context, operation).href,
});

function statusUrl({ url }: Context, { id, kind, target, location }: Operation): URL {
  const [, , subscription, , , , provider] = target.split('/');
  const folder = kind === 'disk-delete' ? 'DiskOperations' : 'operations';
  const under = provider ? ['providers', provider, 'locations', location, folder] : ['operationresults'];
  const parts = ['subscriptions', subscription, ...under, id];
  const status = new URL(`/${parts.map((part = '') => encodeURIComponent(part)).join('/')}`, url);
  status.searchParams.set('api-version', url.searchParams.get('api-version') ?? '');
  return status;
}

export function resultUrl(context: Context, operation: Operation): string {
  const url = statusUrl(context, operation);
  if (url.pathname.includes('/Microsoft.Compute/')) url.searchParams.set('monitor', 'true');
  else url.pathname = url.pathname.replace(/\/operations\/(?=[^/]+$)/, '/operationResults/');
  return url.href;
}
