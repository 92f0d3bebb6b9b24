// --sort-by, which takes the part of JSONPath that leads to one field.
import { InvalidArgumentError } from 'commander';
import { UserError } from '../../libs/util/errors.js';
import { formatPath } from '../../libs/util/field-path.js';
import { type Json, valueAt } from '../../libs/util/json.js';

const STEP = /\.((?:\\.|[\w/-])+)|\.?\[(?:(\d+)|'([^']*)'|"([^"]*)")\]/gy;

export function parseSortPath(text: string): string[] {
  const bare = text
    .trim()
    .replace(/^\{(.*)\}$/s, '$1')
    .replace(/^\$/, '');
  const path = /^[.[]/.test(bare) ? bare : `.${bare}`;
  const steps = [...path.matchAll(STEP)];
  if (steps.map(([whole]) => whole).join('') !== path)
    throw new InvalidArgumentError('Give the path of one field, such as .metadata.creationTimestamp.');
  return steps.map(([, key, index, single, double]) =>
    (key ?? index ?? single ?? double ?? '').replace(/\\(.)/g, '$1'),
  );
}

/** As kubectl: an object that lacks the field comes first, and `a2` before `a10`. */
export function sortedBy<T>(objects: T[], path: string[]): T[] {
  const keyed = objects.map((object) => ({ object, key: valueAt(object, ...path) ?? undefined }));
  if (keyed.length > 0 && keyed.every(({ key }) => key === undefined))
    throw new UserError(`cannot sort by ${formatPath(path)}, since none of the objects has that field`);
  if (keyed.some(({ key }) => typeof key === 'object'))
    throw new UserError(`cannot sort by ${formatPath(path)}, which is a map or a list`);
  const { compare } = new Intl.Collator('en', { numeric: true });
  const order = (a: Json | undefined, b: Json | undefined) => {
    if (a === undefined || b === undefined) return Number(a !== undefined) - Number(b !== undefined);
    return typeof a === 'number' && typeof b === 'number' ? a - b : compare(String(a), String(b));
  };
  return keyed.sort((a, b) => order(a.key, b.key)).map(({ object }) => object);
}
