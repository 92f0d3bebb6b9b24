import { DescribeVolumesCommand, type EC2Client, type Volume } from '@aws-sdk/client-ec2';
import { asFailure } from '../../../libs/cloud-call/failure.js';
import type { LoosePart, Sightings } from '../../../libs/gen/drover/v1/actuator.js';
import { chunks } from '../../../libs/util/collections.js';
import type { Target } from '../account/accounts.js';
import { REASONS } from '../reasons.js';
import { literal, MAX_FILTER_VALUES, readAll } from '../sdk/look-up.js';
import { clusterTag, NAME_TAG, OWNED, tagValue } from '../tags.js';

const PAGE_SIZE = 500;
/** The storage drivers give the cluster's tag to a PersistentVolume too, which is often not attached. */
const OF_A_WORKLOAD = /^(?:kubernetes\.io\/created-for\/|CSIVolumeName$|ebs\.csi\.aws\.com\/cluster$)/;

/** The clusters' volumes that no instance uses. A failure here must not cost the Machines their list. */
export async function looseVolumes(
  target: Target,
  clusterIds: string[],
  afresh = false,
): Promise<Partial<Sightings>> {
  if (clusterIds.length === 0) return {};
  const { optionalReads, looseVolumes: cache } = target.caches;
  const key = JSON.stringify(clusterIds.toSorted());
  try {
    const { ec2 } = await target.connect();
    const read = () => optionalReads.read('EBS volumes', () => readLoose(ec2, clusterIds.map(clusterTag)));
    return { looseParts: await (afresh ? read() : cache.get(key, read)) };
  } catch (thrown) {
    return { looseParts: cache.lastKnown(key) ?? [], loosePartsError: asFailure(thrown).error };
  }
}

async function readLoose(ec2: EC2Client, tagKeys: string[]): Promise<LoosePart[]> {
  const byId = new Map<string, Volume>();
  for (const keys of chunks(tagKeys, MAX_FILTER_VALUES - 1)) {
    const Filters = [
      { Name: 'tag-key', Values: keys.map(literal) },
      { Name: 'status', Values: ['available'] },
    ];
    const volumes = await readAll({
      failureReason: REASONS.volumes,
      send: (NextToken) =>
        ec2.send(new DescribeVolumesCommand({ Filters, MaxResults: PAGE_SIZE, NextToken })),
      itemsOf: (page) => page.Volumes,
    });
    for (const volume of volumes) byId.set(volume.VolumeId ?? '', volume);
  }
  return [...byId]
    .filter(([, { Tags }]) => tagKeys.some((key) => tagValue(Tags, key) === OWNED))
    .filter(([, { Tags = [] }]) => !Tags.some(({ Key = '' }) => OF_A_WORKLOAD.test(Key)))
    .map(([id, { Tags }]) => ({
      kind: 'Volume',
      id,
      name: tagValue(Tags, NAME_TAG) ?? '',
      // The sweep removes no volume, so none is left to it.
      launchId: '',
      machineUid: '',
    }));
}
