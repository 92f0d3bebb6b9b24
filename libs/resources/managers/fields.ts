// An object as the fields that a manager can own, named as in Kubernetes' FieldsV1.
import { isJsonObject, type Json, type JsonObject, jsonEqual, valueAt } from '../../util/json.js';

/** Steps such as `f:spec`, `k:{"name":"a"}` and `v:"a"`, one to a line. */
export type Field = string;

const JOINT = '\n';

/** Stands for the value of a map or list whose members are fields of their own. */
const CONTAINER = Symbol('container');

export type Fields = Map<Field, Json | typeof CONTAINER>;

export const stepsOf = (field: Field): string[] => field.split(JOINT);
export const fieldOf = (steps: string[]): Field => steps.join(JOINT);

const below = (parent: Field, step: string): Field => (parent ? parent + JOINT + step : step);

const FINALIZERS = fieldOf(['f:metadata', 'f:finalizers']);
const OWNERS = fieldOf(['f:metadata', 'f:ownerReferences']);
const SELECTOR = fieldOf(['f:spec', 'f:selector']);
const HOOKS = /f:lifecycleHooks\nf:pre(Drain|Terminate)$/;

/** What tells a list's items apart. Any other list is one field. */
function itemStep(list: Field): ((item: Json) => string) | undefined {
  if (list === FINALIZERS) return (item) => `v:${JSON.stringify(item)}`;
  const key = list === OWNERS ? 'uid' : HOOKS.test(list) && 'name';
  return key ? (item) => `k:${JSON.stringify({ [key]: valueAt(item, key) })}` : undefined;
}

/** Undefined for a value that is owned whole. */
function membersOf(value: Json | undefined, field: Field): [step: string, value: Json][] | undefined {
  if (Array.isArray(value)) {
    const stepOf = itemStep(field);
    return stepOf && value.map((item) => [stepOf(item), item]);
  }
  if (!isJsonObject(value) || field === SELECTOR || field.startsWith(OWNERS)) return undefined;
  return Object.entries(value).flatMap(([key, member]) =>
    member === undefined ? [] : [[`f:${key}`, member]],
  );
}

function assemble(like: Json, members: Iterable<[string, Json]>): Json {
  return Array.isArray(like)
    ? [...members].map(([, item]) => item)
    : Object.fromEntries([...members].map(([step, member]) => [step.slice(2), member]));
}

const UNOWNED = /^f:(apiVersion|kind|metadata(\nf:(name|namespace|generateName))?)$/;

function collect(object: JsonObject, withContainers: boolean): Fields {
  const fields: Fields = new Map();
  const visit = (value: Json, field: Field) => {
    const members = membersOf(value, field);
    for (const [step, member] of members ?? []) visit(member, below(field, step));
    if (field === '' || UNOWNED.test(field)) return;
    if (!members) fields.set(field, value);
    else if (members.length > 0 ? withContainers : !field.startsWith('f:metadata'))
      fields.set(field, CONTAINER);
  };
  visit(object, '');
  return fields;
}

export const fieldsOf = (object: JsonObject): Fields => collect(object, true);

/** What an apply lays claim to. An empty map counts, since one can mean "spot". */
export const leavesOf = (object: JsonObject): Set<Field> => new Set(collect(object, false).keys());

/** The fields that are new or have another value. */
export function changedFields(before: Fields, after: Fields): Field[] {
  const same = (a: unknown, b: unknown) => a === b || (a !== CONTAINER && b !== CONTAINER && jsonEqual(a, b));
  return [...after].flatMap(([field, value]) =>
    before.has(field) && same(before.get(field), value) ? [] : field,
  );
}

export function mergeFields(current: Json | undefined, applied: Json, field: Field = ''): Json {
  const [kept, given] = [membersOf(current, field), membersOf(applied, field)];
  if (!kept || !given || Array.isArray(current) !== Array.isArray(applied)) return applied;
  // Items with one key stay as they were given, for validation to refuse.
  if (new Map(given).size < given.length) return applied;
  const members = new Map(kept);
  for (const [step, member] of given)
    members.set(step, mergeFields(members.get(step), member, below(field, step)));
  return assemble(applied, members);
}

export function withoutFields(value: Json, unwanted: ReadonlySet<Field>, field: Field = ''): Json {
  const members = membersOf(value, field);
  if (!members) return value;
  return assemble(
    value,
    members
      .filter(([step]) => !unwanted.has(below(field, step)))
      .map(([step, member]) => [step, withoutFields(member, unwanted, below(field, step))]),
  );
}

/** As Kubernetes prints one, such as `.spec.lifecycleHooks.preDrain[name="a"].owner`. */
export function formatField(field: Field): string {
  const format = (step: string) => {
    if (step.startsWith('f:')) return `.${step.slice(2)}`;
    return `[${step.startsWith('v:') ? `=${step.slice(2)}` : step.replace(/^k:\{"(\w+)":(.*)\}$/, '$1=$2')}]`;
  };
  return stepsOf(field).map(format).join('');
}
