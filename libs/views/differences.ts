import type { FieldDifference } from '../gen/drover/v1/controller.js';
import { Annotation } from '../schema/well-known.js';
import { isJsonObject, jsonEqual, valueAt } from '../util/json.js';

/** The smallest parts that differ. A list whose length changes is one part, since its items may have moved. */
export function differencesBetween(before: unknown, after: unknown, path: string[] = []): FieldDifference[] {
  if (jsonEqual(before, after) || path.at(-1) === Annotation.lastApplied) return [];
  const alike = Array.isArray(before)
    ? Array.isArray(after) && before.length === after.length
    : isJsonObject(before) && isJsonObject(after);
  if (!alike)
    return [{ path, beforeJson: JSON.stringify(before) ?? '', afterJson: JSON.stringify(after) ?? '' }];

  const keys = new Set([before, after].flatMap((each) => Object.keys(each ?? {})));
  return [...keys].flatMap((key) =>
    differencesBetween(valueAt(before, key), valueAt(after, key), [...path, key]),
  );
}
