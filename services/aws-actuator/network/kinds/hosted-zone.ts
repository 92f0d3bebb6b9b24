import type { HostedZone, VPCRegion } from '@aws-sdk/client-route-53';
import { fault } from '../../../../libs/cloud-call/failure.js';
import { ErrorClass } from '../../../../libs/gen/drover/v1/cloud.js';
import { type ResourceSighting, ResourceState } from '../../../../libs/gen/drover/v1/network_actuator.js';
import { toAwsTags } from '../../tags.js';
import {
  goesWithParent,
  type Handler,
  type Job,
  made,
  noneIfNotFound,
  type Subject,
  sighting,
} from '../handler.js';

/** A zone cannot be tagged on create, so its caller reference says whose it is. */
const referencePrefix = ({ uid }: Subject) => `drover/${uid}/`;

const bareId = (id = '') => id.replace(/^\/?hostedzone\//, '');

export const isDnsName = (given: string | undefined, name: string): boolean =>
  given?.toLowerCase().replace(/\.$/, '') === name;

export const hostedZone: Handler<'HostedZone'> = {
  async create(job, token) {
    // AWS answers a reused reference with an error, and other endpoints with a second zone.
    const earlier = (await readZones(job, [])).find((seen) => seen.token === token);
    if (earlier) return earlier;
    const { client, sdk } = await job.route53();
    const command = new sdk.CreateHostedZoneCommand({
      Name: job.name,
      CallerReference: referencePrefix(job) + token,
      VPC: { VPCId: job.idOf(job.request.vpc), VPCRegion: job.request.region as VPCRegion },
      HostedZoneConfig: { PrivateZone: true, Comment: 'Managed by Drover' },
    });
    return made(
      () => client.send(command),
      ({ HostedZone }) => sighting(bareId(HostedZone?.Id), { token }),
    );
  },
  read: readZones,
  async remove({ route53 }, Id) {
    const { client, sdk } = await route53();
    await client.send(new sdk.DeleteHostedZoneCommand({ Id }));
    return 'finished';
  },
};

export const hostedZoneTags: Handler<'HostedZoneTags'> = {
  async create(job) {
    const { client, sdk } = await job.route53();
    const AddTags = toAwsTags(job.request.tags);
    await client.send(new sdk.ChangeTagsForResourceCommand({ ...zoneOf(job), AddTags }));
    // The reply may be empty, so only a read shows that it came from Route 53.
    return { ...tagsSighting(job), state: ResourceState.PENDING };
  },
  async read(job) {
    const { client, sdk } = await job.route53();
    const reply = await client.send(new sdk.ListTagsForResourceCommand(zoneOf(job))).catch(noneIfNotFound);
    const keys = new Set(reply?.ResourceTagSet?.Tags?.map(({ Key }) => Key));
    return job.request.tags.every(([key]) => keys.has(key)) ? [tagsSighting(job)] : [];
  },
  remove: goesWithParent,
};

async function readZones(subject: Subject, knownIds: string[]): Promise<ResourceSighting[]> {
  const prefix = referencePrefix(subject);
  return (await namesakesOf(subject)).flatMap(({ Id, CallerReference = '' }) => {
    const token = CallerReference.startsWith(prefix) ? CallerReference.slice(prefix.length) : '';
    return token || knownIds.includes(bareId(Id)) ? sighting(bareId(Id), { token }) : [];
  });
}

/** The list starts at the name and goes on to all later ones, so it is read only as far as the name lasts. */
async function namesakesOf({ route53, name }: Subject): Promise<HostedZone[]> {
  const { client, sdk } = await route53();
  const zones: HostedZone[] = [];
  const starts = new Set<string>();
  let HostedZoneId: string | undefined;
  for (;;) {
    const page = await client.send(new sdk.ListHostedZonesByNameCommand({ DNSName: name, HostedZoneId }));
    zones.push(...(page.HostedZones ?? []).filter(({ Name }) => isDnsName(Name, name)));
    if (!page.IsTruncated || !isDnsName(page.NextDNSName, name)) return zones;
    HostedZoneId = bareId(page.NextHostedZoneId);
    if (starts.has(HostedZoneId)) {
      throw fault(ErrorClass.TRANSIENT, 'EndlessPages', 'the endpoint gave the same page token twice');
    }
    starts.add(HostedZoneId);
  }
}

const zoneOf = ({ idOf, request }: Job<'HostedZoneTags'>) =>
  ({ ResourceType: 'hostedzone', ResourceId: idOf(request.zone) }) as const;

const tagsSighting = ({ idOf, request, key }: Job<'HostedZoneTags'>) =>
  sighting(`${idOf(request.zone)}/${key}`);
