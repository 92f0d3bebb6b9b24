import { overlap, rangeOf } from '../../../../libs/resources/cidr.js';
import type { SubnetBody } from './bodies.js';
import type { AzureCloud } from './cloud.js';
import { AzureError, type Doom } from './errors.js';
import { checkName, idOf, type Ref, same } from './ids.js';
import { type Made, type Network, requireProvisioned } from './networks.js';
import type { Written } from './operations.js';
import type { Subnet } from './surroundings.js';

export type MadeSubnet = Made<SubnetBody> & Subnet;

export const subnetIdOf = (network: Ref, name: string): string => `${idOf(network)}/subnets/${name}`;

export const subnetsIn = ({ subnets }: AzureCloud, networkId: string): MadeSubnet[] =>
  subnets.all().filter(({ id }) => id.toLowerCase().startsWith(`${networkId}/`.toLowerCase()));

export function putSubnet(
  cloud: AzureCloud,
  ref: Ref,
  name: string,
  body: SubnetBody,
  doom: Doom,
): Written<MadeSubnet> {
  const network = cloud.networks.require(ref);
  const { location } = network;
  const existing = cloud.subnets.get(subnetIdOf(ref, name));
  const id = existing?.id ?? `${network.id}/subnets/${name}`;
  const { addressPrefix: cidr, networkSecurityGroup, natGateway } = body.properties;
  checkName({ ...ref, name });
  checkIdle(cloud, network);
  checkRange(cloud, network, id, cidr);
  if (networkSecurityGroup) requireProvisioned(cloud.securityGroups, networkSecurityGroup.id, id, location);
  if (natGateway) requireProvisioned(cloud.natGateways, natGateway.id, id, location);

  const base = existing ?? { ...cloud.subnets.begin(ref, location, {}, 'Updating'), id, name };
  const operation = cloud.operations.start('network-put', base, doom());
  const row = cloud.subnets.put({ ...base, body, cidr, provisioning: 'Updating', operationId: operation.id });
  return { row, created: !existing, operation };
}

/** A virtual network and its subnets take one write at a time. */
export function checkIdle(cloud: AzureCloud, network: Network): void {
  const busy = [network, ...subnetsIn(cloud, network.id)].find(({ operationId }) => operationId);
  if (!busy) return;
  const message = `Another operation on this or dependent resource is in progress: ${busy.operationId}.`;
  throw new AzureError('AnotherOperationInProgress', message);
}

export const nicIn = ({ nics }: AzureCloud, id: string): string | undefined =>
  nics.all().find(({ addresses }) => addresses.some(({ subnetId }) => same(subnetId, id)))?.id;

export function checkSubnetFree(cloud: AzureCloud, { id, name }: Subnet): void {
  const nic = nicIn(cloud, id);
  if (nic)
    throw new AzureError(
      'InUseSubnetCannotBeDeleted',
      `Subnet ${name} is in use by ${nic} and cannot be deleted.`,
    );
}

function checkRange(cloud: AzureCloud, network: Network, id: string, cidr: string): void {
  const range = rangeOf(cidr);
  const spaces = network.body.properties.addressSpace.addressPrefixes.map(rangeOf);
  if (!spaces.some((space) => space.prefix <= range.prefix && overlap(space, range)))
    throw new AzureError('NetcfgSubnetRangeOutsideVnet', `${cidr} is outside the range of ${network.name}.`);
  for (const other of subnetsIn(cloud, network.id)) {
    if (other.id !== id && overlap(rangeOf(other.cidr), range))
      throw new AzureError('NetcfgSubnetRangesOverlap', `${cidr} overlaps the subnet ${other.name}.`);
  }
}
