import type { AwsCloud } from '../model/cloud.js';
import { ACCOUNT_ID } from '../model/ids.js';
import type { Image } from '../model/images.js';
import type { InstanceType } from '../model/instance-types.js';
import {
  type DhcpOptions,
  defaultVpcId,
  isDefaultSubnet,
  type SecurityGroup,
  type Subnet,
  type Vpc,
} from '../model/network.js';
import { type Volume, volumeStatusOf } from '../model/volumes.js';
import { optInStatusOf, type Zone, zoneIdOf } from '../model/zones.js';
import { tagsXml } from './instance-xml.js';
import type { XmlFields } from './xml.js';

export const imageXml = (image: Image): XmlFields => ({
  imageId: image.id,
  name: image.name,
  description: image.description,
  imageState: image.state ?? 'available',
  imageOwnerId: image.ownerId,
  imageOwnerAlias: image.ownerAlias,
  creationDate: image.creationDate,
  isPublic: image.public,
  architecture: image.architecture ?? 'x86_64',
  imageType: 'machine',
  virtualizationType: 'hvm',
  rootDeviceType: 'ebs',
  rootDeviceName: image.rootDeviceName,
  blockDeviceMapping: [
    {
      deviceName: image.rootDeviceName,
      ebs: { volumeSize: image.rootVolumeGib, volumeType: 'gp2', deleteOnTermination: true },
    },
  ],
  tagSet: tagsXml(image.tags),
});

export const volumeXml = (volume: Volume): XmlFields => ({
  volumeId: volume.id,
  size: volume.sizeGib,
  volumeType: volume.type,
  availabilityZone: volume.zone,
  status: volumeStatusOf(volume),
  attachmentSet: volume.instanceId ? [{ instanceId: volume.instanceId, status: 'attached' }] : [],
  tagSet: tagsXml(volume.tags),
});

export const subnetXml = (subnet: Subnet, { instances }: AwsCloud): XmlFields => ({
  subnetId: subnet.id,
  state: 'available',
  ownerId: ACCOUNT_ID,
  vpcId: subnet.vpcId,
  cidrBlock: subnet.cidr,
  availableIpAddressCount: instances.freeAddressesIn(subnet),
  availabilityZone: subnet.zone,
  availabilityZoneId: zoneIdOf({ name: subnet.zone, region: subnet.region }),
  defaultForAz: isDefaultSubnet(subnet),
  mapPublicIpOnLaunch: subnet.mapPublicIpOnLaunch,
  tagSet: tagsXml(subnet.tags),
});

export const groupXml = (group: SecurityGroup): XmlFields => ({
  groupId: group.id,
  groupName: group.name,
  groupDescription: group.description,
  ownerId: ACCOUNT_ID,
  vpcId: group.vpcId,
  ipPermissions: (group.ingress ?? []).map(({ protocol, fromPort, toPort, source }) => ({
    ipProtocol: protocol,
    fromPort,
    toPort,
    ...(source.startsWith('sg-') ? { groups: [{ groupId: source }] } : { ipRanges: [{ cidrIp: source }] }),
  })),
  ipPermissionsEgress: [],
  tagSet: tagsXml(group.tags),
});

export const zoneXml = (zone: Zone): XmlFields => ({
  zoneName: zone.name,
  zoneId: zoneIdOf(zone),
  zoneState: 'available',
  zoneType: zone.type,
  regionName: zone.region,
  optInStatus: optInStatusOf(zone),
  messageSet: [],
});

export const vpcXml = (vpc: Vpc): XmlFields => ({
  vpcId: vpc.id,
  state: 'available',
  ownerId: ACCOUNT_ID,
  cidrBlock: vpc.cidr,
  dhcpOptionsId: vpc.dhcpOptionsId,
  isDefault: vpc.id === defaultVpcId(vpc.region),
  tagSet: tagsXml(vpc.tags),
});

export const dhcpOptionsXml = ({ id, domainName, tags }: DhcpOptions): XmlFields => ({
  dhcpOptionsId: id,
  ownerId: ACCOUNT_ID,
  dhcpConfigurationSet: [
    ...(domainName ? [{ key: 'domain-name', valueSet: [{ value: domainName }] }] : []),
    { key: 'domain-name-servers', valueSet: [{ value: 'AmazonProvidedDNS' }] },
  ],
  tagSet: tagsXml(tags),
});

export const instanceTypeXml = ({ name, vCpus, memoryMib, architecture, gpu }: InstanceType): XmlFields => ({
  instanceType: name,
  supportedUsageClasses: ['on-demand', 'spot'],
  supportedBootModes: architecture === 'arm64' ? ['uefi'] : ['legacy-bios', 'uefi'],
  bareMetal: name.includes('.metal'),
  burstablePerformanceSupported: /^t\d/.test(name),
  ebsInfo: { encryptionSupport: 'supported', nvmeSupport: 'required' },
  networkInfo: { enaSupport: 'required', efaSupported: vCpus >= 96 },
  placementGroupInfo: {
    supportedStrategies: [...(/^t\d/.test(name) ? [] : ['cluster']), 'partition', 'spread'],
  },
  processorInfo: { supportedArchitectures: [architecture] },
  vCpuInfo: { defaultVCpus: vCpus },
  memoryInfo: { sizeInMiB: memoryMib },
  gpuInfo: gpu && {
    gpus: [
      {
        name: gpu.model,
        manufacturer: gpu.maker,
        count: gpu.count,
        memoryInfo: { sizeInMiB: gpu.memoryMib },
      },
    ],
    totalGpuMemoryInMiB: gpu.count * gpu.memoryMib,
  },
});
