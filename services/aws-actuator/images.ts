import { type Image as Ami, DescribeImagesCommand } from '@aws-sdk/client-ec2';
import type { Blueprint, RunningImage } from '../../libs/gen/drover/v1/actuator.js';
import type { Image, Images } from '../../libs/gen/drover/v1/cloud.js';
import { chunks } from '../../libs/util/collections.js';
import type { Target } from './account/accounts.js';
import { specOf } from './inputs.js';
import { isLaunchable, matchingImages } from './launch/look-ups.js';
import { REASONS } from './reasons.js';
import { MAX_FILTER_VALUES, readAll } from './sdk/look-up.js';

export async function describeImages(
  target: Target,
  blueprint: Blueprint,
  running: RunningImage[],
): Promise<Images> {
  const { ec2 } = await target.connect();
  const amis: Ami[] = await matchingImages(ec2, specOf(blueprint).ami);
  const newest = amis.find(isLaunchable);
  const withId = (id: string) => amis.find(({ ImageId }) => ImageId === id);

  // One that no longer matches may still exist. Unlike a list of ids, a filter passes over those that do not.
  const others = running.map(({ id }) => id).filter((id) => !withId(id));
  for (const Values of chunks(others, MAX_FILTER_VALUES)) {
    const query = { Filters: [{ Name: 'image-id', Values }], IncludeDeprecated: true };
    const found = await readAll({
      failureReason: REASONS.image,
      send: (NextToken) => ec2.send(new DescribeImagesCommand({ ...query, NextToken })),
      itemsOf: (page) => page.Images,
    });
    amis.push(...found);
  }
  return {
    newest: newest && imageOf(newest),
    running: running.map(({ id, inUseBy }) => {
      const ami = withId(id);
      // All that is known of a withdrawn image is that it is no newer than its first instance.
      return ami ? imageOf(ami) : { id, name: '', rank: [inUseBy] };
    }),
  };
}

function imageOf({ ImageId = '', Name = '', CreationDate = '' }: Ami): Image {
  const created = Date.parse(CreationDate);
  return { id: ImageId, name: Name, rank: Number.isNaN(created) ? [] : [created] };
}
