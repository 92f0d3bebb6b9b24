import type { Address, InternetGateway } from '../../model/network/gateways.js';
import type { NatGateway } from '../../model/network/nat-gateways.js';
import type { Action } from '../action.js';
import { tagsXml } from '../instance-xml.js';
import { from, listing } from '../listing.js';
import type { XmlFields } from '../xml.js';
import { action, clientToken, command, tagsFor, text } from './params.js';

const gatewayXml = ({ id, vpcId, tags }: InternetGateway): XmlFields => ({
  internetGatewayId: id,
  attachmentSet: vpcId ? [{ vpcId, state: 'available' }] : [],
  tagSet: tagsXml(tags),
});

const addressXml = ({ id, publicIp, tags }: Address): XmlFields => ({
  allocationId: id,
  publicIp,
  domain: 'vpc',
  tagSet: tagsXml(tags),
});

const natXml = ({ id, vpcId, subnetId, allocationId, state, failure, tags }: NatGateway): XmlFields => ({
  natGatewayId: id,
  vpcId,
  subnetId,
  state,
  connectivityType: 'public',
  natGatewayAddressSet: [{ allocationId }],
  ...(state === 'failed' && { failureCode: failure?.code, failureMessage: failure?.message }),
  tagSet: tagsXml(tags),
});

const attachment = { InternetGatewayId: text, VpcId: text };

export const gatewayActions: Record<string, Action> = {
  CreateInternetGateway: action(
    { TagSpecification: tagsFor('internet-gateway') },
    (input, { cloud, region }) => ({
      internetGateway: gatewayXml(cloud.gateways.create(region, input.TagSpecification)),
    }),
  ),
  DescribeInternetGateways: listing({
    idName: 'InternetGatewayId',
    resultName: 'internetGatewaySet',
    find: from((cloud) => cloud.gateways.internet),
    toXml: gatewayXml,
  }),
  DeleteInternetGateway: command({ InternetGatewayId: text }, (input, { cloud, region }) =>
    cloud.gateways.delete(region, input.InternetGatewayId),
  ),
  AttachInternetGateway: command(attachment, (input, { cloud, region }) =>
    cloud.gateways.attach(region, input.InternetGatewayId, input.VpcId),
  ),
  DetachInternetGateway: command(attachment, (input, { cloud, region }) =>
    cloud.gateways.detach(region, input.InternetGatewayId, input.VpcId),
  ),

  AllocateAddress: action({ TagSpecification: tagsFor('elastic-ip') }, (input, { cloud, region }) => ({
    ...addressXml(cloud.gateways.allocate(region, input.TagSpecification)),
    tagSet: undefined,
  })),
  DescribeAddresses: listing({
    idName: 'AllocationId',
    resultName: 'addressesSet',
    largestPage: 0,
    find: from((cloud) => cloud.gateways.addresses),
    toXml: addressXml,
  }),
  ReleaseAddress: command({ AllocationId: text }, (input, { cloud, region }) =>
    cloud.gateways.release(region, input.AllocationId),
  ),

  CreateNatGateway: action(
    { SubnetId: text, AllocationId: text, ClientToken: clientToken, TagSpecification: tagsFor('natgateway') },
    ({ SubnetId, AllocationId, ClientToken, TagSpecification: tags }, { cloud, region }, faults) => {
      const { natGateways, createTokens } = cloud;
      const request = {
        region,
        subnetId: SubnetId,
        allocationId: AllocationId,
        tags,
        clientToken: ClientToken,
      };
      const nat = createTokens.once(natGateways.shelf, request, () => natGateways.create(request, faults));
      return { clientToken: ClientToken, natGateway: natXml(nat) };
    },
  ),
  DescribeNatGateways: listing({
    idName: 'NatGatewayId',
    resultName: 'natGatewaySet',
    find: from((cloud) => cloud.natGateways),
    toXml: natXml,
  }),
  DeleteNatGateway: action({ NatGatewayId: text }, ({ NatGatewayId }, { cloud, region }) => {
    cloud.natGateways.delete(region, NatGatewayId);
    return { natGatewayId: NatGatewayId };
  }),
};
