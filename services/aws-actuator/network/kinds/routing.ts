import {
  AssociateRouteTableCommand,
  CreateRouteCommand,
  CreateRouteTableCommand,
  DeleteRouteCommand,
  DeleteRouteTableCommand,
  DescribeRouteTablesCommand,
  DisassociateRouteTableCommand,
  ReplaceRouteCommand,
  type RouteTable,
} from '@aws-sdk/client-ec2';
import { finished, type Handler, type Job, made, readyIf, sighting } from '../handler.js';
import { filter, type Listing, readOwn, tagged, taken, tokenOf } from '../ownership.js';
import { readPages } from '../read-pages.js';

const tables: Listing<RouteTable> = {
  idFilter: 'route-table-id',
  list: ({ ec2 }, Filters) =>
    readPages(
      (NextToken) => ec2.send(new DescribeRouteTablesCommand({ Filters, NextToken })),
      (page) => page.RouteTables,
    ),
  sight: ({ RouteTableId, Tags }) => sighting(RouteTableId, { token: tokenOf(Tags) }),
};

export const routeTable: Handler<'RouteTable'> = {
  async create(job, token) {
    // Not every endpoint honours this action's client token.
    const earlier = (await readOwn(job, tables, [])).find((seen) => seen.token === token);
    if (earlier) return earlier;
    const input = { VpcId: job.idOf(job.request.vpc), ClientToken: token };
    return made(
      () => job.ec2.send(new CreateRouteTableCommand({ ...input, ...tagged(job, 'route-table', token) })),
      ({ RouteTable }) => sighting(RouteTable?.RouteTableId, { token }),
    );
  },
  read: (job, ids) => readOwn(job, tables, ids),
  remove: ({ ec2 }, RouteTableId) => ec2.send(new DeleteRouteTableCommand({ RouteTableId })).then(finished),
};

export const route: Handler<'Route'> = {
  async create(job) {
    const { via, gateway, destination } = job.request;
    const input = { ...placeOf(job), [via]: job.idOf(gateway) };
    const present = await readRoute(job);
    if (!present) await job.ec2.send(new CreateRouteCommand(input));
    // What a deleted gateway leaves behind.
    else if (present.State === 'blackhole') await job.ec2.send(new ReplaceRouteCommand(input));
    else if (present[via] !== job.idOf(gateway)) {
      throw taken(`${input.RouteTableId} has a route to ${destination} that is not this Network's`);
    }
    return routeSighting(job);
  },
  async read(job) {
    const present = await readRoute(job);
    return present?.[job.request.via] === job.idOf(job.request.gateway) ? [routeSighting(job)] : [];
  },
  /** The call names only the destination, so it would take a route that someone has put in its place. */
  async remove(job) {
    const present = await readRoute(job);
    if (present && present[job.request.via] !== job.idOf(job.request.gateway)) return 'finished';
    return job.ec2.send(new DeleteRouteCommand(placeOf(job))).then(finished);
  },
};

export const routeTableAssociation: Handler<'RouteTableAssociation'> = {
  create({ ec2, idOf, request }) {
    const input = { RouteTableId: idOf(request.table), SubnetId: idOf(request.subnet) };
    return made(
      () => ec2.send(new AssociateRouteTableCommand(input)),
      ({ AssociationId }) => sighting(AssociationId),
    );
  },
  async read(job) {
    const { Associations = [] } = (await readTable(job)) ?? {};
    return Associations.flatMap(({ RouteTableAssociationId, SubnetId, AssociationState }) => {
      const state = AssociationState?.State ?? 'associated';
      if (SubnetId !== job.idOf(job.request.subnet) || !state.startsWith('associat')) return [];
      return sighting(RouteTableAssociationId, { state: readyIf(state === 'associated') });
    });
  },
  remove: ({ ec2 }, AssociationId) =>
    ec2.send(new DisassociateRouteTableCommand({ AssociationId })).then(finished),
};

async function readTable(job: Job<'Route' | 'RouteTableAssociation'>): Promise<RouteTable | undefined> {
  const id = job.idOf(job.request.table);
  const found = await tables.list(job, [filter(tables.idFilter, id)]);
  return found.find(({ RouteTableId }) => RouteTableId === id);
}

async function readRoute(job: Job<'Route'>) {
  const { Routes = [] } = (await readTable(job)) ?? {};
  return Routes.find(({ DestinationCidrBlock }) => DestinationCidrBlock === job.request.destination);
}

const placeOf = ({ idOf, request }: Job<'Route'>) => ({
  RouteTableId: idOf(request.table),
  DestinationCidrBlock: request.destination,
});

const routeSighting = ({ idOf, request }: Job<'Route'>) =>
  sighting(`${idOf(request.table)}/${request.destination}`);
