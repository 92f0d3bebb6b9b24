import type { Tag } from '@aws-sdk/client-ec2';
import type { AwsProviderSpec } from '../../libs/providers/aws/provider-spec.js';
import type { AwsPlatform } from './inputs.js';

export const NAME_TAG = 'Name';
export const LAUNCH_TAG = 'drover.dev/launch';
export const NETWORK_TAG = 'drover.dev/network';
export const RESOURCE_TAG = 'drover.dev/resource';
export const TOKEN_TAG = 'drover.dev/token';
export const OWNED = 'owned';
const CLUSTER_TAG_PREFIX = 'kubernetes.io/cluster/';
const RESERVED_TAGS = new Set([NAME_TAG, LAUNCH_TAG, NETWORK_TAG, RESOURCE_TAG, TOKEN_TAG]);

export const clusterTag = (clusterId: string): string => `${CLUSTER_TAG_PREFIX}${clusterId}`;

/** The tags that all instances of a blueprint, or all resources of a Network, share, sorted by key. */
export function sharedTags(
  spec: Pick<AwsProviderSpec, 'tags'>,
  platform: AwsPlatform,
  clusterId: string,
): [string, string][] {
  const tags = new Map([[clusterTag(clusterId), OWNED]]);
  const wanted = [
    ...(spec.tags ?? []).map(({ name, value }) => ({ key: name, value })),
    ...(platform.resourceTags ?? []),
  ];
  for (const { key, value } of wanted) if (!tags.has(key) && !isReserved(key)) tags.set(key, value);
  return [...tags].sort(([a], [b]) => (a < b ? -1 : 1));
}

export function toAwsTags(tags: readonly (readonly [string, string])[]): Tag[] {
  return tags.map(([Key, Value]) => ({ Key, Value }));
}

export function tagValue(tags: Tag[] | undefined, key: string): string | undefined {
  return tags?.find(({ Key }) => Key === key)?.Value;
}

function isReserved(key: string): boolean {
  return RESERVED_TAGS.has(key) || key.startsWith(CLUSTER_TAG_PREFIX);
}
