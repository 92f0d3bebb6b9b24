import { AwsError } from '../errors.js';
import type { InstanceView } from '../instance.js';
import { type Subnet, type Vpc, vpcOf } from '../network.js';
import type { Tags } from '../tags.js';
import { checkBlock, checkQuota, contains, hasDependencies } from './checks.js';
import type { NetworkParts } from './parts.js';

export function createVpc({ network, world }: NetworkParts, region: string, cidr: string, tags: Tags): Vpc {
  checkBlock(cidr, 'InvalidVpc.Range');
  checkQuota(network.vpcs.created(region).length, world.config.vpcQuota, 'VpcLimitExceeded', 'VPCs');
  const vpc = network.vpcs.write({ ...vpcOf(region, network.vpcs.newId()), cidr, tags });
  network.noteBuilt(vpc);
  return vpc;
}

export function deleteVpc(
  { network, gateways, routeTables }: NetworkParts,
  region: string,
  id: string,
): void {
  network.vpcs.require(region, id);
  const defaultGroup = network.defaultGroup(region, id);
  const parts = [network.subnets, network.groups, gateways.internet, routeTables.shelf].flatMap(
    (shelf): { id: string; vpcId?: string }[] => shelf.all(region),
  );
  if (parts.some((part) => part.vpcId === id && part.id !== defaultGroup.id))
    throw hasDependencies('vpc', id);
  network.groups.remove(defaultGroup);
  network.vpcs.remove({ region, id });
}

export function createSubnet(
  { network }: NetworkParts,
  wanted: Pick<Subnet, 'region' | 'vpcId' | 'zone' | 'cidr' | 'tags'>,
): Subnet {
  const { region, vpcId, zone, cidr } = wanted;
  const vpc = network.vpcs.require(region, vpcId);
  network.zones.require(region, zone);
  checkBlock(cidr, 'InvalidSubnet.Range');
  if (!contains(vpc.cidr, cidr)) throw new AwsError('InvalidSubnet.Range', `The CIDR '${cidr}' is invalid.`);
  const neighbours = network.subnets.all(region).filter((subnet) => subnet.vpcId === vpcId);
  if (neighbours.some((other) => contains(other.cidr, cidr) || contains(cidr, other.cidr))) {
    throw new AwsError('InvalidSubnet.Conflict', `The CIDR '${cidr}' conflicts with another subnet`);
  }
  return network.subnets.write({ ...wanted, id: network.subnets.newId(), mapPublicIpOnLaunch: false });
}

export function deleteSubnet(cloud: NetworkParts, region: string, id: string): void {
  const subnet = cloud.network.subnets.require(region, id);
  const used =
    standingInstances(cloud, region).some(({ reservation }) => reservation.subnetId === id) ||
    cloud.natGateways.standing(region).some(({ subnetId }) => subnetId === id) ||
    cloud.balancing.usesSubnet(id);
  if (used) throw hasDependencies('subnet', id);
  cloud.routeTables.forgetSubnet(subnet);
  cloud.network.subnets.remove(subnet);
}

/** Those that still have a network interface. */
export const standingInstances = ({ instances }: NetworkParts, region: string): InstanceView[] =>
  instances
    .all()
    .filter(({ reservation, status }) => reservation.region === region && status.state !== 'terminated');
