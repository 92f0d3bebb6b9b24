import type { AwsCloud } from './cloud.js';
import { AwsError } from './errors.js';
import { compileFilters, exampleOf, type Fields, type Filter, hasWildcard } from './filters.js';
import { ACCOUNT_ID } from './ids.js';
import { type InstanceView, privateDnsNameOf, publicIpInUse } from './instance.js';
import { STATE_CODES } from './lifecycle.js';
import { type Page, type PageRequest, pageOf } from './paging.js';
import { isZoneOf } from './zones.js';

type Field = Fields<InstanceView>[string];
const untilTerminated =
  (read: Field): Field =>
  (view) =>
    view.status.state === 'terminated' ? undefined : read(view);

const FIELDS: Fields<InstanceView> = {
  architecture: ({ reservation }) => reservation.architecture,
  'availability-zone': ({ reservation }) => reservation.zone,
  'block-device-mapping.volume-id': untilTerminated(({ instance }) => instance.volumes.map(({ id }) => id)),
  'client-token': ({ reservation }) => reservation.clientToken,
  'image-id': ({ reservation }) => reservation.imageId,
  'instance-id': ({ instance }) => instance.id,
  'instance-lifecycle': ({ reservation }) => reservation.options.lifecycle,
  'instance-state-code': ({ status }) => STATE_CODES[status.state],
  'instance-state-name': ({ status }) => status.state,
  'instance-type': ({ reservation }) => reservation.instanceType,
  'instance.group-id': untilTerminated(({ reservation }) => reservation.groups.map(({ id }) => id)),
  'instance.group-name': untilTerminated(({ reservation }) => reservation.groups.map(({ name }) => name)),
  'ip-address': publicIpInUse,
  'key-name': ({ reservation }) => reservation.options.keyName,
  'launch-index': ({ instance }) => instance.launchIndex,
  'launch-time': ({ reservation }) => new Date(reservation.launchedAt).toISOString(),
  'network-interface.network-interface-id': untilTerminated(({ instance }) => instance.networkInterface.id),
  'owner-id': () => ACCOUNT_ID,
  'placement-group-name': ({ reservation }) => reservation.options.placementGroup,
  'private-dns-name': untilTerminated(privateDnsNameOf),
  'private-ip-address': untilTerminated(({ instance }) => instance.privateIp),
  'reservation-id': ({ reservation }) => reservation.id,
  'state-reason-code': ({ status }) => status.reason?.code,
  'subnet-id': untilTerminated(({ reservation }) => reservation.subnetId),
  tenancy: ({ reservation }) => reservation.options.tenancy ?? 'default',
  'vpc-id': untilTerminated(({ reservation }) => reservation.vpcId),
};

export function describeInstances(
  cloud: AwsCloud,
  region: string,
  { ids, filters, ...paging }: { ids: string[]; filters: Filter[] } & PageRequest,
): Page<InstanceView> {
  const matches = compileFilters(filters, FIELDS);
  requireUndisrupted(cloud, region, ids);
  if (ids.length > 0) return { items: cloud.instances.requireSeen(region, ids).filter(matches) };
  const found = candidates(cloud, region, filters).filter(matches);
  return pageOf(cloud.world, found, paging, ({ instance }) => instance.serial);
}

/** While a zone is disrupted, only a call that names instances, all of them elsewhere, works. */
function requireUndisrupted({ world, instances }: AwsCloud, region: string, ids: string[]): void {
  const zones = world.config.disruptedZones.filter((zone) => isZoneOf(region, zone));
  const isAffected = (id: string) => zones.includes(instances.get(id)?.reservation.zone ?? '');
  if (ids.length > 0 ? ids.some(isAffected) : zones.length > 0)
    throw new AwsError('Unavailable', 'The service is unavailable. Please try again shortly.');
}

/** A filter on ids spares a pass over the whole fleet. */
function candidates({ instances }: AwsCloud, region: string, filters: Filter[]): InstanceView[] {
  const byId = filters.find(({ name, values }) => name === 'instance-id' && !values.some(hasWildcard));
  if (!byId) return instances.allSeen(region);
  return [...new Set(byId.values.map(exampleOf))]
    .flatMap((id) => instances.seen(region, id) ?? [])
    .sort((a, b) => a.instance.serial - b.instance.serial);
}
