import type { JsonEdit, JsonEdits } from '../../gen/drover/v1/log.js';
import {
  isJsonObject,
  type Json,
  type JsonObject,
  jsonEqual,
  valueAt,
  withoutKeys,
} from '../../util/json.js';

export function editsBetween(from: unknown, to: unknown): JsonEdits {
  return { edits: editsAt([], from, to) };
}

/** Shares with `value` all that the edits leave alone. */
export function withEdits(value: unknown, { edits }: JsonEdits): Json | undefined {
  return edits.reduce(
    (edited, { path, valueJson }) => withEdit(edited, path, valueJson ? JSON.parse(valueJson) : undefined),
    value as Json | undefined,
  );
}

/** Roughly the bytes that they take in a commit. */
export function lengthOf({ edits }: JsonEdits): number {
  return edits.reduce((sum, { path, valueJson }) => sum + path.join('..').length + valueJson.length + 8, 0);
}

function editsAt(path: string[], from: unknown, to: unknown): JsonEdit[] {
  if (from === to || (from !== undefined && to !== undefined && jsonEqual(from, to))) return [];
  const grows = Array.isArray(from) && Array.isArray(to) && to.length >= from.length;
  if (!grows && !(isJsonObject(from) && isJsonObject(to)))
    return [{ path, valueJson: JSON.stringify(to) ?? '' }];
  const keys = new Set([...Object.keys(from), ...Object.keys(to)]);
  return [...keys].flatMap((key) => editsAt([...path, key], valueAt(from, key), valueAt(to, key)));
}

/** An edit of a part that is not there, as in a damaged log, changes nothing. */
function withEdit(
  value: Json | undefined,
  [key, ...rest]: string[],
  part: Json | undefined,
): Json | undefined {
  if (key === undefined) return part;
  if (typeof value !== 'object' || value === null) return value;
  const child = withEdit(valueAt(value, key), rest, part);
  if (!Array.isArray(value))
    return child === undefined ? (withoutKeys(value, [key]) as JsonObject) : { ...value, [key]: child };
  return child !== undefined && Number(key) <= value.length ? value.toSpliced(Number(key), 1, child) : value;
}
