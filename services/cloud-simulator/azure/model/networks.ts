// The virtual networks, security groups and NAT gateways that clients make.
import type { NatGatewayBody, NetworkBody, SecurityGroupBody } from './bodies.js';
import type { AzureCloud } from './cloud.js';
import { type Collection, checkLocation, type Resource } from './collection.js';
import { AzureError, type Doom, invalidReference } from './errors.js';
import { checkName, idOf, parseId, type Ref, same, TYPES } from './ids.js';
import type { Operation, Written } from './operations.js';
import { checkNotDeleting } from './public-ips.js';
import { checkIdle, checkSubnetFree, subnetsIn } from './subnets.js';

export type Made<Body> = Resource & { body: Body };
export type Network = Made<NetworkBody>;
export type SecurityGroup = Made<SecurityGroupBody>;
export type NatGateway = Made<NatGatewayBody>;

const MAX_NETWORK_NAME = 64;

function put<Body extends SecurityGroupBody>(
  cloud: AzureCloud,
  rows: Collection<Made<Body>>,
  ref: Ref,
  body: Body,
  doom: Doom,
): Written<Made<Body>> {
  const existing = rows.get(idOf(ref));
  checkName(ref);
  checkLocation(existing, body.location);
  checkNotDeleting(existing);
  const tags = body.tags ?? {};
  const base = existing ?? rows.begin(ref, body.location, tags, 'Updating');
  const operation = cloud.operations.start('network-put', base, doom());
  const row = rows.put({ ...base, body, tags, provisioning: 'Updating', operationId: operation.id });
  return { row, created: !existing, operation };
}

/** A repeated PUT drops the subnets, since it names none. */
export function putNetwork(cloud: AzureCloud, ref: Ref, body: NetworkBody, doom: Doom): Written<Network> {
  checkName(ref, MAX_NETWORK_NAME);
  checkNetworkFree(cloud, cloud.networks.get(idOf(ref)));
  const written = put(cloud, cloud.networks, ref, body, doom);
  for (const { id } of subnetsIn(cloud, idOf(ref))) cloud.subnets.delete(id);
  return written;
}

export function checkNetworkFree(cloud: AzureCloud, network: Network | undefined): void {
  if (!network) return;
  checkIdle(cloud, network);
  for (const subnet of subnetsIn(cloud, network.id)) checkSubnetFree(cloud, subnet);
}

export const putSecurityGroup = (cloud: AzureCloud, ref: Ref, body: SecurityGroupBody, doom: Doom) =>
  put(cloud, cloud.securityGroups, ref, body, doom);

export function putNatGateway(cloud: AzureCloud, ref: Ref, body: NatGatewayBody, doom: Doom) {
  for (const { id } of body.properties?.publicIpAddresses ?? []) {
    parseId(id, { type: TYPES.publicIp });
    const ip = requireProvisioned(cloud.publicIps, id, idOf(ref), body.location);
    const user = ip.usedBy ?? gatewayOf(cloud, id)?.id;
    if (user && !same(user, idOf(ref)))
      throw new AzureError('PublicIPAddressInUse', `Public IP address ${id} is allocated to ${user}.`);
  }
  return put(cloud, cloud.natGateways, ref, body, doom);
}

export const gatewayOf = ({ natGateways }: AzureCloud, ipId: string): NatGateway | undefined =>
  natGateways.all().find(({ body }) => body.properties?.publicIpAddresses?.some(({ id }) => same(id, ipId)));

export function requireProvisioned<Row extends Resource>(
  rows: Collection<Row>,
  id: string,
  from: string,
  location: string,
): Row {
  const row = rows.get(id);
  if (row?.location !== location) throw invalidReference(id, from);
  if (row.provisioning === 'Succeeded') return row;
  const message = `Cannot proceed because resource ${id} used by resource ${from} is in ${row.provisioning} state.`;
  throw new AzureError('ReferencedResourceNotProvisioned', message);
}

/** The first subnet or NIC that refers to a security group or NAT gateway. */
export function userOf({ subnets, nics }: AzureCloud, id: string): string | undefined {
  const subnet = subnets
    .all()
    .find(({ body: { properties } }) =>
      [properties.networkSecurityGroup, properties.natGateway].some((link) => same(link?.id, id)),
    );
  return (subnet ?? nics.all().find(({ body }) => same(body.properties.networkSecurityGroup?.id, id)))?.id;
}

export function checkUnused(cloud: AzureCloud, { id }: Resource, code: string): void {
  const user = userOf(cloud, id);
  if (user) throw new AzureError(code, `Resource ${id} cannot be deleted because it is in use by ${user}.`);
}

export function finishNetworkPart(cloud: AzureCloud, { kind, target, failure }: Operation): void {
  const { networks, subnets, securityGroups, natGateways } = cloud;
  const rows = [networks, subnets, securityGroups, natGateways].find((each) => each.get(target));
  if (failure || kind === 'network-put') {
    rows?.change(target, { provisioning: failure ? 'Failed' : 'Succeeded', operationId: undefined });
    return;
  }
  for (const { id } of subnetsIn(cloud, target)) subnets.delete(id);
  rows?.delete(target);
}
