import { z } from 'zod';
import { UserError } from '../../../libs/util/errors.js';
import { isSubnetCidr } from '../core/addresses.js';
import type { AwsCloud } from './model/cloud.js';
import { type IdPrefix, isId } from './model/ids.js';
import { imageOf } from './model/images.js';
import { EVENT_CODES } from './model/instance.js';
import { instanceTypeOf } from './model/instance-types.js';
import { createInstances, requireAddresses, requireInstanceType } from './model/launch.js';
import { disksOf, type LaunchRequest } from './model/launch-request.js';
import { type Course, reasonOf, STATE_CODES, type State, startCourse } from './model/lifecycle.js';
import { BALANCER_NAME } from './model/load-balancers.js';
import { SCRIPTED_ANSWERS } from './model/network/nat-gateways.js';
import { ZONE_TYPES } from './model/zones.js';

const name = z.string().min(1);
const region = z.string().regex(/^[a-z0-9-]+$/i, 'expected a region such as us-east-1');
const id = (prefix: IdPrefix) =>
  z
    .string()
    .refine((text) => isId(prefix, text), `expected "${prefix}-" and 8 or 17 hex digits`)
    .optional();

const tags = z
  .record(z.string(), z.string())
  .default({})
  .transform((map) => Object.entries(map).map(([key, value]) => ({ key, value })));

export const instanceSeed = z.strictObject({
  region,
  id: id('i'),
  zone: name.optional(),
  state: z.enum(Object.keys(STATE_CODES) as [State, ...State[]]).default('running'),
  tags,
  instanceType: name.refine(instanceTypeOf, 'expected an instance type').default('m5.large'),
  imageId: id('ami'),
  subnetId: id('subnet'),
  privateIp: z.ipv4().optional(),
  publicIp: z.boolean().optional(),
  clientToken: name.optional(),
  launchIndex: z.int().min(0).default(0),
  spot: z.boolean().default(false),
  protected: z.boolean().default(false),
});

export const imageSeed = z.strictObject({
  region,
  id: id('ami'),
  tags,
  name: name.optional(),
  ownerId: name.optional(),
  ownerAlias: z.enum(['amazon', 'aws-marketplace']).optional(),
  public: z.boolean().optional(),
  architecture: z.enum(['x86_64', 'arm64']).optional(),
  creationDate: z.iso.datetime().optional(),
  state: z.enum(['available', 'pending', 'failed']).optional(),
  rootDeviceName: name.optional(),
  rootVolumeGib: z.int().min(1).optional(),
});

export const subnetSeed = z.strictObject({
  region,
  id: id('subnet'),
  tags,
  zone: name.optional(),
  vpcId: id('vpc'),
  cidr: z.cidrv4().refine(isSubnetCidr, 'expected a block from /16 to /28').optional(),
  mapPublicIpOnLaunch: z.boolean().optional(),
});

export const securityGroupSeed = z.strictObject({
  region,
  id: id('sg'),
  tags,
  name: name.optional(),
  vpcId: id('vpc'),
});

export const volumeSeed = z.strictObject({ region, id: id('vol'), tags, zone: name.optional() });

export const scheduledEventSeed = z.strictObject({
  instanceId: name,
  code: z.enum(EVENT_CODES).default('instance-retirement'),
  description: name.default('The instance is running on degraded hardware'),
  notBefore: z.iso.datetime(),
});

export const zoneSeed = z.strictObject({ region, name, type: z.enum(ZONE_TYPES).optional() });

export const dhcpSeed = z.strictObject({
  region,
  vpcId: id('vpc'),
  /** Separated by spaces. Without it, the options have no domain. */
  domainName: z.string().optional(),
});

export const loadBalancerSeed = z.strictObject({
  region,
  name: z.string().regex(BALANCER_NAME),
  type: z.enum(['classic', 'network']),
  targetGroups: z
    .array(
      z.strictObject({
        name,
        targetType: z.enum(['instance', 'ip']),
        port: z.int().min(1).max(65_535).default(6443),
      }),
    )
    .optional(),
});

export const natReadsSeed = z.strictObject({ answers: z.array(z.enum(SCRIPTED_ANSWERS)) });

/** A state that passes is followed by the one that it leads to. */
const NEXT_STATE: Partial<Record<State, State>> = {
  pending: 'running',
  stopping: 'stopped',
  'shutting-down': 'terminated',
};

/** Reads show the instance at once. Its subnet is made if need be. Gives its id. */
export function seedInstance(cloud: AwsCloud, seed: z.output<typeof instanceSeed>): string {
  const { network, world } = cloud;
  const { region, state, id = `i-0${world.ids.hex(16)}` } = seed;
  if (cloud.instances.get(id)) throw new UserError(`the instance ${id} exists already`);

  const wanted = network.subnetOf(region, seed.zone ?? `${region}a`, { id: seed.subnetId });
  const subnet = network.subnets.get(region, wanted.id) ?? network.subnets.put(wanted);
  if (seed.zone && subnet.zone !== seed.zone)
    throw new UserError(`${subnet.id} is in the zone ${subnet.zone}`);
  const now = world.clock.now();
  const image = cloud.images.get(region, seed.imageId ?? '') ?? imageOf(region, { id: seed.imageId }, now);
  const request: LaunchRequest = {
    imageId: image.id,
    instanceType: seed.instanceType,
    minCount: 1,
    maxCount: 1,
    clientToken: seed.clientToken,
    groupIds: [],
    publicIp: seed.publicIp,
    ipv6Count: 0,
    disks: [],
    tags: { instance: seed.tags, volume: [], networkInterface: [] },
    userDataBytes: 0,
    protected: seed.protected,
    options: { lifecycle: seed.spot ? 'spot' : undefined },
    parameters: {},
  };
  const type = requireInstanceType(cloud, seed.instanceType);
  const groups = [network.defaultGroup(region, subnet.vpcId)];

  const next = NEXT_STATE[state];
  const course: Course = next ? [state, next] : [state];
  const timeline = startCourse(course, now, { ...world.config, readLagMs: 0 }, reasonOf());
  const addresses = seed.privateIp ? [seed.privateIp] : requireAddresses(cloud, subnet, 1, 1);
  const slots = addresses.map((privateIp) => ({ id, privateIp, timeline, launchIndex: seed.launchIndex }));
  createInstances(cloud, { request, image, type, subnet, groups, disks: disksOf([], image) }, slots);
  return id;
}
