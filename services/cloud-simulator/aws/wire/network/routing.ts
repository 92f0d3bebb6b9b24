import { z } from 'zod';
import type { AwsCloud } from '../../model/cloud.js';
import { invalidCombination } from '../../model/errors.js';
import type { RouteTable } from '../../model/network/route-tables.js';
import type { Action } from '../action.js';
import { tagsXml } from '../instance-xml.js';
import { from, listing } from '../listing.js';
import type { XmlFields } from '../xml.js';
import { action, clientToken, command, tagsFor, text } from './params.js';

function tableXml(table: RouteTable, { network, routeTables }: AwsCloud): XmlFields {
  const { id: routeTableId, region, vpcId } = table;
  const local = {
    destinationCidrBlock: network.vpcs.get(region, vpcId)?.cidr,
    gatewayId: 'local',
    state: 'active',
  };
  const routes = table.routes.map((route) => ({
    destinationCidrBlock: route.destination,
    [route.gatewayId.startsWith('nat-') ? 'natGatewayId' : 'gatewayId']: route.gatewayId,
    state: routeTables.isBlackhole(table, route) ? 'blackhole' : 'active',
  }));
  const associationSet = table.associations.map(({ id, subnetId }) => ({
    routeTableAssociationId: id,
    routeTableId,
    subnetId,
    main: false,
    associationState: { state: 'associated' },
  }));
  return { routeTableId, vpcId, routeSet: [local, ...routes], associationSet, tagSet: tagsXml(table.tags) };
}

const place = { RouteTableId: text, DestinationCidrBlock: z.cidrv4() };

const setRoute = (how: 'create' | 'replace') =>
  command(
    { ...place, GatewayId: text.optional(), NatGatewayId: text.optional() },
    (input, { cloud, region }) => {
      const [gatewayId, another] = [input.GatewayId, input.NatGatewayId].filter(Boolean);
      if (!gatewayId || another) throw invalidCombination('The request must contain exactly one target');
      const route = { destination: input.DestinationCidrBlock, gatewayId };
      cloud.routeTables.setRoute(region, input.RouteTableId, route, how);
    },
  );

export const routingActions: Record<string, Action> = {
  CreateRouteTable: action(
    { VpcId: text, ClientToken: clientToken, TagSpecification: tagsFor('route-table') },
    ({ VpcId, ClientToken, TagSpecification: tags }, { cloud, region }) => {
      const { routeTables, createTokens } = cloud;
      const request = { region, vpcId: VpcId, tags, clientToken: ClientToken };
      const table = createTokens.once(routeTables.shelf, request, () => routeTables.create(request));
      return { clientToken: ClientToken, routeTable: tableXml(table, cloud) };
    },
  ),
  DescribeRouteTables: listing({
    idName: 'RouteTableId',
    resultName: 'routeTableSet',
    largestPage: 100,
    find: from((cloud) => cloud.routeTables.shelf),
    toXml: tableXml,
  }),
  DeleteRouteTable: command({ RouteTableId: text }, (input, { cloud, region }) =>
    cloud.routeTables.delete(region, input.RouteTableId),
  ),
  CreateRoute: setRoute('create'),
  ReplaceRoute: setRoute('replace'),
  DeleteRoute: command(place, (input, { cloud, region }) =>
    cloud.routeTables.deleteRoute(region, input.RouteTableId, input.DestinationCidrBlock),
  ),
  AssociateRouteTable: action({ RouteTableId: text, SubnetId: text }, (input, { cloud, region }) => ({
    associationId: cloud.routeTables.associate(region, input.RouteTableId, input.SubnetId),
    associationState: { state: 'associated' },
  })),
  DisassociateRouteTable: command({ AssociationId: text }, (input, { cloud, region }) =>
    cloud.routeTables.disassociate(region, input.AssociationId),
  ),
};
