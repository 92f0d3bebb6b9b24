import { z } from 'zod';
import { requireKeyPair } from '../model/attachments.js';
import { AwsError, invalidCombination, invalidValue } from '../model/errors.js';
import { noteRefusal, planLaunch, runInstances } from '../model/launch.js';
import type { DiskRequest, LaunchRequest } from '../model/launch-request.js';
import { type Action, type ActionContext, flag, integer, list, readParams } from './action.js';
import { reservationsXml } from './instance-xml.js';

const text = z.string();
const section = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).partial().optional();
const onOff = z.enum(['enabled', 'disabled']);

export const tagParam = z
  .object({ Key: text, Value: text.default('') })
  .transform(({ Key, Value }) => ({ key: Key, value: Value }));

const blockDevice = z.object({
  DeviceName: text.min(1),
  Ebs: section({
    VolumeSize: integer(1, 65_536),
    VolumeType: z.enum(['standard', 'io1', 'io2', 'gp2', 'gp3', 'sc1', 'st1']),
    Iops: integer(100),
    Throughput: integer(125, 2000),
    Encrypted: flag,
    KmsKeyId: text,
    DeleteOnTermination: flag,
  }),
});

const networkInterface = z.object({
  DeviceIndex: integer(0),
  SubnetId: text.optional(),
  SecurityGroupId: list(text),
  AssociatePublicIpAddress: flag.optional(),
  AssociateCarrierIpAddress: flag.optional(),
  InterfaceType: z.enum(['interface', 'efa', 'efa-only']).optional(),
  PrimaryIpv6: flag.optional(),
  Ipv6AddressCount: integer(0, 50).optional(),
});

const schema = z.object({
  ImageId: text,
  InstanceType: text,
  MinCount: integer(1),
  MaxCount: integer(1),
  ClientToken: text.optional(),
  KeyName: text.optional(),
  SubnetId: text.optional(),
  SecurityGroupId: list(text),
  DisableApiTermination: flag.default(false),
  NetworkInterface: list(networkInterface, 0, 1),
  BlockDeviceMapping: list(blockDevice, 0, 128),
  TagSpecification: list(
    z.object({
      ResourceType: z.enum(['instance', 'volume', 'network-interface', 'spot-instances-request']),
      Tag: list(tagParam, 1),
    }),
  ),
  IamInstanceProfile: section({ Name: text, Arn: text }),
  Placement: section({
    AvailabilityZone: text,
    Tenancy: z.enum(['default', 'dedicated', 'host']),
    Affinity: z.enum(['default', 'host']),
    HostId: text,
    GroupName: text,
    PartitionNumber: integer(1, 7),
  }),
  InstanceMarketOptions: section({
    MarketType: z.enum(['spot', 'capacity-block']),
    SpotOptions: section({
      MaxPrice: text.refine((price) => Number(price) > 0, 'expected a price above 0'),
      SpotInstanceType: z.enum(['one-time', 'persistent']),
      InstanceInterruptionBehavior: z.enum(['terminate', 'stop', 'hibernate']),
    }),
  }),
  CapacityReservationSpecification: section({
    CapacityReservationTarget: section({ CapacityReservationId: text }),
  }),
  MetadataOptions: section({ HttpTokens: z.enum(['optional', 'required']), HttpProtocolIpv6: onOff }),
  CpuOptions: section({ AmdSevSnp: onOff }),
  PrivateDnsNameOptions: section({ HostnameType: z.enum(['ip-name', 'resource-name']) }),
});

export const runInstancesAction: Action = {
  empty: { instancesSet: [] },
  run: (context, faults) => {
    const views = runInstances(context.cloud, context.region, readLaunchRequest(context), faults);
    return reservationsXml(views, { launchReply: true })[0] ?? {};
  },
  validate: (context) => void planLaunch(context.cloud, context.region, readLaunchRequest(context)),
  alsoNeeds: ({ TagSpecification, IamInstanceProfile }) => [
    ...(TagSpecification ? ['ec2:CreateTags'] : []),
    ...(IamInstanceProfile ? ['iam:PassRole'] : []),
  ],
  refused: (context, refusal) =>
    noteRefusal(context.cloud, context.region, readLaunchRequest(context), refusal),
};

function readLaunchRequest(context: ActionContext): LaunchRequest {
  const input = readParams(schema, context);
  const { Placement: placement, IamInstanceProfile: profile } = input;
  const { world } = context.cloud;
  if (input.KeyName) requireKeyPair(world, input.KeyName);
  if (profile?.Name && world.config.missingNames.includes(profile.Name))
    throw invalidValue(
      `Value (${profile.Name}) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name`,
    );
  const [nic] = input.NetworkInterface;
  if (nic && (input.SubnetId || input.SecurityGroupId.length > 0)) {
    throw invalidCombination(
      'Network interfaces and an instance-level subnet ID or security groups may not be specified on the same request',
    );
  }
  const tagsOf = (type: string) => {
    const [specification, repeated] = input.TagSpecification.filter(
      ({ ResourceType }) => ResourceType === type,
    );
    if (repeated) throw invalidValue(`The resource type '${type}' is in more than one tag specification`);
    return specification?.Tag ?? [];
  };
  return {
    imageId: input.ImageId,
    instanceType: input.InstanceType,
    minCount: input.MinCount,
    maxCount: input.MaxCount,
    clientToken: input.ClientToken,
    zone: placement?.AvailabilityZone,
    subnetId: nic?.SubnetId ?? input.SubnetId,
    groupIds: nic?.SecurityGroupId ?? input.SecurityGroupId,
    publicIp: nic?.AssociatePublicIpAddress,
    carrierIp: nic?.AssociateCarrierIpAddress,
    ipv6Count: nic?.Ipv6AddressCount ?? 0,
    disks: input.BlockDeviceMapping.flatMap(diskOf),
    tags: {
      instance: tagsOf('instance'),
      volume: tagsOf('volume'),
      networkInterface: tagsOf('network-interface'),
    },
    userDataBytes: decodedLength(context.userData ?? ''),
    protected: input.DisableApiTermination,
    parameters: context.params,
    options: {
      keyName: input.KeyName,
      instanceProfile: profile?.Name ?? profile?.Arn?.split('/').at(-1),
      lifecycle: input.InstanceMarketOptions?.MarketType,
      tenancy: placement?.Tenancy,
      affinity: placement?.Affinity,
      hostId: placement?.HostId,
      placementGroup: placement?.GroupName,
      partition: placement?.PartitionNumber,
      capacityReservationId:
        input.CapacityReservationSpecification?.CapacityReservationTarget?.CapacityReservationId,
      httpTokens: input.MetadataOptions?.HttpTokens,
      httpProtocolIpv6: input.MetadataOptions?.HttpProtocolIpv6,
      amdSevSnp: input.CpuOptions?.AmdSevSnp,
      hostnameType: input.PrivateDnsNameOptions?.HostnameType,
      deviceIndex: nic?.DeviceIndex,
      interfaceType: nic?.InterfaceType,
      primaryIpv6: nic?.PrimaryIpv6,
    },
  };
}

function diskOf({ DeviceName, Ebs }: z.output<typeof blockDevice>): DiskRequest[] {
  if (!Ebs) return [];
  return [
    {
      deviceName: DeviceName,
      sizeGib: Ebs.VolumeSize,
      type: Ebs.VolumeType,
      iops: Ebs.Iops,
      throughput: Ebs.Throughput,
      encrypted: Ebs.Encrypted,
      kmsKeyId: Ebs.KmsKeyId,
      deleteOnTermination: Ebs.DeleteOnTermination,
    },
  ];
}

function decodedLength(base64: string): number {
  if (base64.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(base64))
    return Buffer.byteLength(base64, 'base64');
  throw new AwsError('InvalidUserData.Malformed', 'Invalid BASE64 encoding of user data.');
}
