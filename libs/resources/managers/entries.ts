// metadata.managedFields, to and from sets of fields.
import { z } from 'zod';
import { isJsonObject, type JsonObject } from '../../util/json.js';
import { type Field, fieldOf, stepsOf } from './fields.js';

/** One client in one role. */
export interface Writer {
  manager: string;
  operation: 'Apply' | 'Update';
  apiVersion: string;
  subresource?: string;
  time?: string;
}

export interface Manager extends Writer {
  fields: ReadonlySet<Field>;
}

const entriesSchema = z.array(
  z.object({
    manager: z.string().max(128).default(''),
    operation: z.enum(['Apply', 'Update']),
    apiVersion: z.string().max(253),
    subresource: z.string().max(128).optional(),
    time: z.iso.datetime().optional(),
    fieldsV1: z.custom<JsonObject>(isJsonObject).default({}),
  }),
);

/** Undefined if it is not a list of entries. */
export function readManagers(managedFields: unknown): Manager[] | undefined {
  return entriesSchema
    .safeParse(managedFields)
    .data?.map(({ fieldsV1, ...writer }) => ({ ...writer, fields: new Set(fieldsIn(fieldsV1, [])) }));
}

export function writeManagers(managers: Manager[]): JsonObject[] {
  return managers.map(({ apiVersion, fields, manager, operation, subresource, time }) => ({
    apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: treeOf(fields),
    manager,
    operation,
    ...(subresource && { subresource }),
    ...(time && { time }),
  }));
}

function fieldsIn(tree: JsonObject, steps: string[]): Field[] {
  const children = Object.entries(tree).filter(([step]) => /^[fkv]:[^\n]*$/.test(step));
  const owned = steps.length > 0 && (Object.keys(tree).length === 0 || '.' in tree);
  return [
    ...(owned ? [fieldOf(steps)] : []),
    ...children.flatMap(([step, child]) => (isJsonObject(child) ? fieldsIn(child, [...steps, step]) : [])),
  ];
}

interface Tree {
  [step: string]: Tree;
}

function treeOf(fields: ReadonlySet<Field>): Tree {
  const root: Tree = {};
  for (const field of [...fields].sort()) {
    const steps = stepsOf(field);
    let node = root;
    steps.forEach((step, depth) => {
      if (fields.has(fieldOf(steps.slice(0, depth)))) node['.'] = {};
      const child = (Object.hasOwn(node, step) && node[step]) || {};
      node[step] = child;
      node = child;
    });
  }
  return root;
}
