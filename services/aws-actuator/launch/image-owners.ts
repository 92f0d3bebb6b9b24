// Anyone can publish an image under any name, and EC2 searches all of them unless it is given owners.
import type { Filter } from '@aws-sdk/client-ec2';

export const DEFAULT_OWNERS = ['self', 'amazon'];

const IDENTITIES = ['owner-id', 'owner-alias', 'image-id'];
/** An account sees only the tags that it has set itself, and those that an owner has set with this prefix. */
const SHARED_TAG = /^ec2:SharedTag\//i;

const isExact = (value: string) => /^[^*?\\]+$/.test(value);

/** Whether no stranger can make an image match. One of a filter's values is enough for a match. */
export function excludesStrangers({ Name = '', Values = [] }: Filter): boolean {
  if (Values.length === 0) return false;
  if (IDENTITIES.includes(Name)) return Values.every(isExact);
  if (Name === 'tag-key') return Values.every((key) => isExact(key) && !SHARED_TAG.test(key));
  const key = Name.startsWith('tag:') ? Name.slice('tag:'.length) : '';
  return isExact(key) && !SHARED_TAG.test(key) && Values.every((value) => /[^*?]/.test(value));
}
