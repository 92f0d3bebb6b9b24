import {
  DescribeAvailabilityZonesCommand,
  DescribeImagesCommand,
  DescribeSecurityGroupsCommand,
  DescribeSubnetsCommand,
  type EC2Client,
  type Filter,
  type Image,
} from '@aws-sdk/client-ec2';
import { allFinished } from '../../../libs/cloud-call/failure.js';
import type { AwsProviderSpec, AwsReference } from '../../../libs/providers/aws/provider-spec.js';
import { compareText } from '../../../libs/util/text.js';
import type { LookedUp } from '../account/looked-up.js';
import { REASONS } from '../reasons.js';
import { literal, lookUp, readAll } from '../sdk/look-up.js';
import { DEFAULT_OWNERS, excludesStrangers } from './image-owners.js';
import { rootDevicesOf } from './run-input.js';

/** All of a providerSpec that the look-ups depend on, and so the key of their cache. */
export function questionsOf(spec: AwsProviderSpec) {
  return {
    ami: spec.ami,
    needsRootDevice: rootDevicesOf(spec).length > 0,
    subnet: spec.subnet ?? {},
    zone: spec.placement.availabilityZone,
    needsZoneType: spec.publicIp !== undefined,
    securityGroups: spec.securityGroups ?? [],
  };
}

type Questions = ReturnType<typeof questionsOf>;

/** AWS's order is not stable, so wherever several things match, the choice goes by id. */
export async function lookUpAll(ec2: EC2Client, questions: Questions): Promise<LookedUp> {
  const [image, subnet, securityGroupIds] = await allFinished([
    findImage(ec2, questions),
    findSubnet(ec2, questions),
    findSecurityGroups(ec2, questions.securityGroups),
  ]);
  return { ...image, ...subnet, securityGroupIds };
}

export async function findImage(ec2: EC2Client, { ami, needsRootDevice }: Questions) {
  if (ami.id && !needsRootDevice) return { imageId: ami.id, rootDeviceName: undefined };
  const [newest] = await matchingImages(ec2, ami);
  return {
    imageId: newest.ImageId ?? '',
    rootDeviceName: newest.RootDeviceName,
    imageState: newest.State,
    architecture: newest.Architecture,
  };
}

/** An image that is still being made, or has failed, matches filters too, but cannot be launched. */
export const isLaunchable = ({ State = 'available' }: Image) => State === 'available';

/** The one that a launch takes comes first. */
export async function matchingImages(ec2: EC2Client, ami: Questions['ami']): Promise<[Image, ...Image[]]> {
  const Filters = filtersOf(ami);
  const Owners = ami.id || Filters.some(excludesStrangers) ? undefined : DEFAULT_OWNERS;
  const query = ami.id ? { ImageIds: [ami.id] } : { Filters, Owners };
  const advice = Owners
    ? " among this account's and Amazon's; for a shared or public image, add the filter owner-id with its owner's account id"
    : '';
  const images = await lookUp({
    failureReason: REASONS.image,
    send: (NextToken) => ec2.send(new DescribeImagesCommand({ ...query, NextToken })),
    itemsOf: (page) => page.Images,
    missing: { code: 'ImageNotFound', message: `no AMI matches ${ami.id || inWords(Filters)}${advice}` },
  });
  return images.sort(
    (a, b) =>
      Number(isLaunchable(b)) - Number(isLaunchable(a)) ||
      compareText(b.CreationDate, a.CreationDate) ||
      compareText(a.ImageId, b.ImageId),
  );
}

export async function findSubnet(ec2: EC2Client, { subnet, zone, needsZoneType }: Questions) {
  if (subnet.id && !needsZoneType) return { subnetId: subnet.id, inWavelengthZone: false };
  const inZone = zone ? [{ Name: 'availability-zone', Values: [literal(zone)] }] : [];
  const Filters = [...inZone, ...filtersOf(subnet)];
  const query = subnet.id ? { SubnetIds: [subnet.id] } : { Filters };
  const sought = subnet.id || inWords(Filters);
  const subnets = await lookUp({
    failureReason: REASONS.subnets,
    send: (NextToken) => ec2.send(new DescribeSubnetsCommand({ ...query, NextToken })),
    itemsOf: (page) => page.Subnets,
    missing: {
      code: 'SubnetNotFound',
      lacksNetwork: true,
      message: sought ? `no subnet matches ${sought}` : 'the region has no subnet',
    },
  });
  const [{ SubnetId = '', AvailabilityZone = '' }] = subnets.sort((a, b) =>
    compareText(a.SubnetId, b.SubnetId),
  );
  return {
    subnetId: SubnetId,
    inWavelengthZone: needsZoneType && (await isWavelength(ec2, AvailabilityZone)),
  };
}

async function isWavelength(ec2: EC2Client, zone: string): Promise<boolean> {
  const [{ ZoneType }] = await lookUp({
    failureReason: REASONS.zones,
    send: () => ec2.send(new DescribeAvailabilityZonesCommand({ ZoneNames: [zone] })),
    itemsOf: (page) => page.AvailabilityZones,
    missing: { code: 'ZoneNotFound', message: `the region has no availability zone ${zone}` },
  });
  return ZoneType === 'wavelength-zone';
}

/** One entry after another, so that the last call knows whether the total is empty. */
export async function findSecurityGroups(ec2: EC2Client, references: AwsReference[]): Promise<string[]> {
  const ids = new Set(references.flatMap(({ id }) => id || []));
  const queries = references.filter(({ id, filters }) => !id && filters?.length).map(filtersOf);
  const missing = {
    code: 'SecurityGroupNotFound',
    lacksNetwork: true,
    message: `no security group matches ${queries.map(inWords).join(', or ')}`,
  };
  for (const Filters of queries) {
    const groups = await readAll(
      {
        failureReason: REASONS.securityGroups,
        send: (NextToken) => ec2.send(new DescribeSecurityGroupsCommand({ Filters, NextToken })),
        itemsOf: (page) => page.SecurityGroups,
      },
      ids.size === 0 && Filters === queries.at(-1) ? missing : undefined,
    );
    for (const id of groups.flatMap(({ GroupId }) => GroupId ?? []).sort()) ids.add(id);
  }
  return [...ids];
}

/** A user's filters pass as written, wildcards included. */
function filtersOf({ filters = [] }: AwsReference): Filter[] {
  return filters.map(({ name, values }) => ({ Name: name, Values: values }));
}

function inWords(filters: Filter[]): string {
  return filters.map(({ Name, Values = [] }) => `${Name}=${Values.join('|')}`).join(' and ');
}
