import { createHash } from 'node:crypto';
import { NAME_ALPHABET } from '../../../libs/schema/well-known.js';

const SUFFIX_LENGTH = 5;
/** Keeps a generated name within 63 characters, so that it can be a host name or a label value. */
const LONGEST_PREFIX = 58;

/** A name and a uid that follow from the seed alone, so that a decider needs no randomness of its own. */
export function generateIdentity(prefix: string, seed: string): { name: string; uid: string } {
  const digest = createHash('sha256').update(seed).digest();
  const suffix = [...digest.subarray(16, 16 + SUFFIX_LENGTH)].map(
    (byte) => NAME_ALPHABET[byte % NAME_ALPHABET.length],
  );
  const uid = digest.toString('hex', 0, 16).replace(/^(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-');
  return { name: prefix.slice(0, LONGEST_PREFIX) + suffix.join(''), uid };
}
