// What a subscription uses in a location, against its limits.
import type { AzureCloud } from './cloud.js';
import { AzureError } from './errors.js';
import { parseId, same } from './ids.js';
import type { Size } from './sizes.js';
import { isSpot, type Vm } from './vm.js';

/** What a usage list shows where the config sets no limit. */
const AMPLE = 1_000_000;

export interface Place {
  subscription: string;
  location: string;
}

export interface Usage {
  name: string;
  title: string;
  used: number;
  limit: number;
}

const isAt = ({ id, location }: { id: string; location: string }, place: Place) =>
  location === place.location && same(parseId(id).subscription, place.subscription);

/** A spot VM counts only against the spot quota, and there even while it is deallocated. */
export function coreUsages({ world, vms, sizes }: AzureCloud, place: Place, exceptId?: string): Usage[] {
  const { coreQuota, spotCoreQuota, familyCoreQuotas } = world.config;
  const cores = new Map<string, number>();
  for (const vm of vms.all()) {
    const size = sizes.get(vm.body.properties.hardwareProfile.vmSize);
    if (!size || !isAt(vm, place) || same(vm.id, exceptId)) continue;
    if (vm.power === 'deallocated' && !isSpot(vm.body)) continue;
    for (const name of quotasOf(vm, size)) cores.set(name, (cores.get(name) ?? 0) + size.vCpus);
  }
  const usage = (name: string, title: string, limit: number | null | undefined) => ({
    name,
    title,
    used: cores.get(name) ?? 0,
    limit: limit ?? AMPLE,
  });
  const families = new Set(sizes.all().map(({ family }) => family));
  return [
    usage('cores', 'Total Regional Cores', coreQuota),
    usage('lowPriorityCores', 'LowPriorityCores', spotCoreQuota),
    ...[...families].map((family) => usage(family, `${family} Cores`, familyCoreQuotas[family])),
  ];
}

const quotasOf = ({ body }: Pick<Vm, 'body'>, { family }: Size) =>
  isSpot(body) ? ['lowPriorityCores'] : ['cores', family];

export function checkCoreQuota(cloud: AzureCloud, vm: Pick<Vm, 'id' | 'body'>, size: Size): void {
  const { coreQuota, spotCoreQuota, familyCoreQuotas } = cloud.world.config;
  // Counting takes a pass over every VM.
  if ((coreQuota ?? spotCoreQuota ?? familyCoreQuotas[size.family]) === undefined) return;
  const { location } = vm.body;
  const short = coreUsages(cloud, { ...parseId(vm.id), location }, vm.id).find(
    ({ name, used, limit }) => quotasOf(vm, size).includes(name) && used + size.vCpus > limit,
  );
  if (!short) return;
  const figures = `Current Limit: ${short.limit}, Current Usage: ${short.used}, Additional Required: ${size.vCpus}`;
  const message = `Operation could not be completed as it results in exceeding approved ${short.title} quota. Location: ${location}, ${figures}.`;
  throw new AzureError('OperationNotAllowed', message);
}

export function publicIpUsage({ world, publicIps }: AzureCloud, place: Place): Usage {
  return {
    name: 'PublicIPAddresses',
    title: 'Public IP Addresses',
    used: publicIps.all().filter((ip) => isAt(ip, place)).length,
    limit: world.config.publicIpQuota ?? AMPLE,
  };
}

export function checkPublicIpQuota(cloud: AzureCloud, place: Place): void {
  const { used, limit } = publicIpUsage(cloud, place);
  if (used < limit) return;
  const message = `Cannot create more than ${limit} public IP addresses for this subscription in this region.`;
  throw new AzureError('PublicIPCountLimitReached', message);
}
