import { DescribeTagsCommand } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { ResourceSighting } from '../../../libs/gen/drover/v1/network_actuator.js';
import type { Subject } from './handler.js';
import { isOfSomeNetwork, isOwn, taken, tokenOf } from './ownership.js';
import { readPages } from './read-pages.js';

/** A balancer or a target group. Its name is unique in the region, and only a second call gives its tags. */
export interface Namesake {
  seen: ResourceSighting;
  vpcId: string | undefined;
}

async function withTags({ elbv2 }: Subject, namesakes: Namesake[]) {
  if (namesakes.length === 0) return [];
  const ResourceArns = namesakes.map(({ seen }) => seen.id);
  const descriptions = await readPages(
    () => elbv2.send(new DescribeTagsCommand({ ResourceArns })),
    (page) => page.TagDescriptions,
  );
  return namesakes.map(({ seen, vpcId }) => {
    const { Tags = [] } = descriptions.find(({ ResourceArn }) => ResourceArn === seen.id) ?? {};
    return { seen: { ...seen, token: tokenOf(Tags) }, vpcId, tags: Tags };
  });
}

export async function ownNamesakes(
  subject: Subject,
  namesakes: Namesake[],
  knownIds: string[],
): Promise<ResourceSighting[]> {
  return (await withTags(subject, namesakes))
    .filter(({ seen, tags }) => isOwn(subject, tags) || knownIds.includes(seen.id))
    .map(({ seen }) => seen);
}

/**
 * Comes before a create, which would answer with anybody's namesake of equal settings. Gives the one
 * that this token made, and refuses if another has the name.
 */
export async function earlierNamesake(
  subject: Subject,
  namesakes: Namesake[],
  { vpcId, token }: { vpcId: string; token: string },
): Promise<ResourceSighting | undefined> {
  const [holder] = await withTags(subject, namesakes);
  if (!holder) return undefined;
  const { seen, tags } = holder;
  if (isOwn(subject, tags)) return seen.token === token ? seen : undefined;
  const mayLackItsTagsYet = tags.length === 0 && holder.vpcId === vpcId;
  const message = `cannot create ${subject.name}: ${seen.id} has its name, and is not this Network's`;
  throw taken(message, mayLackItsTagsYet || isOfSomeNetwork(tags));
}
