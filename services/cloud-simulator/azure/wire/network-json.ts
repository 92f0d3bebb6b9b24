import { stableHex } from '../../core/environment.js';
import type { Resource } from '../model/collection.js';
import { idOf, parseId, type Ref, TYPES, withNetworkCase } from '../model/ids.js';
import { configurationId, type Nic } from '../model/nics.js';
import { fqdnOf, type PublicIp } from '../model/public-ips.js';
import type { LoadBalancer, Subnet } from '../model/surroundings.js';
import { guidOf, tagsJson } from './vm-json.js';

const SUCCEEDED = { provisioningState: 'Succeeded' };
export const link = (id: string | undefined) => (id === undefined ? undefined : { id: withNetworkCase(id) });
const links = (all?: { id: string }[]) => all?.map(({ id }) => link(id));

export const weakEtagOf = ({ serial, version }: Resource): string => `W/"${guidOf(serial, version)}"`;

export const head = (row: Resource, type: string) => ({
  name: row.name,
  id: withNetworkCase(row.id),
  etag: weakEtagOf(row),
  type,
  location: row.location,
  tags: tagsJson(row),
});

export function nicJson(nic: Nic) {
  const { properties } = nic.body;
  const ipConfigurations = properties.ipConfigurations.map((configuration, index) => {
    const given = configuration.properties;
    return {
      name: configuration.name,
      ...link(configurationId(nic.id, configuration)),
      type: `${TYPES.nic}/ipConfigurations`,
      properties: {
        primary: index === 0,
        privateIPAddressVersion: 'IPv4',
        ...given,
        provisioningState: nic.provisioning,
        privateIPAddress: nic.addresses[index]?.address,
        privateIPAllocationMethod: 'Dynamic',
        subnet: link(given.subnet.id),
        publicIPAddress: given.publicIPAddress && {
          ...given.publicIPAddress,
          ...link(given.publicIPAddress.id),
        },
        loadBalancerBackendAddressPools: links(given.loadBalancerBackendAddressPools),
        loadBalancerInboundNatRules: links(given.loadBalancerInboundNatRules),
        applicationSecurityGroups: links(given.applicationSecurityGroups),
      },
    };
  });
  return {
    ...head(nic, TYPES.nic),
    kind: 'Regular',
    properties: {
      enableAcceleratedNetworking: false,
      enableIPForwarding: false,
      nicType: 'Standard',
      ...properties,
      provisioningState: nic.provisioning,
      resourceGuid: guidOf(nic.serial),
      ipConfigurations,
      dnsSettings: { dnsServers: [], appliedDnsServers: [], internalDomainNameSuffix: dnsSuffixOf(nic) },
      networkSecurityGroup: link(properties.networkSecurityGroup?.id),
      primary: nic.vm ? true : undefined,
      virtualMachine: link(nic.vm),
    },
  };
}

/** One for each virtual network. */
function dnsSuffixOf({ addresses }: Nic): string {
  const network = addresses[0] && idOf(parseId(addresses[0].subnetId)).toLowerCase();
  return `${stableHex(26, network)}.bx.internal.cloudapp.net`;
}

export function publicIpJson(ip: PublicIp, natGateway?: string) {
  const { properties, sku, zones } = ip.body;
  return {
    ...head(ip, TYPES.publicIp),
    zones,
    sku: { name: 'Standard', tier: 'Regional', ...sku },
    properties: {
      publicIPAddressVersion: 'IPv4',
      publicIPAllocationMethod: 'Static',
      idleTimeoutInMinutes: 4,
      ipTags: [],
      ...properties,
      provisioningState: ip.provisioning,
      resourceGuid: guidOf(ip.serial),
      ipAddress: ip.address,
      dnsSettings: properties?.dnsSettings && { ...properties.dnsSettings, fqdn: fqdnOf(ip) },
      ipConfiguration: link(ip.usedBy),
      natGateway: link(natGateway),
    },
  };
}

export const plainJson = (ref: Ref, location: string, properties: object = {}) => ({
  name: ref.name,
  ...link(idOf(ref)),
  etag: `W/"${guidOf(idOf(ref).toLowerCase())}"`,
  type: ref.type,
  location,
  properties: { ...SUCCEEDED, ...properties },
});

export const subnetJson = ({ id, name, cidr, ipv6Cidr }: Subnet) => ({
  name,
  ...link(id),
  type: `${TYPES.network}/subnets`,
  properties: {
    ...SUCCEEDED,
    ...(ipv6Cidr ? { addressPrefixes: [cidr, ipv6Cidr] } : { addressPrefix: cidr }),
  },
});

export function networkJson(ref: Ref, location: string, subnets: Subnet[]) {
  const addressPrefixes = subnets.flatMap(({ cidr, ipv6Cidr }) => (ipv6Cidr ? [cidr, ipv6Cidr] : [cidr]));
  return plainJson(ref, location, { addressSpace: { addressPrefixes }, subnets: subnets.map(subnetJson) });
}

/** `members` gives the ids of the IP configurations that use a pool or a rule. */
export function balancerJson(balancer: LoadBalancer, location: string, members: (id: string) => string[]) {
  const ref = parseId(balancer.id);
  const part = (folder: string, name: string, properties: (id: string) => object) => {
    const id = `${balancer.id}/${folder}/${name}`;
    const type = `${TYPES.loadBalancer}/${folder}`;
    return { name, ...link(id), type, properties: { ...SUCCEEDED, ...properties(id) } };
  };
  const frontend = balancer.internal
    ? { privateIPAddress: '192.0.2.100' }
    : { publicIPAddress: link(idOf({ ...ref, type: TYPES.publicIp, name: `${ref.name}-pip` })) };
  const json = plainJson(ref, location, {
    frontendIPConfigurations: [
      part('frontendIPConfigurations', 'frontend', () => ({
        privateIPAllocationMethod: 'Dynamic',
        ...frontend,
      })),
    ],
    backendAddressPools: balancer.pools.map((name) =>
      part('backendAddressPools', name, (id) => ({ backendIPConfigurations: members(id).map(link) })),
    ),
    inboundNatRules: balancer.natRules.map((name, index) =>
      part('inboundNatRules', name, (id) => ({
        protocol: 'Tcp',
        frontendPort: 2200 + index,
        backendPort: 22,
        backendIPConfiguration: link(members(id)[0]),
      })),
    ),
    loadBalancingRules: [],
    probes: [],
  });
  return { ...json, sku: { name: 'Standard', tier: 'Regional' } };
}
