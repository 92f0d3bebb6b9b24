import type { LaunchFaults } from '../../core/gateway.js';
import { ipv6Of, publicIpOf } from './addresses.js';
import type { AwsCloud } from './cloud.js';
import { AwsError, invalidCombination, invalidValue, isCapacityCode } from './errors.js';
import type { Image } from './images.js';
import type { Disk, Instance, InstanceView, Reservation } from './instance.js';
import type { InstanceType } from './instance-types.js';
import { checkLaunchRequest, disksOf, type LaunchRequest } from './launch-request.js';
import { BOOT, FAILED_BOOT, reasonOf, startCourse, type Timeline } from './lifecycle.js';
import type { SecurityGroup, Subnet } from './network.js';
import { requireVcpus } from './quotas.js';

/** A request with all that it names looked up. */
interface LaunchPlan {
  request: LaunchRequest;
  image: Image;
  type: InstanceType;
  subnet: Subnet;
  groups: SecurityGroup[];
  disks: Disk[];
}

interface Slot {
  id?: string;
  launchIndex: number;
  privateIp: string;
  timeline: Timeline;
}

export function runInstances(
  cloud: AwsCloud,
  region: string,
  request: LaunchRequest,
  faults?: LaunchFaults,
): InstanceView[] {
  const { clock, config } = cloud.world;
  const plan = planLaunch(cloud, region, request);
  const token = cloud.tokens.useOf(region, plan.subnet.zone, request);
  const replayed = token && cloud.tokens.replay(token);
  if (replayed) return replayed;
  if (!cloud.catalog.isSoldIn(plan.type, plan.subnet.zone)) {
    const message = `Your requested instance type (${plan.type.name}) is not supported in your requested Availability Zone (${plan.subnet.zone}).`;
    throw new AwsError('Unsupported', message);
  }

  const { minCount, maxCount } = request;
  if (maxCount > (config.maxLaunchCount ?? maxCount)) {
    const message = 'You have exceeded the number of resources allowed in a single request of this type.';
    throw new AwsError('ResourceCountExceeded', message);
  }
  const refusesWhole = config.launchOverLimit === 'refuse';
  const spot = request.options.lifecycle === 'spot';
  const room = requireVcpus(cloud, region, {
    type: plan.type,
    spot,
    least: refusesWhole ? maxCount : minCount,
  });
  const capacity = Math.min(maxCount, room, faults?.partial()?.max ?? maxCount);
  if (capacity < minCount) {
    const refusal = new AwsError(
      'InsufficientInstanceCapacity',
      `We currently do not have sufficient ${plan.type.name} capacity in the Availability Zone you requested (${plan.subnet.zone}).`,
    );
    if (token) cloud.tokens.bindRefusal(token, refusal);
    throw refusal;
  }
  const addresses = requireAddresses(cloud, plan.subnet, refusesWhole ? capacity : minCount, capacity);
  const least = config.shortInstanceBucket === 'partial' ? minCount : addresses.length;
  const count = cloud.limits.admitInstances(region, 'RunInstances', addresses.length, least);

  const now = clock.now();
  const death = faults?.die();
  const deaths = death ? (death.count ?? count) : 0;
  const boot = startCourse(BOOT, now, config);
  const failure = startCourse(
    FAILED_BOOT,
    now,
    config,
    reasonOf(death?.code ?? 'Server.InternalError', death?.message),
  );
  const slots = addresses.slice(0, count).map((privateIp, index) => ({
    privateIp,
    launchIndex: config.launchIndexGaps ? Math.ceil(((index + 1) * maxCount) / count) - 1 : index,
    timeline: index < deaths ? failure : boot,
  }));
  const reservation = createInstances(cloud, plan, slots);
  if (token) cloud.tokens.bindLaunch(token, reservation.id);
  // The reply says "pending" even when that state takes no time.
  return cloud.instances.ofReservation(reservation.id).map((view) => ({ ...view, status: boot[0] }));
}

/** Does to the token what EC2 would have done, had the injected refusal been its own. */
export function noteRefusal(
  cloud: AwsCloud,
  region: string,
  request: LaunchRequest,
  refusal: AwsError,
): void {
  if (!isCapacityCode(refusal.code)) return;
  const token = cloud.tokens.useOf(region, planLaunch(cloud, region, request).subnet.zone, request);
  if (token) cloud.tokens.bindRefusal(token, refusal);
}

export function requireAddresses(cloud: AwsCloud, subnet: Subnet, least: number, most: number): string[] {
  const addresses = cloud.instances.findAddresses(subnet, most);
  if (addresses.length >= least) return addresses;
  throw new AwsError(
    'InsufficientFreeAddressesInSubnet',
    `There are not enough free addresses in subnet '${subnet.id}' to satisfy the requested number of instances.`,
  );
}

export function createInstances(cloud: AwsCloud, plan: LaunchPlan, slots: Slot[]): Reservation {
  const { request, image, type, subnet, groups, disks } = plan;
  const newId = (prefix: string) => `${prefix}-0${cloud.world.ids.hex(16)}`;
  const reservationId = newId('r');
  const firstSerial = cloud.instances.takeSerials(slots.length);
  const isPublic = request.carrierIp ?? request.publicIp ?? subnet.mapPublicIpOnLaunch;

  const instances = slots.map(({ id = newId('i'), ...slot }, index): Instance => {
    const serial = firstSerial + index;
    return {
      id,
      serial,
      reservationId,
      ...slot,
      tags: request.tags.instance,
      staleTags: [],
      publicIp: isPublic ? publicIpOf(serial) : undefined,
      ipv6: Array.from({ length: request.ipv6Count }, (_, nth) => ipv6Of(serial, nth)),
      networkInterface: { id: newId('eni'), tags: request.tags.networkInterface },
      volumes: disks.map((disk) => ({ ...disk, id: newId('vol'), tags: request.tags.volume })),
      hidden: false,
      protected: request.protected,
    };
  });
  const reservation = {
    id: reservationId,
    region: subnet.region,
    zone: subnet.zone,
    clientToken: request.clientToken,
    launchedAt: cloud.world.clock.now(),
    imageId: image.id,
    instanceType: type.name,
    architecture: type.architecture,
    rootDeviceName: image.rootDeviceName,
    vpcId: subnet.vpcId,
    subnetId: subnet.id,
    groups: groups.map(({ id, name }) => ({ id, name })),
    carrier: request.carrierIp === true,
    options: request.options,
    parameters: request.parameters,
    instanceIds: instances.map(({ id }) => id),
  };
  cloud.instances.add(reservation, instances);
  return reservation;
}

export function requireInstanceType({ catalog }: AwsCloud, name: string): InstanceType {
  const type = catalog.typeOf(name);
  if (!type) throw invalidValue(`Invalid value '${name}' for InstanceType.`);
  return type;
}

export function planLaunch(cloud: AwsCloud, region: string, request: LaunchRequest): LaunchPlan {
  checkLaunchRequest(request);
  const image = cloud.images.require(region, request.imageId);
  const type = requireInstanceType(cloud, request.instanceType);
  if (image.architecture && image.architecture !== type.architecture) {
    throw invalidValue(
      `The architecture '${type.architecture}' of the specified instance type does not match the architecture '${image.architecture}' of the specified AMI.`,
    );
  }
  const subnet = chooseSubnet(cloud, region, request);
  const wavelength = cloud.network.zones.require(region, subnet.zone).type === 'wavelength-zone';
  if (wavelength ? request.publicIp : request.carrierIp) {
    const [refused, place] = wavelength
      ? ['AssociatePublicIpAddress', 'in']
      : ['AssociateCarrierIpAddress', 'outside'];
    throw invalidCombination(`${refused} is not supported ${place} a Wavelength Zone.`);
  }
  const groups = chooseGroups(cloud, subnet, request.groupIds);
  return { request, image, type, subnet, groups, disks: disksOf(request.disks, image) };
}

function chooseSubnet({ network }: AwsCloud, region: string, { zone, subnetId }: LaunchRequest): Subnet {
  const inZone = zone
    ? [{ name: 'availability-zone', values: [network.zones.require(region, zone).name] }]
    : [];
  const [subnet] = subnetId
    ? [network.subnets.require(region, subnetId, inZone)]
    : network.subnets.describe(region, [], inZone);
  if (!subnet) throw new AwsError('VPCIdNotSpecified', 'No default VPC for this user');
  if (zone && subnet.zone !== zone) {
    throw invalidValue(
      `Value (${zone}) for parameter availabilityZone is invalid. Subnet '${subnet.id}' is in the availability zone ${subnet.zone}`,
    );
  }
  return subnet;
}

function chooseGroups({ network }: AwsCloud, { id, region, vpcId }: Subnet, ids: string[]): SecurityGroup[] {
  if (ids.length === 0) return [network.defaultGroup(region, vpcId)];
  return [...new Set(ids)].map((groupId) => {
    const group = network.groups.require(region, groupId, [{ name: 'vpc-id', values: [vpcId] }]);
    if (group.vpcId === vpcId) return group;
    throw new AwsError(
      'InvalidParameter',
      `Security group ${groupId} and subnet ${id} belong to different networks.`,
    );
  });
}
