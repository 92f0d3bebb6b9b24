import type { Json } from '../../util/json.js';

const REMEMBERED = 256;
const recent = new Map<string, Json>();

/** The Machines of a set have one spec, so they share one parsed copy. Nothing may mutate it. */
export function parseShared(text: string): Json {
  const known = recent.get(text);
  if (known !== undefined) return known;
  const value: Json = JSON.parse(text);
  if (recent.size >= REMEMBERED) recent.clear();
  recent.set(text, value);
  return value;
}
