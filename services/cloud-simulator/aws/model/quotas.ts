// EC2 limits running vCPUs for each region, market and group of families.
import type { AwsCloud } from './cloud.js';
import { AwsError } from './errors.js';
import type { InstanceType } from './instance-types.js';

/** With their codes in Service Quotas. The first that matches a type wins. */
const GROUPS = [
  { name: 'Inf', types: /^inf/, onDemand: 'L-1945791B', spot: 'L-B5D1601B' },
  { name: 'G and VT', types: /^(?:g|vt)/, onDemand: 'L-DB2E81BA', spot: 'L-3819A6DF' },
  { name: 'P', types: /^p/, onDemand: 'L-417A185B', spot: 'L-7212CCBC' },
  { name: 'X', types: /^x/, onDemand: 'L-7295265B', spot: 'L-E3A00192' },
  { name: 'Standard (A, C, D, H, I, M, R, T, Z)', types: /^/, onDemand: 'L-1216C47A', spot: 'L-34B43A08' },
];

/** What Service Quotas says where the simulator sets no limit. */
const AMPLE_VCPUS = 1_000_000;

const groupOf = (type: string) => GROUPS.find(({ types }) => types.test(type));
const limitOf = ({ world: { config } }: AwsCloud, spot: boolean) =>
  spot ? config.spotVcpuQuota : config.vcpuQuota;

export function serviceQuota(cloud: AwsCloud, code: string): { name: string; value: number } | undefined {
  const group = GROUPS.find(({ onDemand, spot }) => code === onDemand || code === spot);
  if (!group) return undefined;
  const spot = code === group.spot;
  const name = spot
    ? `All ${group.name} Spot Instance Requests`
    : `Running On-Demand ${group.name} instances`;
  return { name, value: limitOf(cloud, spot) ?? AMPLE_VCPUS };
}

/** How many more instances the quota allows. Throws if that is fewer than `least`. */
export function requireVcpus(
  cloud: AwsCloud,
  region: string,
  { type, spot, least }: { type: InstanceType; spot: boolean; least: number },
): number {
  const limit = limitOf(cloud, spot);
  if (limit === null) return Number.POSITIVE_INFINITY;
  const used = cloud.instances
    .all()
    .filter(({ status }) => status.state === 'pending' || status.state === 'running')
    .map(({ reservation }) => reservation)
    .filter((each) => each.region === region && (each.options.lifecycle === 'spot') === spot)
    .filter(({ instanceType }) => groupOf(instanceType) === groupOf(type.name))
    .reduce((sum, { instanceType }) => sum + (cloud.catalog.typeOf(instanceType)?.vCpus ?? 0), 0);
  const room = Math.floor((limit - used) / type.vCpus);
  if (room >= least) return room;
  if (spot) throw new AwsError('MaxSpotInstanceCountExceeded', 'Max spot instance count exceeded');
  throw new AwsError(
    'VcpuLimitExceeded',
    `You have requested more vCPU capacity than your current vCPU limit of ${limit} allows for the instance bucket that the specified instance type belongs to.`,
  );
}
