import { z } from 'zod';
import { isJsonObject, type Json, type Path } from '../util/json.js';
import { nearestName } from './nearest.js';
import type { Report } from './report.js';

type Schema = z.core.$ZodType;

export interface Leniency {
  /** Read a number or a boolean as text where the schema wants text. */
  scalarsAsText?: boolean;
}

function unwrap(schema: Schema): Schema {
  return schema instanceof z.ZodOptional || schema instanceof z.ZodDefault ? unwrap(schema.unwrap()) : schema;
}

function childOf(parent: Schema, key: string | number): Schema | undefined {
  const schema = unwrap(parent);
  if (schema instanceof z.ZodArray) return schema.element;
  if (schema instanceof z.ZodRecord) return schema.valueType;
  if (!(schema instanceof z.ZodObject)) return undefined;
  return Object.hasOwn(schema.shape, key) ? schema.shape[key] : schema.def.catchall;
}

export function wantsTextAt(schema: Schema, [key, ...rest]: Path): boolean {
  if (key === undefined) return unwrap(schema) instanceof z.ZodString;
  const child = childOf(schema, key);
  return child !== undefined && wantsTextAt(child, rest);
}

/** Empty if the schema has no map with known keys there. */
export function fieldNamesAt(schema: Schema, [key, ...rest]: Path): string[] {
  if (key === undefined) return fieldNames(unwrap(schema));
  const child = childOf(schema, key);
  return child ? fieldNamesAt(child, rest) : [];
}

/** Go programs print an unset field as null or as an empty string. */
function isUnset(value: Json, schema: Schema | undefined): boolean {
  if (value === null) return true;
  if (value !== '' || schema === undefined) return false;
  return schema instanceof z.ZodDefault || unwrap(schema) instanceof z.ZodEnum;
}

/** Drops unset fields, and reports and drops unknown ones. A value of the wrong type is left for the parser. */
export function prune(value: Json, schema: Schema, report: Report, leniency: Leniency): Json {
  const shape = unwrap(schema);
  if (shape instanceof z.ZodString && leniency.scalarsAsText) return asText(value);
  if (shape instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item, index) => prune(item, shape.element, report.at(index), leniency));
  }
  if (!isJsonObject(value) || !(shape instanceof z.ZodObject || shape instanceof z.ZodRecord)) return value;

  const kept: [string, Json][] = [];
  for (const [key, field = null] of Object.entries(value)) {
    const child = childOf(shape, key);
    if (isUnset(field, child)) continue;
    if (!child) report.at(key).unknownField(nearestName(key, fieldNames(shape)));
    // The parser would skip this key without a word.
    else if (key === '__proto__') report.at(key).error('this key is not allowed');
    else kept.push([key, prune(field, child, report.at(key), leniency)]);
  }
  return Object.fromEntries(kept);
}

function fieldNames(schema: Schema): string[] {
  return schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
}

/** A number too long for a double has already lost digits, so it stays a number and is refused. */
function asText(value: Json): Json {
  const exact = typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return exact || typeof value === 'boolean' ? String(value) : value;
}
