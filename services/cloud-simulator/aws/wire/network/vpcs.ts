import { z } from 'zod';
import { authorize, createGroup, deleteGroup, revoke } from '../../model/network/security-groups.js';
import { createSubnet, createVpc, deleteSubnet, deleteVpc } from '../../model/network/vpcs.js';
import type { IngressRule } from '../../model/network.js';
import { type Action, flag, integer, list } from '../action.js';
import { subnetXml, vpcXml } from '../resource-xml.js';
import { action, command, tagsFor, text } from './params.js';

const attribute = z.object({ Value: flag }).optional();
const port = integer(-1, 65_535).optional();

/** One rule for each source. */
const rules = list(
  z
    .object({
      IpProtocol: text,
      FromPort: port,
      ToPort: port,
      IpRanges: list(z.object({ CidrIp: z.cidrv4() })),
      Groups: list(z.object({ GroupId: text })),
    })
    .transform(
      ({ IpProtocol: protocol, FromPort: fromPort, ToPort: toPort, IpRanges, Groups }): IngressRule[] =>
        [...IpRanges.map(({ CidrIp }) => CidrIp), ...Groups.map(({ GroupId }) => GroupId)].map((source) => ({
          protocol,
          fromPort,
          toPort,
          source,
        })),
    ),
  1,
);

export const vpcActions: Record<string, Action> = {
  CreateVpc: action({ CidrBlock: text, TagSpecification: tagsFor('vpc') }, (input, { cloud, region }) => ({
    vpc: { ...vpcXml(createVpc(cloud, region, input.CidrBlock, input.TagSpecification)), state: 'pending' },
  })),
  DeleteVpc: command({ VpcId: text }, ({ VpcId }, { cloud, region }) => deleteVpc(cloud, region, VpcId)),
  ModifyVpcAttribute: command(
    { VpcId: text, EnableDnsHostnames: attribute, EnableDnsSupport: attribute },
    ({ VpcId, EnableDnsHostnames, EnableDnsSupport }, { cloud, region }) => {
      const vpc = cloud.network.vpcs.require(region, VpcId);
      cloud.network.vpcs.write({
        ...vpc,
        enableDnsHostnames: EnableDnsHostnames?.Value ?? vpc.enableDnsHostnames,
        enableDnsSupport: EnableDnsSupport?.Value ?? vpc.enableDnsSupport,
      });
    },
  ),
  DescribeVpcAttribute: action(
    { VpcId: text, Attribute: z.enum(['enableDnsHostnames', 'enableDnsSupport']) },
    ({ VpcId, Attribute }, { cloud, region }) => {
      const [vpc] = cloud.network.vpcs.describe(region, [VpcId], []);
      return { vpcId: VpcId, [Attribute]: { value: vpc?.[Attribute] ?? Attribute === 'enableDnsSupport' } };
    },
  ),

  CreateSubnet: action(
    { VpcId: text, CidrBlock: text, AvailabilityZone: text.optional(), TagSpecification: tagsFor('subnet') },
    ({ VpcId: vpcId, CidrBlock: cidr, AvailabilityZone, TagSpecification: tags }, { cloud, region }) => {
      const zone = AvailabilityZone ?? `${region}a`;
      return { subnet: subnetXml(createSubnet(cloud, { region, vpcId, zone, cidr, tags }), cloud) };
    },
  ),
  DeleteSubnet: command({ SubnetId: text }, ({ SubnetId }, { cloud, region }) =>
    deleteSubnet(cloud, region, SubnetId),
  ),

  CreateSecurityGroup: action(
    { VpcId: text, GroupName: text, GroupDescription: text, TagSpecification: tagsFor('security-group') },
    (
      { VpcId: vpcId, GroupName: name, GroupDescription: description, TagSpecification: tags },
      { cloud, region },
    ) => ({
      groupId: createGroup(cloud, { region, vpcId, name, description, tags }).id,
    }),
  ),
  DeleteSecurityGroup: command({ GroupId: text }, ({ GroupId }, { cloud, region }) =>
    deleteGroup(cloud, region, GroupId),
  ),
  AuthorizeSecurityGroupIngress: command(
    { GroupId: text, IpPermissions: rules, TagSpecification: tagsFor('security-group-rule') },
    ({ GroupId, IpPermissions }, { cloud, region }) =>
      authorize(cloud, region, GroupId, IpPermissions.flat()),
  ),
  RevokeSecurityGroupIngress: command(
    { GroupId: text, IpPermissions: rules },
    ({ GroupId, IpPermissions }, { cloud, region }) => revoke(cloud, region, GroupId, IpPermissions.flat()),
  ),
};
