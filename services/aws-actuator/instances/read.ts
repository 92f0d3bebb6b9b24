import type { EC2Client, Instance as Ec2Instance } from '@aws-sdk/client-ec2';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { allFinished, asFailure } from '../../../libs/cloud-call/failure.js';
import type { InstanceRef, PartialRead, Sighting } from '../../../libs/gen/drover/v1/actuator.js';
import type { Instance } from '../../../libs/gen/drover/v1/cloud.js';
import { chunks } from '../../../libs/util/collections.js';
import { UserError } from '../../../libs/util/errors.js';
import type { Target } from '../account/accounts.js';
import { requireAccount } from '../account/identity.js';
import { instancesWhere, type OwnedInstance } from '../find-instances.js';
import { UNREADABLE_REPLY } from '../sdk/explain.js';
import { machinesOf } from '../sdk/isolate.js';
import { MAX_FILTER_VALUES } from '../sdk/look-up.js';
import { clusterTag, LAUNCH_TAG, OWNED, tagValue } from '../tags.js';
import { instanceOf, sightingOf } from './instance.js';
import { mayBeOneZone, readByZone } from './read-by-zone.js';
import { vpcDomains } from './vpc-domains.js';

/** By filter, since one unknown id in InstanceIds would fail the whole call. */
export async function describe(target: Target, refs: InstanceRef[]): Promise<Sighting[] | PartialRead> {
  if (refs.length === 0) return [];
  const clients = await target.connect();
  const { ec2 } = clients;
  const reads = chunks(refs, MAX_FILTER_VALUES).map((chunk) =>
    inStep({ objects: machinesOf(chunk) }, async () => {
      const { found, errors } = await readEach(ec2, chunk);
      const accounted = new Set([...found.map(({ InstanceId }) => InstanceId), ...errors.map(([id]) => id)]);
      // Only its own account can miss an instance (P6).
      for (const { instanceId, recorded } of chunk)
        if (!accounted.has(instanceId)) await requireAccount(clients, recorded?.accountId);
      return { sightings: await sightingsOf(target, ec2, found), errors };
    }),
  );
  const results = await allFinished(reads);
  const sightings = results.flatMap((each) => each.sightings);
  const errors = results.flatMap((each) => each.errors);
  return errors.length === 0 ? sightings : { sightings, errors: Object.fromEntries(errors) };
}

async function readEach(ec2: EC2Client, refs: InstanceRef[]): ReturnType<typeof readByZone> {
  try {
    const ids = refs.map(({ instanceId }) => instanceId);
    return { found: await instancesWhere(ec2, 'instance-id', ids), errors: [] };
  } catch (thrown) {
    if (!mayBeOneZone(asFailure(thrown))) throw thrown;
    return readByZone(ec2, refs);
  }
}

export async function list(target: Target, clusterIds: string[]): Promise<Sighting[]> {
  if (clusterIds.length === 0) return [];
  const { ec2 } = await target.connect();
  const keys = clusterIds.map(clusterTag);
  const tagged = await instancesWhere(ec2, 'tag-key', keys);
  const owned = tagged.filter(({ Tags }) => keys.some((key) => tagValue(Tags, key) === OWNED));
  return sightingsOf(target, ec2, owned);
}

/** By token, which a terminated instance keeps after its tags have dropped off. */
export async function findLaunched(target: Target, launchId: string): Promise<Instance[]> {
  if (launchId === '') throw new UserError('launch_id is required');
  const { ec2 } = await target.connect();
  const found = await instancesWhere(ec2, 'client-token', [launchId]).catch((thrown: unknown) => {
    // Some EC2-compatible endpoints crash on that filter. The tag finds every instance that lives.
    if (asFailure(thrown).error.code !== UNREADABLE_REPLY) throw thrown;
    return instancesWhere(ec2, `tag:${LAUNCH_TAG}`, [launchId]);
  });
  // An instance that was launched "like this one" in the console has the tag, but not the token.
  return found.filter(({ ClientToken }) => ClientToken === launchId).map((instance) => instanceOf(instance));
}

async function sightingsOf(target: Target, ec2: EC2Client, instances: OwnedInstance[]): Promise<Sighting[]> {
  const cache = target.caches.vpcDomains;
  const domains = new Map<string, string[]>();
  for (const { VpcId, PrivateDnsName, State } of instances) {
    // The VPC of an instance that has ended may be gone too, and must not fail the read.
    if (!VpcId || !PrivateDnsName || State?.Name === 'terminated' || domains.has(VpcId)) continue;
    domains.set(VpcId, await vpcDomains(ec2, cache, VpcId));
  }
  const domainsOf = ({ VpcId = '' }: Ec2Instance) => domains.get(VpcId) ?? cache.lastKnown(VpcId) ?? [];
  return instances.map((instance) => sightingOf(instance, domainsOf(instance)));
}
