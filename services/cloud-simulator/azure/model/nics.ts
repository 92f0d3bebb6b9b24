import type { IpConfiguration, NicBody } from './bodies.js';
import type { AzureCloud } from './cloud.js';
import { checkLocation, type Resource } from './collection.js';
import { AzureError, type Doom, invalidReference } from './errors.js';
import { checkName, idOf, parseId, type Ref, same, TYPES } from './ids.js';
import { gatewayOf, requireProvisioned } from './networks.js';
import type { Written } from './operations.js';
import { checkNotDeleting } from './public-ips.js';
import type { Subnet } from './surroundings.js';

export interface Nic extends Resource {
  body: NicBody;
  /** One for each IP configuration. */
  addresses: { subnetId: string; address: string }[];
  /** The id of the VM that has it. */
  vm?: string;
  reservation?: { vm: string; since: number };
}

export const configurationId = (nicId: string, { name }: IpConfiguration): string =>
  `${nicId}/ipConfigurations/${name}`;

const publicIpIdsOf = (body: NicBody) =>
  body.properties.ipConfigurations.flatMap(({ properties }) => properties.publicIPAddress?.id ?? []);

export function putNic(cloud: AzureCloud, ref: Ref, body: NicBody, doom?: Doom): Written<Nic> {
  const { nics, operations } = cloud;
  const existing = nics.get(idOf(ref));
  const id = existing?.id ?? idOf(ref);
  checkName(ref);
  checkLocation(existing, body.location);
  checkNotDeleting(existing);
  if (
    existing &&
    publicIpIdsOf(existing.body).some((ip) => !publicIpIdsOf(body).some((to) => same(ip, to)))
  ) {
    checkNotReserved(cloud, existing);
  }
  const { networkSecurityGroup, ipConfigurations } = body.properties;
  if (networkSecurityGroup && !cloud.securityGroups.get(networkSecurityGroup.id))
    checkExists(cloud, networkSecurityGroup.id, TYPES.securityGroup, id);
  const addresses = ipConfigurations.map((configuration, index) => {
    const subnet = checkConfiguration(cloud, id, body.location, configuration);
    const held = existing?.addresses[index];
    if (held && same(held.subnetId, subnet.id)) return held;
    const version = configuration.properties.privateIPAddressVersion ?? 'IPv4';
    return { subnetId: subnet.id, address: cloud.addresses.findFree(subnet, version) };
  });

  const tags = body.tags ?? {};
  const base = existing ?? nics.begin(ref, body.location, tags, 'Succeeded');
  if (existing) letGo(cloud, existing);
  operations.cancel(base);
  const failure = doom?.();
  const operation = failure && operations.start('nic-fail', base, failure);
  const provisioning = operation ? 'Updating' : 'Succeeded';
  const row = nics.put({ ...base, body, tags, addresses, provisioning, operationId: operation?.id });
  for (const { subnetId, address } of addresses) cloud.addresses.hold(subnetId, address);
  for (const configuration of ipConfigurations) {
    const usedBy = configurationId(id, configuration);
    cloud.publicIps.change(configuration.properties.publicIPAddress?.id, { usedBy });
  }
  return { row, created: !existing, operation };
}

export function checkNicFree(cloud: AzureCloud, nic: Nic): void {
  if (nic.vm) throw nicInUse(nic);
  checkNotReserved(cloud, nic);
}

export const nicInUse = ({ id, vm }: Nic) =>
  new AzureError('NicInUse', `Network Interface ${id} is used by existing resource ${vm}.`);

export function reservedFor({ world }: AzureCloud, { reservation }: Nic): string | undefined {
  const lasts = reservation && world.clock.now() < reservation.since + world.config.nicReservationMs;
  return lasts ? reservation.vm : undefined;
}

export function checkNotReserved(cloud: AzureCloud, nic: Nic, exceptFor?: string): void {
  const vm = reservedFor(cloud, nic);
  if (!vm || same(vm, exceptFor)) return;
  const seconds = Math.ceil(cloud.world.config.nicReservationMs / 1000);
  const message = `Nic(s) in request is reserved for another Virtual Machine for ${seconds} seconds. Reserved VM: ${vm}`;
  throw new AzureError('NicReservedForAnotherVm', message);
}

/** Leaves alone a NIC that is in use, or is reserved for another VM. */
export function reserveNic(cloud: AzureCloud, id: string, vm: string): void {
  const nic = cloud.nics.get(id);
  if (!nic || nic.vm || !same(reservedFor(cloud, nic) ?? vm, vm)) return;
  cloud.nics.change(id, { reservation: { vm, since: cloud.world.clock.now() } });
}

export function removeNic(cloud: AzureCloud, id: string): void {
  const nic = cloud.nics.get(id);
  if (!nic) return;
  cloud.operations.cancel(nic);
  letGo(cloud, nic);
  cloud.nics.delete(id);
}

/** A public IP's deleteOption acts only through a VM, and whether or not the NIC goes too. */
export function removePublicIpsWithVm({ publicIps, operations, nics }: AzureCloud, nic: Nic): void {
  const ipConfigurations = nic.body.properties.ipConfigurations.map((configuration) => {
    const { publicIPAddress: link, ...properties } = configuration.properties;
    const ip = publicIps.get(link?.id);
    const option = link?.properties?.deleteOption ?? ip?.body.properties?.deleteOption;
    if (!ip || option !== 'Delete') return configuration;
    operations.cancel(ip);
    publicIps.delete(ip.id);
    return { ...configuration, properties };
  });
  nics.change(nic.id, { body: { ...nic.body, properties: { ...nic.body.properties, ipConfigurations } } });
}

function letGo(cloud: AzureCloud, nic: Nic): void {
  for (const { subnetId, address } of nic.addresses) cloud.addresses.release(subnetId, address);
  for (const id of publicIpIdsOf(nic.body)) cloud.publicIps.change(id, { usedBy: undefined });
}

function checkExists({ surroundings }: AzureCloud, id: string, type: string, from: string): void {
  parseId(id, { type });
  if (!surroundings.has(id)) throw invalidReference(id, from);
}

function checkConfiguration(
  cloud: AzureCloud,
  nicId: string,
  location: string,
  { properties }: IpConfiguration,
): Subnet {
  const network = parseId(properties.subnet.id, { type: TYPES.network, child: 'subnets' });
  const subnet = cloud.networks.get(idOf(network))
    ? requireProvisioned(cloud.subnets, properties.subnet.id, nicId, location)
    : cloud.surroundings.subnet(network, network.child[1] ?? '');
  if (!subnet) throw invalidReference(properties.subnet.id, nicId);
  if (properties.privateIPAddressVersion === 'IPv6' && !subnet.ipv6Cidr) {
    throw new AzureError('SubnetHasNoIpv6Prefix', `Subnet ${subnet.id} has no IPv6 address prefix.`);
  }
  for (const { id } of properties.applicationSecurityGroups ?? []) {
    checkExists(cloud, id, TYPES.applicationGroup, nicId);
  }
  for (const [links, child, field] of [
    [properties.loadBalancerBackendAddressPools, 'backendAddressPools', 'pools'],
    [properties.loadBalancerInboundNatRules, 'inboundNatRules', 'natRules'],
  ] as const) {
    for (const { id } of links ?? []) {
      const ref = parseId(id, { type: TYPES.loadBalancer, child });
      const names = cloud.surroundings.balancer(ref)?.[field];
      if (!names?.some((name) => same(name, ref.child[1]))) throw invalidReference(id, nicId);
    }
  }
  if (properties.publicIPAddress) checkPublicIp(cloud, properties.publicIPAddress.id, nicId, location);
  return subnet;
}

function checkPublicIp(cloud: AzureCloud, id: string, nicId: string, location: string): void {
  parseId(id, { type: TYPES.publicIp });
  const user = requireProvisioned(cloud.publicIps, id, nicId, location).usedBy ?? gatewayOf(cloud, id)?.id;
  if (user && !same(idOf(parseId(user)), nicId)) {
    throw new AzureError('PublicIPAddressInUse', `Public IP address ${id} is allocated to ${user}.`);
  }
}

/** The ids of the IP configurations that use a load balancer's pool or NAT rule. */
export const usersOf = (nics: Nic[], partId: string): string[] =>
  nics.flatMap((nic) =>
    nic.body.properties.ipConfigurations
      .filter(({ properties: { loadBalancerBackendAddressPools = [], loadBalancerInboundNatRules = [] } }) =>
        [...loadBalancerBackendAddressPools, ...loadBalancerInboundNatRules].some(({ id }) =>
          same(id, partId),
        ),
      )
      .map((configuration) => configurationId(nic.id, configuration)),
  );
