import { publicIpOf } from '../addresses.js';
import { AwsError, invalidValue } from '../errors.js';
import { publicIpInUse } from '../instance.js';
import { type Resource, Shelf } from '../shelf.js';
import type { Tags } from '../tags.js';
import { checkQuota, hasDependencies } from './checks.js';
import type { NetworkParts } from './parts.js';
import { standingInstances } from './vpcs.js';

export interface InternetGateway extends Resource {
  /** While it is attached. */
  vpcId?: string;
}

export interface Address extends Resource {
  publicIp: string;
}

/** Internet gateways and Elastic IPs. */
export class Gateways {
  readonly internet: Shelf<InternetGateway>;
  readonly addresses: Shelf<Address>;
  readonly #cloud: NetworkParts;

  constructor(cloud: NetworkParts) {
    this.#cloud = cloud;
    this.internet = new Shelf<InternetGateway>(cloud.world, {
      prefix: 'igw',
      idFilter: 'internet-gateway-id',
      fields: { 'attachment.vpc-id': (gateway) => gateway.vpcId },
    });
    this.addresses = new Shelf<Address>(cloud.world, {
      prefix: 'eipalloc',
      idFilter: 'allocation-id',
      fields: { domain: () => 'vpc', 'public-ip': (address) => address.publicIp },
    });
  }

  create(region: string, tags: Tags): InternetGateway {
    const quota = this.#cloud.world.config.internetGatewayQuota;
    checkQuota(this.internet.all(region).length, quota, 'InternetGatewayLimitExceeded', 'internet gateways');
    return this.internet.write({ id: this.internet.newId(), region, tags });
  }

  delete(region: string, id: string): void {
    const gateway = this.internet.require(region, id);
    if (gateway.vpcId) throw hasDependencies('internetGateway', id);
    this.internet.remove(gateway);
  }

  attach(region: string, id: string, vpcId: string): void {
    const gateway = this.internet.require(region, id);
    this.#cloud.network.vpcs.require(region, vpcId);
    if (gateway.vpcId) {
      const message = `resource ${id} is already attached to network ${gateway.vpcId}`;
      throw new AwsError('Resource.AlreadyAssociated', message);
    }
    if (this.serves(region, vpcId))
      throw invalidValue(`Network ${vpcId} already has an internet gateway attached`);
    this.internet.write({ ...gateway, vpcId });
  }

  detach(region: string, id: string, vpcId: string): void {
    const gateway = this.internet.require(region, id);
    if (gateway.vpcId !== vpcId) {
      throw new AwsError('Gateway.NotAttached', `resource ${id} is not attached to network ${vpcId}`);
    }
    const mapped =
      this.#cloud.natGateways.standing(region).some((nat) => nat.vpcId === vpcId) ||
      standingInstances(this.#cloud, region).some(
        (view) => view.reservation.vpcId === vpcId && publicIpInUse(view),
      );
    if (mapped)
      throw new AwsError('DependencyViolation', `Network ${vpcId} has some mapped public address(es).`);
    this.internet.write({ ...gateway, vpcId: undefined });
  }

  serves(region: string, vpcId: string): boolean {
    return this.internet.all(region).some((gateway) => gateway.vpcId === vpcId);
  }

  allocate(region: string, tags: Tags): Address {
    const { world, instances } = this.#cloud;
    checkQuota(
      this.addresses.all(region).length,
      world.config.addressQuota,
      'AddressLimitExceeded',
      'addresses',
    );
    const publicIp = publicIpOf(instances.takeSerials(1));
    return this.addresses.write({ id: this.addresses.newId(), region, tags, publicIp });
  }

  release(region: string, id: string): void {
    const address = this.addresses.require(region, id);
    if (this.#cloud.natGateways.standing(region).some(({ allocationId }) => allocationId === id)) {
      const code = this.#cloud.world.config.addressInUseCode;
      const denial = 'You do not have permission to access the specified resource.';
      throw new AwsError(
        code,
        code === 'AuthFailure' ? denial : `Address ${address.publicIp} is in use.`,
        400,
      );
    }
    this.addresses.remove(address);
  }
}
