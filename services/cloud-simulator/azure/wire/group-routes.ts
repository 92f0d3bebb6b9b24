import { groupBody, parseBody } from '../model/bodies.js';
import type { Resource } from '../model/collection.js';
import { collectionsOf, deleteGroup, putGroup, requireGroup } from '../model/groups.js';
import { TYPES } from '../model/ids.js';
import { bySerial, page, type Route, resultUrl, retryAfter, written } from './route.js';
import { tagsJson } from './vm-json.js';

const place = { type: TYPES.group, path: '/resourceGroups/{group}' };

const entryJson = (row: Resource, type: string) => {
  const { id, name, location } = row;
  return { id, name, type, location, tags: tagsJson(row) };
};

const groupJson = (row: Resource) => ({
  ...entryJson(row, TYPES.group),
  properties: { provisioningState: row.provisioning },
});

export const GROUP_ROUTES: Route[] = [
  {
    action: 'ResourceGroups.CreateOrUpdate',
    method: 'PUT',
    ...place,
    run: (context) => {
      const result = putGroup(context.cloud, context.ref, parseBody(groupBody, context.body));
      return written(context, result, groupJson(result.row));
    },
  },
  {
    action: 'ResourceGroups.Get',
    method: 'GET',
    ...place,
    run: ({ cloud, ref }) => ({ body: groupJson(requireGroup(cloud, ref)) }),
  },
  {
    action: 'ResourceGroups.Delete',
    method: 'DELETE',
    ...place,
    run: (context) => {
      const operation = deleteGroup(context.cloud, context.ref, context.doom);
      return { status: 202, headers: { ...retryAfter(context), location: resultUrl(context, operation) } };
    },
  },
  {
    action: 'Resources.ListByResourceGroup',
    method: 'GET',
    type: TYPES.group,
    path: `${place.path}/resources`,
    list: true,
    run: (context) => {
      requireGroup(context.cloud, context.ref);
      const entries = collectionsOf(context.cloud)
        .flatMap(([type, rows]) => rows.listed(context.scope).map((row) => ({ ...row, type })))
        .sort((a, b) => a.serial - b.serial);
      return page(context, entries, (entry) => entryJson(entry, entry.type), bySerial);
    },
  },
];
