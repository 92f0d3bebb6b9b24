import type {
  _InstanceType,
  BlockDeviceMapping,
  InstanceMarketOptionsRequest,
  InstanceNetworkInterfaceSpecification,
  Placement,
  RunInstancesRequest,
  VolumeType,
} from '@aws-sdk/client-ec2';
import type { AwsProviderSpec } from '../../../libs/providers/aws/provider-spec.js';
import type { LookedUp } from '../account/looked-up.js';
import { type AwsPlatform, invalidSpec } from '../inputs.js';
import { sharedTags, toAwsTags } from '../tags.js';

export type RunInput = Omit<RunInstancesRequest, 'MinCount' | 'MaxCount' | 'ClientToken' | 'UserData'>;

const TAKES_IOPS = new Set(['io1', 'io2', 'gp3']);
const INTERFACE_TYPES = { ENA: 'interface', EFA: 'efa' } as const;
const AFFINITIES = { AnyAvailable: 'default', DedicatedHost: 'host' } as const;
const HTTP_TOKENS = { Required: 'required', Optional: 'optional' } as const;
const SEV_SNP = { AMDEncryptedVirtualizationNestedPaging: 'enabled', Disabled: 'disabled' } as const;

/** Refuses, before any call, what no look-up could make right. */
export function checkLaunchable(spec: AwsProviderSpec): void {
  if (!spec.ami.id && !spec.ami.filters?.length) throw invalidSpec('ami needs an id or filters');
  if (!spec.securityGroups?.some(({ id, filters }) => id || filters?.length)) {
    throw invalidSpec('securityGroups needs at least one entry with an id or filters');
  }
  if (rootDevicesOf(spec).length > 1) {
    throw invalidSpec('only one of blockDevices, the root device, may lack a deviceName');
  }
  if (spec.placement.host?.dedicatedHost?.allocationStrategy === 'Dynamic') {
    throw invalidSpec('Drover does not allocate dedicated hosts; give placement.host.dedicatedHost.id');
  }
}

export function rootDevicesOf({ blockDevices = [] }: AwsProviderSpec) {
  return blockDevices.filter(({ deviceName, ebs }) => ebs && !deviceName);
}

/** Empty strings and zeros in a providerSpec mean "unset". */
export function runInputOf(
  spec: AwsProviderSpec,
  platform: AwsPlatform,
  clusterId: string,
  found: LookedUp,
): RunInput {
  const dualStack = platform.ipFamily?.startsWith('DualStack') ?? false;
  const { authentication } = spec.metadataServiceOptions ?? {};
  const Tags = toAwsTags(sharedTags(spec, platform, clusterId));
  return {
    ImageId: found.imageId,
    InstanceType: spec.instanceType as _InstanceType,
    KeyName: spec.keyName || undefined,
    IamInstanceProfile: unlessEmpty({ Name: spec.iamInstanceProfile?.id || undefined }),
    Placement: placementOf(spec),
    NetworkInterfaces: [interfaceOf(spec, platform, found)],
    BlockDeviceMappings: unlessEmpty(blockDevicesOf(spec, found)),
    InstanceMarketOptions: marketOf(spec),
    CapacityReservationSpecification: spec.capacityReservationId
      ? { CapacityReservationTarget: { CapacityReservationId: spec.capacityReservationId } }
      : undefined,
    MetadataOptions: unlessEmpty({
      HttpTokens: authentication && HTTP_TOKENS[authentication],
      HttpProtocolIpv6: dualStack ? ('enabled' as const) : undefined,
    }),
    PrivateDnsNameOptions: dualStack
      ? {
          HostnameType: 'resource-name',
          EnableResourceNameDnsARecord: true,
          EnableResourceNameDnsAAAARecord: true,
        }
      : undefined,
    CpuOptions: spec.cpuOptions && { AmdSevSnp: SEV_SNP[spec.cpuOptions.confidentialCompute] },
    TagSpecifications: [
      { ResourceType: 'instance', Tags },
      { ResourceType: 'volume', Tags },
    ],
  };
}

function placementOf({ placement, subnet, ...spec }: AwsProviderSpec): Placement | undefined {
  const { host, tenancy: Tenancy } = placement;
  if (host)
    return { Tenancy, Affinity: AFFINITIES[host.affinity], HostId: host.dedicatedHost?.id || undefined };
  return unlessEmpty({
    Tenancy,
    AvailabilityZone: subnet?.id ? undefined : placement.availabilityZone || undefined,
    GroupName: spec.placementGroupName || undefined,
    PartitionNumber: (spec.placementGroupName && spec.placementGroupPartition) || undefined,
  });
}

function interfaceOf(
  spec: AwsProviderSpec,
  platform: AwsPlatform,
  found: LookedUp,
): InstanceNetworkInterfaceSpecification {
  return {
    DeviceIndex: spec.deviceIndex ?? 0,
    SubnetId: found.subnetId,
    Groups: found.securityGroupIds,
    InterfaceType: spec.networkInterfaceType && INTERFACE_TYPES[spec.networkInterfaceType],
    ...(found.inWavelengthZone
      ? { AssociateCarrierIpAddress: spec.publicIp }
      : { AssociatePublicIpAddress: spec.publicIp }),
    ...(platform.ipFamily === 'DualStackIPv6Primary' && { PrimaryIpv6: true, Ipv6AddressCount: 1 }),
  };
}

function blockDevicesOf({ blockDevices = [] }: AwsProviderSpec, found: LookedUp): BlockDeviceMapping[] {
  return blockDevices.flatMap(({ deviceName, ebs }) => {
    if (!ebs) return [];
    const type = ebs.volumeType ?? '';
    return {
      DeviceName: deviceName || found.rootDeviceName,
      Ebs: {
        DeleteOnTermination: true,
        VolumeSize: ebs.volumeSize || undefined,
        VolumeType: (type as VolumeType) || undefined,
        Encrypted: ebs.encrypted,
        Iops: (TAKES_IOPS.has(type) && ebs.iops) || undefined,
        Throughput: (type === 'gp3' && ebs.throughputMib) || undefined,
        KmsKeyId: ebs.kmsKey?.id || ebs.kmsKey?.arn || undefined,
      },
    };
  });
}

function marketOf({
  marketType,
  spotMarketOptions,
}: AwsProviderSpec): InstanceMarketOptionsRequest | undefined {
  const market = marketType ?? (spotMarketOptions ? 'Spot' : 'OnDemand');
  if (market === 'OnDemand') return undefined;
  if (market === 'CapacityBlock') return { MarketType: 'capacity-block' };
  return {
    MarketType: 'spot',
    SpotOptions: {
      SpotInstanceType: 'one-time',
      InstanceInterruptionBehavior: 'terminate',
      MaxPrice: spotMarketOptions?.maxPrice || undefined,
    },
  };
}

function unlessEmpty<T extends object>(value: T): T | undefined {
  return Object.values(value).some((member) => member !== undefined) ? value : undefined;
}
