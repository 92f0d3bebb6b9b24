import { isJsonObject, type Json, type JsonObject, valueAt } from '../util/json.js';

/**
 * The merge of client-side `kubectl apply` for custom resources. What `applied` gives wins, what only
 * `previous` gave is removed, and the rest of `current` stays. A list is replaced whole.
 */
export function threeWayMerge(
  previous: Json | undefined,
  applied: JsonObject,
  current: Json | undefined,
): JsonObject {
  const kept = Object.entries(isJsonObject(current) ? current : {}).filter(
    ([key]) => valueAt(previous, key) === undefined,
  );
  const given = Object.entries(applied).map(([key, value]) => [
    key,
    isJsonObject(value) ? threeWayMerge(valueAt(previous, key), value, valueAt(current, key)) : value,
  ]);
  return Object.fromEntries([...kept, ...given]);
}

/** A null in a list stays, so that later items keep their indexes. */
export function withoutNulls(object: JsonObject): JsonObject {
  const clean = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(clean);
    return isJsonObject(value) ? withoutNulls(value) : value;
  };
  return Object.fromEntries(
    Object.entries(object).flatMap(([key, value = null]) => (value === null ? [] : [[key, clean(value)]])),
  );
}

/** Keeps the fields of `value` that `model` has too. */
export function restrictTo(value: Json | undefined, model: Json | undefined): Json {
  if (Array.isArray(value)) return value.map((item, index) => restrictTo(item, valueAt(model, index)));
  if (!isJsonObject(value)) return value ?? null;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([key]) => valueAt(model, key) !== undefined)
      .map(([key, field]) => [key, restrictTo(field, valueAt(model, key))]),
  );
}
