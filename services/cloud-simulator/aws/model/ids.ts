import { stableHex } from '../../core/environment.js';
import { AwsError } from './errors.js';

export const ACCOUNT_ID = '123456789012';

const KINDS = {
  ami: { noun: 'image id', code: 'InvalidAMIID' },
  dopt: { noun: 'dhcpOption ID', code: 'InvalidDhcpOptionID', malformed: 'InvalidDhcpOptionsId' },
  eipalloc: { noun: 'allocation ID', code: 'InvalidAllocationID' },
  eni: {
    noun: 'networkInterface ID',
    code: 'InvalidNetworkInterfaceID',
    malformed: 'InvalidNetworkInterfaceId',
  },
  h: { noun: 'host ID', code: 'InvalidHostID' },
  i: { noun: 'instance ID', code: 'InvalidInstanceID' },
  igw: {
    noun: 'internetGateway ID',
    code: 'InvalidInternetGatewayID',
    malformed: 'InvalidInternetGatewayId',
  },
  nat: { noun: 'NAT gateway', code: 'NatGateway' },
  rtb: { noun: 'routeTable ID', code: 'InvalidRouteTableID', malformed: 'InvalidRouteTableId' },
  rtbassoc: { noun: 'association ID', code: 'InvalidAssociationID' },
  sg: { noun: 'security group', code: 'InvalidGroup', malformed: 'InvalidGroupId' },
  subnet: { noun: 'subnet ID', code: 'InvalidSubnetID' },
  vol: { noun: 'volume', code: 'InvalidVolume', malformed: 'InvalidVolumeID' },
  vpc: { noun: 'vpc ID', code: 'InvalidVpcID' },
};

export type IdPrefix = keyof typeof KINDS;

export const isId = (prefix: IdPrefix, id: string): boolean =>
  id.startsWith(`${prefix}-`) && /^(?:[0-9a-f]{8}|[0-9a-f]{17})$/.test(id.slice(prefix.length + 1));

/** Only a NAT gateway's codes have no dot. */
const codeOf = (prefix: IdPrefix, ...parts: string[]) => parts.join(prefix === 'nat' ? '' : '.');

export function checkId(prefix: IdPrefix, id: string): void {
  if (isId(prefix, id)) return;
  const kind: { code: string; malformed?: string } = KINDS[prefix];
  const message = `Invalid id: "${id}" (expecting "${prefix}-...")`;
  throw new AwsError(codeOf(prefix, kind.malformed ?? kind.code, 'Malformed'), message);
}

export function notFound(prefix: IdPrefix, ...ids: string[]): AwsError {
  const { noun, code } = KINDS[prefix];
  const list = prefix === 'ami' ? `[${ids.join(', ')}]` : ids.join(', ');
  const message =
    ids.length > 1 ? `The ${noun}s '${list}' do not exist` : `The ${noun} '${list}' does not exist`;
  return new AwsError(codeOf(prefix, code, 'NotFound'), message);
}

export const stableId = (prefix: IdPrefix, ...identity: unknown[]): string =>
  `${prefix}-0${stableHex(16, prefix, ...identity)}`;

export function arnOf(service: string, region: string, resource: string): string {
  const partition = region.startsWith('cn-') ? 'aws-cn' : region.startsWith('us-gov-') ? 'aws-us-gov' : 'aws';
  return `arn:${partition}:${service}:${region}:${ACCOUNT_ID}:${resource}`;
}
