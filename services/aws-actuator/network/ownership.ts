import type { Filter, ResourceType, Tag, TagSpecification } from '@aws-sdk/client-ec2';
import { CloudFailure } from '../../../libs/cloud-call/failure.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { ResourceSighting } from '../../../libs/gen/drover/v1/network_actuator.js';
import { literal } from '../sdk/look-up.js';
import { NETWORK_TAG, RESOURCE_TAG, TOKEN_TAG, tagValue } from '../tags.js';
import type { Subject } from './handler.js';
import type { TagList } from './request.js';

type Taggable = Subject & { request: { tags: TagList } };

export function tagsFor({ request, uid, key }: Taggable, token: string): { Key: string; Value: string }[] {
  const tags: TagList = [...request.tags, [NETWORK_TAG, uid], [RESOURCE_TAG, key], [TOKEN_TAG, token]];
  return tags.map(([Key, Value]) => ({ Key, Value }));
}

export function tagged(job: Taggable, ResourceType: ResourceType, token: string) {
  const TagSpecifications: TagSpecification[] = [{ ResourceType, Tags: tagsFor(job, token) }];
  return { TagSpecifications };
}

export const tokenOf = (tags: Tag[] | undefined): string => tagValue(tags, TOKEN_TAG) ?? '';

export function isOwn({ uid, key }: Subject, tags: Tag[] | undefined): boolean {
  return tagValue(tags, NETWORK_TAG) === uid && tagValue(tags, RESOURCE_TAG) === key;
}

export const filter = (Name: string, ...values: string[]): Filter => ({ Name, Values: values.map(literal) });

/** How to list one kind of EC2 resource. */
export interface Listing<Item extends { Tags?: Tag[] | undefined }> {
  idFilter: string;
  list(subject: Subject, filters: Filter[]): Promise<Item[]>;
  sight(item: Item): ResourceSighting;
}

/** The tags are checked here too: an endpoint that ignores a filter must not get others' things deleted. */
export async function readOwn<Item extends { Tags?: Tag[] | undefined }>(
  subject: Subject,
  { idFilter, list, sight }: Listing<Item>,
  knownIds: string[],
): Promise<ResourceSighting[]> {
  const filters = [filter(`tag:${NETWORK_TAG}`, subject.uid), filter(`tag:${RESOURCE_TAG}`, subject.key)];
  const byTags = (await list(subject, filters)).filter(({ Tags }) => isOwn(subject, Tags)).map(sight);
  const missing = knownIds.filter((known) => !byTags.some(({ id }) => id === known));
  if (missing.length === 0) return byTags;
  const byId = (await list(subject, [filter(idFilter, ...missing)])).map(sight);
  return [...byTags, ...byId.filter(({ id }) => missing.includes(id))];
}

export function taken(message: string, mayBeLag = false): CloudFailure {
  return new CloudFailure({ errorClass: ErrorClass.INVALID, code: 'OwnedByOther', message, mayBeLag });
}

/** Reads may still show what an earlier Network of the same name has just deleted. */
export const isOfSomeNetwork = (tags: Tag[] | undefined): boolean =>
  tagValue(tags, NETWORK_TAG) !== undefined;

/** Of the things that stand where a new one would go: refuses if one is another's, else gives its own. */
export function ownAmong<Item extends { Tags?: Tag[] | undefined }>(
  subject: Subject,
  conflicts: Item[],
  describe: (conflict: Item) => string,
): Item | undefined {
  const foreign = conflicts.find(({ Tags }) => !isOwn(subject, Tags));
  if (!foreign) return conflicts[0];
  const message = `cannot create ${subject.name}: ${describe(foreign)}, and is not this Network's`;
  throw taken(message, isOfSomeNetwork(foreign.Tags));
}
