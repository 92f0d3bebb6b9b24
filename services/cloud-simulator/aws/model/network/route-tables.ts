import { AwsError, invalidValue } from '../errors.js';
import { notFound } from '../ids.js';
import type { Subnet } from '../network.js';
import { type Resource, Shelf } from '../shelf.js';
import { differentNetworks, hasDependencies } from './checks.js';
import type { NetworkParts } from './parts.js';

export interface Route {
  destination: string;
  /** An internet gateway or a NAT gateway. */
  gatewayId: string;
}

export interface RouteTable extends Resource {
  vpcId: string;
  routes: Route[];
  associations: { id: string; subnetId: string }[];
}

export class RouteTables {
  readonly shelf: Shelf<RouteTable>;
  readonly #cloud: NetworkParts;

  constructor(cloud: NetworkParts) {
    this.#cloud = cloud;
    this.shelf = new Shelf<RouteTable>(cloud.world, {
      prefix: 'rtb',
      idFilter: 'route-table-id',
      fields: {
        'association.subnet-id': (table) => table.associations.map(({ subnetId }) => subnetId),
        'vpc-id': (table) => table.vpcId,
      },
    });
  }

  create({ region, vpcId, tags }: Pick<RouteTable, 'region' | 'vpcId' | 'tags'>): RouteTable {
    this.#cloud.network.vpcs.require(region, vpcId);
    return this.shelf.write({ id: this.shelf.newId(), region, vpcId, tags, routes: [], associations: [] });
  }

  delete(region: string, id: string): void {
    const table = this.shelf.require(region, id);
    if (table.associations.length > 0) throw hasDependencies('routeTable', id);
    this.shelf.remove(table);
  }

  setRoute(region: string, id: string, route: Route, how: 'create' | 'replace'): void {
    const table = this.shelf.require(region, id);
    const { destination, gatewayId } = route;
    const { gateways, natGateways } = this.#cloud;
    const gateway = (gatewayId.startsWith('nat-') ? natGateways.shelf : gateways.internet).seen(
      region,
      gatewayId,
    );
    if (!gateway) {
      const code = gatewayId.startsWith('nat-')
        ? 'InvalidNatGatewayID.NotFound'
        : 'InvalidGatewayID.NotFound';
      throw new AwsError(code, `The gateway ID '${gatewayId}' does not exist`);
    }
    if (gateway.vpcId !== table.vpcId)
      throw differentNetworks(`route table ${id}`, `network gateway ${gatewayId}`);
    const others = table.routes.filter((other) => other.destination !== destination);
    const exists = others.length < table.routes.length;
    if (exists && how === 'create') {
      throw new AwsError('RouteAlreadyExists', `The route identified by ${destination} already exists.`);
    }
    if (!exists && how === 'replace') throw invalidValue(`There is no route defined for '${destination}'`);
    this.shelf.write({ ...table, routes: [...others, route] });
  }

  deleteRoute(region: string, id: string, destination: string): void {
    const table = this.shelf.require(region, id);
    const routes = table.routes.filter((route) => route.destination !== destination);
    if (routes.length === table.routes.length) {
      const message = `no route with destination-cidr-block ${destination} in route table ${id}`;
      throw new AwsError('InvalidRoute.NotFound', message);
    }
    this.shelf.write({ ...table, routes });
  }

  isBlackhole({ region, vpcId }: RouteTable, { gatewayId }: Route): boolean {
    const { gateways, natGateways } = this.#cloud;
    const live = [...gateways.internet.all(region), ...natGateways.standing(region)];
    return !live.some((gateway) => gateway.id === gatewayId && gateway.vpcId === vpcId);
  }

  /** Gives the association's id. */
  associate(region: string, id: string, subnetId: string): string {
    const table = this.shelf.require(region, id);
    const subnet = this.#cloud.network.subnets.require(region, subnetId);
    if (subnet.vpcId !== table.vpcId) throw differentNetworks(`route table ${id}`, `subnet ${subnetId}`);
    if (this.#holderOf(subnet)) {
      const message = `the specified association for route table ${id} conflicts with an existing association`;
      throw new AwsError('Resource.AlreadyAssociated', message);
    }
    const association = { id: `rtbassoc-0${this.#cloud.world.ids.hex(16)}`, subnetId };
    this.shelf.write({ ...table, associations: [...table.associations, association] });
    return association.id;
  }

  disassociate(region: string, id: string): void {
    const holds = (table: RouteTable | undefined) => table?.associations.some((one) => one.id === id);
    const table = this.shelf.all(region).find(holds);
    if (!table || !holds(this.shelf.seen(region, table.id))) throw notFound('rtbassoc', id);
    this.shelf.write({ ...table, associations: table.associations.filter((one) => one.id !== id) });
  }

  forgetSubnet(subnet: Subnet): void {
    const table = this.#holderOf(subnet);
    if (!table) return;
    this.shelf.write({
      ...table,
      associations: table.associations.filter((one) => one.subnetId !== subnet.id),
    });
  }

  #holderOf({ region, id }: Subnet): RouteTable | undefined {
    return this.shelf.all(region).find((table) => table.associations.some(({ subnetId }) => subnetId === id));
  }
}
