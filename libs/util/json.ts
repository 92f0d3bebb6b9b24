export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

/** Keys and list indexes, from the top of an object down to one field. */
export type Path = readonly (string | number)[];

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isJsonObject(value)) return JSON.stringify(value) ?? 'null';
  const members = Object.keys(value)
    .filter((key) => value[key] !== undefined)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`);
  return `{${members.join(',')}}`;
}

/** Whether two values have the same canonical JSON. Quick where they share parts. */
export function jsonEqual(a: unknown, b: unknown): boolean {
  if ((a ?? null) === (b ?? null)) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => jsonEqual(item, b[index]));
  if (!isJsonObject(a) || !isJsonObject(b)) return false;
  const has = (object: JsonObject, key: string) => object[key] !== undefined && Object.hasOwn(object, key);
  return (
    Object.keys(a).every(
      (key) => has(a, key) === has(b, key) && (!has(a, key) || jsonEqual(a[key], b[key])),
    ) && Object.keys(b).every((key) => has(a, key) || !has(b, key))
  );
}

/** Follows own keys only, so that a user's `constructor` finds nothing inherited. */
export function valueAt(value: unknown, ...path: Path): Json | undefined {
  let found = value;
  for (const key of path) {
    if (typeof found !== 'object' || found === null || !Object.hasOwn(found, key)) return undefined;
    found = (found as JsonObject)[key];
  }
  return found as Json | undefined;
}

/** Empty if there is no text at the path. */
export function textAt(value: unknown, ...path: Path): string {
  const found = valueAt(value, ...path);
  return typeof found === 'string' ? found : '';
}

/** Empty if there is no map at the path. */
export function objectAt(value: unknown, ...path: Path): JsonObject {
  const found = valueAt(value, ...path);
  return isJsonObject(found) ? found : {};
}

/** Empty if there is no list at the path. */
export function listAt(value: unknown, ...path: Path): Json[] {
  const found = valueAt(value, ...path);
  return Array.isArray(found) ? found : [];
}

/** A copy with one field set, or removed if undefined. Something other than a map on the way is left alone. */
export function withValueAt(
  object: JsonObject,
  path: readonly string[],
  value: Json | undefined,
): JsonObject {
  const [key, ...rest] = path;
  if (key === undefined) return object;
  if (rest.length === 0) {
    return value === undefined ? withoutKeys(object, [key]) : { ...object, [key]: value };
  }
  const child = valueAt(object, key) ?? (value === undefined ? undefined : {});
  return isJsonObject(child) ? { ...object, [key]: withValueAt(child, rest, value) } : object;
}

export function withoutKeys<T>(object: Record<string, T>, keys: readonly string[]): Record<string, T> {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

/** Stops at the limit, so it is safe on input that would overflow the stack. */
export function nestsDeeperThan(value: unknown, limit: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return limit === 0 || Object.values(value).some((child) => nestsDeeperThan(child, limit - 1));
}

/** Undefined if the text is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
