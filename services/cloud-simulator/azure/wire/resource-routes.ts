// The routes that every top-level resource of Microsoft.Network has.
import { parseBody, tagsBody } from '../model/bodies.js';
import type { AzureCloud } from '../model/cloud.js';
import { type Collection, checkConditions, type Resource } from '../model/collection.js';
import type { Doom } from '../model/errors.js';
import { idOf, notFound, type Ref } from '../model/ids.js';
import type { OperationKind, Written } from '../model/operations.js';
import { checkNotDeleting } from '../model/public-ips.js';
import { weakEtagOf } from './network-json.js';
import {
  accepted,
  bySerial,
  type Context,
  inGroup,
  inSubscription,
  named,
  page,
  type Route,
  written,
} from './route.js';

interface Kind<Row extends Resource> {
  sdkName: string;
  type: string;
  deletion: OperationKind;
  rowsOf(cloud: AzureCloud): Collection<Row>;
  put(cloud: AzureCloud, ref: Ref, body: unknown, doom: Doom): Written<Row>;
  checkFree(cloud: AzureCloud, row: Row): void;
  render(row: Row, cloud: AzureCloud): object;
  /** For one that no client made, but that was seeded or is supplied. */
  renderKnown?(context: Context): object;
}

export function routesOf<Row extends Resource>(kind: Kind<Row>): Route[] {
  const { sdkName, type, rowsOf, render, renderKnown } = kind;
  const one = (verb: string, method: Route['method'], run: Route['run']): Route => ({
    action: `${sdkName}.${verb}`,
    method,
    ...named(type),
    run,
  });
  const list = (context: Context) =>
    page(context, rowsOf(context.cloud).listed(context.scope), (row) => render(row, context.cloud), bySerial);
  return [
    one('CreateOrUpdate', 'PUT', (context) => {
      const { cloud, ref, body, doom } = context;
      const existing = rowsOf(cloud).get(idOf(ref));
      const knownEtag = cloud.surroundings.knows(idOf(ref)) ? 'W/"0"' : undefined;
      checkConditions(existing ? weakEtagOf(existing) : knownEtag, context.conditions);
      const result = kind.put(cloud, ref, body, doom);
      return written(context, result, render(result.row, cloud));
    }),
    one('Get', 'GET', (context) => {
      const { cloud, ref } = context;
      if (renderKnown && !rowsOf(cloud).get(idOf(ref))) return { body: renderKnown(context) };
      const row = rowsOf(cloud).require(ref);
      return { headers: { etag: weakEtagOf(row) }, body: render(row, cloud) };
    }),
    one('UpdateTags', 'PATCH', ({ cloud, ref, body }) => {
      const row = rowsOf(cloud).require(ref);
      checkNotDeleting(row);
      const { tags = row.tags } = parseBody(tagsBody, body);
      return { body: render(rowsOf(cloud).put({ ...row, tags }), cloud) };
    }),
    one('Delete', 'DELETE', (context) => {
      const { cloud, ref, doom } = context;
      const row = rowsOf(cloud).get(idOf(ref));
      if (row) checkConditions(weakEtagOf(row), context.conditions);
      if (row && row.provisioning !== 'Deleting') kind.checkFree(cloud, row);
      return accepted(context, row && cloud.beginDeletion(rowsOf(cloud), row, kind.deletion, doom));
    }),
    { action: `${sdkName}.List`, method: 'GET', ...inGroup(type), list: true, run: list },
    { action: `${sdkName}.ListAll`, method: 'GET', ...inSubscription(type), list: true, run: list },
  ];
}

export function requireKnown({ cloud, ref }: Context): string {
  if (!cloud.surroundings.has(idOf(ref))) throw notFound(ref);
  return cloud.surroundings.locationOf(ref);
}
