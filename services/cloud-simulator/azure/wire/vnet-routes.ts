// Virtual networks, subnets, security groups and NAT gateways: those that clients make, and those that were there.
import { natGatewayBody, networkBody, parseBody, securityGroupBody, subnetBody } from '../model/bodies.js';
import type { AzureCloud } from '../model/cloud.js';
import { checkConditions } from '../model/collection.js';
import { AzureError } from '../model/errors.js';
import { idOf, TYPES } from '../model/ids.js';
import {
  checkNetworkFree,
  checkUnused,
  type Made,
  type NatGateway,
  type Network,
  putNatGateway,
  putNetwork,
  putSecurityGroup,
  type SecurityGroup,
} from '../model/networks.js';
import {
  checkIdle,
  checkSubnetFree,
  type MadeSubnet,
  putSubnet,
  subnetIdOf,
  subnetsIn,
} from '../model/subnets.js';
import { head, link, networkJson, plainJson, subnetJson, weakEtagOf } from './network-json.js';
import { requireKnown, routesOf } from './resource-routes.js';
import { accepted, type Context, named, type Route, written } from './route.js';
import { guidOf } from './vm-json.js';

const madeJson = (row: Made<{ properties?: object }>, type: string, more: object = {}) => ({
  ...row.body,
  ...head(row, type),
  properties: {
    ...row.body.properties,
    provisioningState: row.provisioning,
    resourceGuid: guidOf(row.serial),
    ...more,
  },
});

function madeSubnetJson(row: MadeSubnet) {
  const { properties } = row.body;
  return {
    ...subnetJson(row),
    etag: weakEtagOf(row),
    properties: {
      ...properties,
      provisioningState: row.provisioning,
      networkSecurityGroup: link(properties.networkSecurityGroup?.id),
      natGateway: link(properties.natGateway?.id),
    },
  };
}

const madeNetworkJson = (row: Network, cloud: AzureCloud) =>
  madeJson(row, TYPES.network, {
    subnets: subnetsIn(cloud, row.id).map(madeSubnetJson),
    virtualNetworkPeerings: [],
  });

function getSubnet(context: Context): object {
  const { cloud, ref, child } = context;
  const id = subnetIdOf(ref, child);
  const made = cloud.subnets.get(id);
  if (made) return madeSubnetJson(made);
  if (!cloud.networks.get(idOf(ref))) {
    requireKnown(context);
    const subnet = cloud.surroundings.subnet(ref, child);
    if (subnet) return subnetJson(subnet);
  }
  throw new AzureError('NotFound', `Resource ${id} not found.`);
}

const subnetRoute = (verb: string, method: Route['method'], run: Route['run']): Route => ({
  action: `Subnets.${verb}`,
  method,
  ...named(TYPES.network, '/subnets/{child}'),
  run,
});

export const VNET_ROUTES: Route[] = [
  ...routesOf<Network>({
    sdkName: 'VirtualNetworks',
    type: TYPES.network,
    deletion: 'network-delete',
    rowsOf: ({ networks }) => networks,
    put: (cloud, ref, body, doom) => putNetwork(cloud, ref, parseBody(networkBody, body), doom),
    checkFree: checkNetworkFree,
    render: madeNetworkJson,
    renderKnown: (context) =>
      networkJson(context.ref, requireKnown(context), context.cloud.surroundings.subnetsOf(context.ref)),
  }),
  ...routesOf<SecurityGroup>({
    sdkName: 'NetworkSecurityGroups',
    type: TYPES.securityGroup,
    deletion: 'network-delete',
    rowsOf: ({ securityGroups }) => securityGroups,
    put: (cloud, ref, body, doom) => putSecurityGroup(cloud, ref, parseBody(securityGroupBody, body), doom),
    checkFree: (cloud, row) => checkUnused(cloud, row, 'InUseNetworkSecurityGroupCannotBeDeleted'),
    render: (row) => madeJson(row, TYPES.securityGroup),
    renderKnown: (context) => plainJson(context.ref, requireKnown(context), { securityRules: [] }),
  }),
  ...routesOf<NatGateway>({
    sdkName: 'NatGateways',
    type: TYPES.natGateway,
    deletion: 'network-delete',
    rowsOf: ({ natGateways }) => natGateways,
    put: (cloud, ref, body, doom) => putNatGateway(cloud, ref, parseBody(natGatewayBody, body), doom),
    checkFree: (cloud, row) => checkUnused(cloud, row, 'CannotDeleteNatGatewayAssociatedToSubnet'),
    render: (row) => madeJson(row, TYPES.natGateway),
  }),

  subnetRoute('Get', 'GET', (context) => ({ body: getSubnet(context) })),
  subnetRoute('CreateOrUpdate', 'PUT', (context) => {
    const { cloud, ref, child, body, doom } = context;
    const existing = cloud.subnets.get(subnetIdOf(ref, child));
    checkConditions(existing && weakEtagOf(existing), context.conditions);
    const result = putSubnet(cloud, ref, child, parseBody(subnetBody, body), doom);
    return written(context, result, madeSubnetJson(result.row));
  }),
  subnetRoute('Delete', 'DELETE', (context) => {
    const { cloud, ref, child, doom } = context;
    const row = cloud.subnets.get(subnetIdOf(ref, child));
    if (row && row.provisioning !== 'Deleting') {
      checkIdle(cloud, cloud.networks.require(ref));
      checkSubnetFree(cloud, row);
    }
    return accepted(context, row && cloud.beginDeletion(cloud.subnets, row, 'network-delete', doom));
  }),
];
