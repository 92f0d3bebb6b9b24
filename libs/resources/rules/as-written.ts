// A GitOps tool compares a providerSpec with its file, and lists item by item. So what says nothing is
// stored as it was written, and those who read a stored one take an empty value for an absent one.

import { isJsonObject, type Json, type JsonObject, valueAt } from '../../util/json.js';

function isEmpty(value: Json = null): boolean {
  if (typeof value !== 'object' || value === null) return value === null || value === '';
  return Object.values(value).every(isEmpty);
}

/** `admitted`, with the empty fields of `written` back. An unknown field with a value stays out: it may be a secret. */
export function asWritten(admitted: JsonObject, written: JsonObject, inList = false): JsonObject {
  const restore = (value: Json, given: Json | undefined, isListed: boolean): Json => {
    if (Array.isArray(value)) return value.map((item, index) => restore(item, valueAt(given, index), true));
    return isJsonObject(value) && isJsonObject(given) ? asWritten(value, given, isListed) : value;
  };
  // A default in a list is the same for every object, so the actuators supply it again.
  const known = Object.entries(admitted).flatMap(([key, value]) =>
    value === undefined || (inList && !Object.hasOwn(written, key))
      ? []
      : [[key, restore(value, written[key], inList)]],
  );
  const empty = Object.entries(written).filter(
    ([key, value]) => key !== '__proto__' && valueAt(admitted, key) === undefined && isEmpty(value),
  );
  return Object.fromEntries([...known, ...empty]);
}
