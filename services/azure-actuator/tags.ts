import { invalidSpec } from '../../libs/cloud-call/inputs.js';
import { MAX_TAGS } from '../../libs/providers/azure/limits.js';
import type { AzurePlatform } from './account/clouds.js';
import type { Located } from './ids.js';

// A tag's name cannot hold "/".
const OWN_PREFIX = 'drover.dev_';
export const LAUNCH_TAG = `${OWN_PREFIX}launch`;
/** The Machine's uid, by which a later launch knows what an earlier one left. */
export const MACHINE_TAG = `${OWN_PREFIX}machine`;
/** The VM that the tags were written for, so that a copy of them proves nothing. */
export const VM_TAG = `${OWN_PREFIX}vm`;
/** On a Network's resources: its uid, the resource's key, and the token of the create. */
export const NETWORK_TAG = `${OWN_PREFIX}network`;
export const RESOURCE_TAG = `${OWN_PREFIX}resource`;
export const TOKEN_TAG = `${OWN_PREFIX}token`;
const OWNED = 'owned';

export type Tags = Record<string, string>;
export interface Tagged {
  tags?: Tags;
}

const clusterTag = (clusterId: string) => `kubernetes.io_cluster.${clusterId}`;

/** The tags that all resources of a blueprint share. Names that differ only in case are one tag. */
export function sharedTags(specTags: Tags | undefined, platform: AzurePlatform, clusterId: string): Tags {
  const wanted: [string, string][] = [
    [clusterTag(clusterId), OWNED],
    ...Object.entries(specTags ?? {}),
    ...(platform.resourceTags ?? []).map(({ key, value }): [string, string] => [key, value]),
  ];
  const tags = new Map<string, [string, string]>();
  for (const tag of wanted) {
    const name = tag[0].toLowerCase();
    if (!tags.has(name) && !name.startsWith(OWN_PREFIX)) tags.set(name, tag);
  }
  if (tags.size - 1 > MAX_TAGS)
    throw invalidSpec(`tags: with Infrastructure's resourceTags there are more than ${MAX_TAGS}`);
  return Object.fromEntries(tags.values());
}

export function tagValue({ tags }: Tagged, name: string): string | undefined {
  return Object.entries(tags ?? {}).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

export function isInCluster(resource: Tagged, clusterId: string): boolean {
  return tagValue(resource, clusterTag(clusterId)) === OWNED;
}

export const vmTagOf = ({ group, name }: Located): string => `${group}/${name}`.toLowerCase();

/** Empty unless a launch made this very VM. */
export function launchIdOf(vm: Tagged, at: Located): string {
  return tagValue(vm, VM_TAG) === vmTagOf(at) ? (tagValue(vm, LAUNCH_TAG) ?? '') : '';
}
