// What a client may do, and how much room is left.

import { usableRange } from '../../core/addresses.js';
import { canonicalLocation, idOf, notFound, same, TYPES, withNetworkCase } from '../model/ids.js';
import { coreUsages, type Place, publicIpUsage, type Usage } from '../model/quotas.js';
import { subnetsIn } from '../model/subnets.js';
import { requireKnown } from './resource-routes.js';
import { type Context, inGroup, inSubscription, named, page, type Route } from './route.js';

export const PERMISSIONS = 'Microsoft.Authorization/permissions';

const listing = { method: 'GET', list: true } as const;

const usageJson = ({ name, title, used, limit }: Usage) => ({
  name: { value: name, localizedValue: title },
  currentValue: used,
  limit,
  unit: 'Count',
});

function usageRoute(
  action: string,
  provider: string,
  usagesOf: (context: Context, place: Place) => Usage[],
): Route {
  return {
    action,
    ...listing,
    type: `${provider}/locations/usages`,
    path: `/providers/${provider}/locations/{child}/usages`,
    run: (context) => {
      const place = { ...context.scope, location: canonicalLocation(context.child) };
      return page(context, usagesOf(context, place), usageJson);
    },
  };
}

function listSubnetUsage(context: Context) {
  const { cloud, ref } = context;
  const isMade = cloud.networks.get(idOf(ref)) !== undefined;
  if (!isMade) requireKnown(context);
  const subnets = isMade ? subnetsIn(cloud, idOf(ref)) : cloud.surroundings.subnetsOf(ref);
  const held = cloud.nics.all().flatMap(({ addresses }) => addresses);
  return page(context, subnets, ({ id, cidr }) => ({
    id: withNetworkCase(id),
    ...usageJson({
      name: 'SubnetSpace',
      title: 'Subnet size and usage',
      used: held.filter(({ subnetId, address }) => same(subnetId, id) && !address.includes(':')).length,
      limit: usableRange(cidr).count,
    }),
  }));
}

const listPermissions = (context: Context) =>
  page(context, context.cloud.roles.of(context.clientId), (role) => ({
    ...role,
    dataActions: [],
    notDataActions: [],
  }));

export const ACCOUNT_ROUTES: Route[] = [
  usageRoute('Usage.List', 'Microsoft.Compute', ({ cloud }, place) => coreUsages(cloud, place)),
  usageRoute('Usages.List', 'Microsoft.Network', ({ cloud }, place) => [publicIpUsage(cloud, place)]),
  {
    action: 'VirtualNetworks.ListUsage',
    ...listing,
    ...named(TYPES.network, '/usages'),
    run: listSubnetUsage,
  },
  { action: 'Permissions.ListForResourceGroup', ...listing, ...inGroup(PERMISSIONS), run: listPermissions },
  ...['', '/subnets/{child}'].map((rest) => ({
    action: 'Permissions.ListForResource',
    ...listing,
    type: PERMISSIONS,
    path: `/resourceGroups/{group}/providers/{provider}/{kind}/{name}${rest}/providers/${PERMISSIONS}`,
    run: listPermissions,
  })),
  ...Object.entries({
    UserAssignedIdentities: TYPES.identity,
    DiskEncryptionSets: 'Microsoft.Compute/diskEncryptionSets',
  }).map(
    ([kind, type]): Route => ({
      action: `${kind}.Get`,
      method: 'GET',
      ...named(type),
      run: ({ cloud, ref }) => {
        if (!cloud.surroundings.has(idOf(ref))) throw notFound(ref);
        return { body: { id: idOf(ref), name: ref.name } };
      },
    }),
  ),
  {
    action: 'Permissions.ListForSubscription',
    ...listing,
    ...inSubscription(PERMISSIONS),
    run: listPermissions,
  },
];
