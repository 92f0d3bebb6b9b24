import { createHash } from 'node:crypto';
import type { SharedValue } from '../../gen/common/stored.js';
import { canonicalJson, isJsonObject, type Json } from '../../util/json.js';

const REMEMBERED = 256;
const LONG_TEXT = 1024;
const recent = new Map<string, Json>();
const texts = new WeakMap<object, string>();
const digests = new WeakMap<object, string>();

/** The Machines of a set have one spec, so they share one parsed copy. Nothing may mutate it. */
export function parseShared(text: string): Json {
  return recent.get(text) ?? remember(text, JSON.parse(text));
}

/** Gives one text for one value, from which `parseShared` gets that very value back. */
export function stringifyShared(value: object): string {
  const text = texts.get(value) ?? JSON.stringify(value);
  texts.set(value, text);
  remember(text, value as Json);
  return text;
}

/** Such values are immutable and shared, so each is hashed once. */
export function digestOf(value: object): string {
  const digest = digests.get(value) ?? createHash('sha256').update(canonicalJson(value)).digest('base64url');
  digests.set(value, digest);
  return digest;
}

function remember(text: string, value: Json): Json {
  if (recent.size >= REMEMBERED) recent.clear();
  recent.set(text, value);
  return value;
}

/** Collects the values of a snapshot that many objects may have, each once, and every part of them too. */
export class SharedValues {
  readonly values: SharedValue[] = [];
  readonly #byIdentity = new Map<unknown, number>();
  /** V8 hashes a long string by its length alone. */
  readonly #byDigest = new Map<string, number>();

  indexOf(value: unknown): number {
    const known = this.#byIdentity.get(value);
    if (known !== undefined) return known;
    const fields = isJsonObject(value) ? Object.entries(value).filter(([, part]) => part !== undefined) : [];
    const json = isJsonObject(value) ? '' : JSON.stringify(value);
    const [keys, values] = [fields.map(([key]) => key), fields.map(([, part]) => this.indexOf(part))];
    const digest = createHash('sha256')
      .update(JSON.stringify([keys, values]))
      .update(json)
      .digest('base64');
    const index = this.#byDigest.get(digest) ?? this.values.push({ json, keys, values }) - 1;
    this.#byDigest.set(digest, index);
    if (typeof value !== 'string' || value.length < LONG_TEXT) this.#byIdentity.set(value, index);
    return index;
  }
}

export function readSharedValues(stored: SharedValue[]): Json[] {
  const read: Json[] = [];
  for (const { json, keys, values } of stored)
    read.push(json ? JSON.parse(json) : Object.fromEntries(values.map((at, key) => [keys[key], read[at]])));
  return read;
}
