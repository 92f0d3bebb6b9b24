import { expect, test } from 'vitest';
import { awsProviderSpecSchema } from '../../../libs/providers/aws/provider-spec.js';
import { checkLaunchable, runInputOf } from './run-input.js';

const region = 'us-east-2';
const found = {
  imageId: 'ami-1',
  rootDeviceName: '/dev/root',
  subnetId: 'subnet-1',
  securityGroupIds: ['sg-1'],
  inWavelengthZone: false,
};
const nic = { DeviceIndex: 0, SubnetId: 'subnet-1', Groups: ['sg-1'] };
const tagged = (Tags) => ['instance', 'volume'].map((ResourceType) => ({ ResourceType, Tags }));
const owned = { Key: 'kubernetes.io/cluster/c', Value: 'owned' };
const PLAIN = {
  ImageId: 'ami-1',
  InstanceType: 'm5.large',
  NetworkInterfaces: [nic],
  TagSpecifications: tagged([owned]),
};

const specOf = (fields) =>
  awsProviderSpecSchema.parse({
    ami: { id: 'ami-1' },
    placement: { region },
    securityGroups: [{ id: 'sg-1' }],
    ...fields,
  });
const inputOf = (fields, platform = {}) => runInputOf(specOf(fields), platform, 'c', found);

const spot = (more = {}) => ({
  InstanceMarketOptions: {
    MarketType: 'spot',
    SpotOptions: { SpotInstanceType: 'one-time', InstanceInterruptionBehavior: 'terminate', ...more },
  },
});
const reservation = 'cr-0123456789abcdef0';
const reserved = {
  CapacityReservationSpecification: { CapacityReservationTarget: { CapacityReservationId: reservation } },
};
const zoned = { region, availabilityZone: 'z' };

test.each([
  [{}, {}],
  [{ keyName: '', placementGroupName: '', capacityReservationId: '', metadataServiceOptions: {} }, {}],
  [
    { instanceType: 'x9.new', keyName: 'k' },
    { InstanceType: 'x9.new', KeyName: 'k' },
  ],
  [{ iamInstanceProfile: { id: 'p' } }, { IamInstanceProfile: { Name: 'p' } }],
  [{ iamInstanceProfile: { arn: 'arn:p' } }, {}],
  [{ placement: zoned }, { Placement: { AvailabilityZone: 'z' } }],
  [{ placement: zoned, subnet: { id: 'subnet-1' } }, {}],
  [{ placement: { region, tenancy: 'dedicated' } }, { Placement: { Tenancy: 'dedicated' } }],
  [{ placementGroupName: 'g', placementGroupPartition: 0 }, { Placement: { GroupName: 'g' } }],
  [
    { placementGroupName: 'g', placementGroupPartition: 3 },
    { Placement: { GroupName: 'g', PartitionNumber: 3 } },
  ],
  [
    { placement: { ...zoned, tenancy: 'host', host: { affinity: 'AnyAvailable' } }, placementGroupName: 'g' },
    { Placement: { Tenancy: 'host', Affinity: 'default' } },
  ],
  [
    {
      placement: {
        ...zoned,
        tenancy: 'host',
        host: { affinity: 'DedicatedHost', dedicatedHost: { id: 'h-01234567' } },
      },
    },
    { Placement: { Tenancy: 'host', Affinity: 'host', HostId: 'h-01234567' } },
  ],
  [
    { deviceIndex: 1, publicIp: false },
    { NetworkInterfaces: [{ ...nic, DeviceIndex: 1, AssociatePublicIpAddress: false }] },
  ],
  [{ networkInterfaceType: 'ENA' }, { NetworkInterfaces: [{ ...nic, InterfaceType: 'interface' }] }],
  [{ networkInterfaceType: 'EFA' }, { NetworkInterfaces: [{ ...nic, InterfaceType: 'efa' }] }],
  [{ spotMarketOptions: {} }, spot()],
  [{ spotMarketOptions: { maxPrice: '' } }, spot()],
  [{ spotMarketOptions: { maxPrice: '0.07' } }, spot({ MaxPrice: '0.07' })],
  [{ marketType: 'Spot' }, spot()],
  [{ marketType: 'OnDemand', capacityReservationId: reservation }, reserved],
  [
    { marketType: 'CapacityBlock', capacityReservationId: reservation },
    { ...reserved, InstanceMarketOptions: { MarketType: 'capacity-block' } },
  ],
  [
    { metadataServiceOptions: { authentication: 'Required' } },
    { MetadataOptions: { HttpTokens: 'required' } },
  ],
  [
    { metadataServiceOptions: { authentication: 'Optional' } },
    { MetadataOptions: { HttpTokens: 'optional' } },
  ],
  [{ cpuOptions: { confidentialCompute: 'Disabled' } }, { CpuOptions: { AmdSevSnp: 'disabled' } }],
  [
    { cpuOptions: { confidentialCompute: 'AMDEncryptedVirtualizationNestedPaging' } },
    { CpuOptions: { AmdSevSnp: 'enabled' } },
  ],
  [{ blockDevices: [{ deviceName: '/dev/sdb', virtualName: 'ephemeral0' }] }, {}],
])('%j', (fields, additions) => {
  expect(inputOf(fields)).toEqual({ ...PLAIN, ...additions });
});

test.each([
  [{ deleteOnTermination: false, volumeSize: 0, volumeType: '', kmsKey: { arn: '' } }, {}],
  [
    { volumeSize: 120, encrypted: false },
    { VolumeSize: 120, Encrypted: false },
  ],
  [
    { volumeType: 'gp3', iops: 4000, throughputMib: 250 },
    { VolumeType: 'gp3', Iops: 4000, Throughput: 250 },
  ],
  [{ volumeType: 'gp3', iops: 0 }, { VolumeType: 'gp3' }],
  [
    { volumeType: 'io2', iops: 500, throughputMib: 250 },
    { VolumeType: 'io2', Iops: 500 },
  ],
  [{ volumeType: 'gp2', iops: 500 }, { VolumeType: 'gp2' }],
  [{ kmsKey: { id: 'key', arn: 'arn:key' } }, { KmsKeyId: 'key' }],
  [{ kmsKey: { id: '', arn: 'arn:key' } }, { KmsKeyId: 'arn:key' }],
])('the disk %j', (ebs, sent) => {
  const Ebs = { DeleteOnTermination: true, ...sent };
  expect(inputOf({ blockDevices: [{ ebs }, { deviceName: '/dev/sdb', ebs }] }).BlockDeviceMappings).toEqual([
    { DeviceName: '/dev/root', Ebs },
    { DeviceName: '/dev/sdb', Ebs },
  ]);
});

test('dual stack', () => {
  const dual = {
    ...PLAIN,
    MetadataOptions: { HttpProtocolIpv6: 'enabled' },
    PrivateDnsNameOptions: {
      HostnameType: 'resource-name',
      EnableResourceNameDnsARecord: true,
      EnableResourceNameDnsAAAARecord: true,
    },
  };
  expect(inputOf({}, { ipFamily: 'IPv4' })).toEqual(PLAIN);
  expect(inputOf({}, { ipFamily: 'DualStackIPv4Primary' })).toEqual(dual);
  expect(inputOf({}, { ipFamily: 'DualStackIPv6Primary' })).toEqual({
    ...dual,
    NetworkInterfaces: [{ ...nic, PrimaryIpv6: true, Ipv6AddressCount: 1 }],
  });
});

test("the spec's first tag wins over later ones and Infrastructure's, and reserved keys are dropped", () => {
  const reservedKeys = [
    'Name',
    'drover.dev/launch',
    'kubernetes.io/cluster/c',
    'kubernetes.io/cluster/other',
  ];
  const tags = ['team', 'team', ...reservedKeys].map((name, index) => ({ name, value: `spec-${index}` }));
  const resourceTags = ['team', 'constructor', ...reservedKeys].map((key) => ({ key, value: 'infra' }));
  expect(inputOf({ tags }, { resourceTags }).TagSpecifications).toEqual(
    tagged([{ Key: 'constructor', Value: 'infra' }, owned, { Key: 'team', Value: 'spec-0' }]),
  );
});

test.each([
  [{ ami: { arn: 'arn:image' } }, 'ami needs'],
  [{ securityGroups: undefined }, 'securityGroups needs'],
  [{ securityGroups: [{ filters: [] }] }, 'securityGroups needs'],
  [{ blockDevices: [{ ebs: {} }, { ebs: {} }] }, 'may lack a deviceName'],
  [
    {
      placement: {
        region,
        host: { affinity: 'DedicatedHost', dedicatedHost: { allocationStrategy: 'Dynamic' } },
      },
    },
    'does not allocate',
  ],
])('%j cannot be launched', (fields, words) => {
  expect(() => checkLaunchable(specOf(fields))).toThrow(words);
});
