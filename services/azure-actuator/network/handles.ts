// The SDK calls for each kind of resource, behind one shape.
import type { Arm } from '../account/accounts.js';
import { type Group, groupIdOf, idOf, type Located } from '../ids.js';
import { ifFound } from '../sdk/calls.js';
import type { Tagged, Tags } from '../tags.js';
import type { Request } from './blueprint.js';

/** A late PUT must not replace what is there: a virtual network would lose its subnets. */
const CREATE_ONLY = { requestOptions: { customHeaders: { 'If-None-Match': '*' } } };

export interface Found extends Tagged {
  provisioningState?: string;
  /** What a deletion would take along, though Azure allows it. */
  children?: { name?: string }[];
  /** It differs from the request in a way that shows that someone else made it. */
  alien?: boolean;
}

export interface Handle {
  id: string;
  get(): Promise<Found | undefined>;
  put(tags: Tags): Promise<unknown>;
  remove(): Promise<unknown>;
}

export function handleOf(arm: Arm, at: Located, request: Request): Handle {
  const { network } = arm;
  const { group, name } = at;
  const { location } = request;
  const sku = { name: 'Standard' };
  switch (request.kind) {
    case 'ResourceGroup':
      return groupHandle(arm, at, location);
    case 'Subnet':
      return subnetHandle(arm, at, request);
    case 'VirtualNetwork': {
      const { virtualNetworks: client } = network;
      const addressSpace = { addressPrefixes: [request.cidr] };
      return {
        id: idOf(at, 'vnet', name),
        async get() {
          const vnet = await ifFound(client.get(group, name));
          return (
            vnet && { ...vnet, children: [...(vnet.subnets ?? []), ...(vnet.virtualNetworkPeerings ?? [])] }
          );
        },
        put: (tags) => client.beginCreateOrUpdate(group, name, { location, tags, addressSpace }, CREATE_ONLY),
        remove: () => client.beginDelete(group, name),
      };
    }
    case 'SecurityGroup': {
      const { networkSecurityGroups: client } = network;
      return {
        id: idOf(at, 'securityGroup', name),
        get: () => ifFound(client.get(group, name)),
        put: (tags) => client.beginCreateOrUpdate(group, name, { location, tags }, CREATE_ONLY),
        remove: () => client.beginDelete(group, name),
      };
    }
    case 'PublicIp': {
      const { publicIPAddresses: client } = network;
      const body = { location, sku, publicIPAddressVersion: 'IPv4', publicIPAllocationMethod: 'Static' };
      return {
        id: idOf(at, 'publicIp', name),
        get: () => ifFound(client.get(group, name)),
        put: (tags) => client.beginCreateOrUpdate(group, name, { ...body, tags }, CREATE_ONLY),
        remove: () => client.beginDelete(group, name),
      };
    }
    case 'NatGateway': {
      const { natGateways: client } = network;
      const body = { location, sku, publicIpAddresses: [{ id: idOf(at, 'publicIp', request.publicIp) }] };
      return {
        id: idOf(at, 'natGateway', name),
        get: () => ifFound(client.get(group, name)),
        put: (tags) => client.beginCreateOrUpdate(group, name, { ...body, tags }, CREATE_ONLY),
        remove: () => client.beginDelete(group, name),
      };
    }
  }
}

function groupHandle(arm: Arm, at: Group, location: string): Handle {
  const groups = async () => (await arm.resources()).resourceGroups;
  return {
    id: groupIdOf(at),
    async get() {
      const found = await ifFound((await groups()).get(at.group));
      return found && { tags: found.tags, provisioningState: found.properties?.provisioningState };
    },
    put: async (tags) => (await groups()).createOrUpdate(at.group, { location, tags }),
    remove: async () => (await groups()).beginDelete(at.group),
  };
}

/** A subnet has no tags, so it is read through its virtual network and shows that one's. */
function subnetHandle({ network }: Arm, at: Located, request: Extract<Request, { kind: 'Subnet' }>): Handle {
  const { group, name } = at;
  const { vnet, cidr } = request;
  const body = {
    addressPrefix: cidr,
    networkSecurityGroup: { id: idOf(at, 'securityGroup', request.securityGroup) },
    natGateway: { id: idOf(at, 'natGateway', request.natGateway) },
  };
  return {
    id: `${idOf(at, 'vnet', vnet)}/subnets/${name}`,
    async get() {
      const parent = await ifFound(network.virtualNetworks.get(group, vnet));
      const subnet = parent?.subnets?.find((each) => each.name?.toLowerCase() === name.toLowerCase());
      if (!subnet) return undefined;
      const alien = ![subnet.addressPrefix, ...(subnet.addressPrefixes ?? [])].includes(cidr);
      return { tags: parent?.tags, provisioningState: subnet.provisioningState, alien };
    },
    put: () => network.subnets.beginCreateOrUpdate(group, vnet, name, body, CREATE_ONLY),
    remove: () => network.subnets.beginDelete(group, vnet, name),
  };
}
