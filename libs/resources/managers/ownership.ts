// Who owns which field after a write, by the rules of server-side apply.
import type { Manager, Writer } from './entries.js';
import { changedFields, type Field, type Fields, fieldOf, stepsOf } from './fields.js';

/** Beyond this many, the oldest are joined, so that changing names cannot grow an object without end. */
const MAX_UPDATERS = 10;
const JOINED = 'ancient-changes';

export interface Conflict {
  field: Field;
  owner: Manager;
}

const isSame = (a: Writer, b: Writer) =>
  a.manager === b.manager && a.operation === b.operation && (a.subresource ?? '') === (b.subresource ?? '');

const fieldsOwnedBy = (managers: Manager[], writer: Writer) =>
  managers.find((manager) => isSame(manager, writer))?.fields ?? new Set<Field>();

/** An update takes the fields that it changes. `asked` keeps defaults from counting as its own. */
export function afterUpdate(
  managers: Manager[],
  writer: Writer,
  before: Fields,
  after: Fields,
  asked: Fields = after,
): Manager[] {
  const changed = changedFields(before, after);
  const rest = withoutLost(managers, changed, after);
  const taken = changed.filter((field) => asked.has(field));
  if (taken.length === 0) return rest;
  return joinOldest(
    withEntry(rest, { ...writer, fields: new Set([...fieldsOwnedBy(rest, writer), ...taken]) }),
  );
}

/** An applier owns just what it names, and shares a field whose value it leaves as it is. */
export function afterApply(
  managers: Manager[],
  writer: Writer,
  before: Fields,
  after: Fields,
  applied: ReadonlySet<Field>,
): Manager[] {
  const changed = changedFields(before, after);
  const fields = new Set([...applied].filter((field) => after.has(field)));
  const earlier = fieldsOwnedBy(managers, writer);
  const same = earlier.size === fields.size && [...fields].every((field) => earlier.has(field));
  const rest = withoutLost(managers, changed, after);
  return same && changed.length === 0 ? rest : withEntry(rest, { ...writer, fields });
}

export function conflictsOf(
  managers: Manager[],
  writer: Writer,
  before: Fields,
  after: Fields,
  applied: ReadonlySet<Field>,
): Conflict[] {
  const changed = changedFields(before, after).filter((field) => applied.has(field));
  return managers
    .filter((owner) => !isSame(owner, writer))
    .flatMap((owner) =>
      changed.filter((field) => owner.fields.has(field)).map((field) => ({ field, owner })),
    );
}

/**
 * What goes because the applier no longer names it and nobody else owns it. A map in which nobody
 * owns anything goes whole, with its defaults: left empty, `spotMarketOptions` would still mean spot.
 */
export function abandonedBy(managers: Manager[], writer: Writer, applied: ReadonlySet<Field>): Set<Field> {
  const others = managers.filter((manager) => !isSame(manager, writer));
  const held = new Set([...applied, ...others.flatMap(({ fields }) => [...fields])].flatMap(lineageOf));
  return new Set(
    [...fieldsOwnedBy(managers, writer)].flatMap((field) => {
      const removable = lineageOf(field).slice(field.startsWith('f:metadata') ? 2 : 1);
      return removable.find((part) => !held.has(part)) ?? [];
    }),
  );
}

/** From the top of the object down to the field. */
function lineageOf(field: Field): Field[] {
  return stepsOf(field).map((_, depth, steps) => fieldOf(steps.slice(0, depth + 1)));
}

function withoutLost(managers: Manager[], changed: Field[], after: Fields): Manager[] {
  const lost = new Set(changed);
  return managers
    .map((manager) => ({
      ...manager,
      fields: new Set([...manager.fields].filter((field) => after.has(field) && !lost.has(field))),
    }))
    .filter(({ fields }) => fields.size > 0);
}

/** The latest writer comes last. */
function withEntry(managers: Manager[], entry: Manager): Manager[] {
  return [
    ...managers.filter((manager) => !isSame(manager, entry)),
    ...(entry.fields.size > 0 ? [entry] : []),
  ];
}

function joinOldest(managers: Manager[]): Manager[] {
  const updaters = managers.filter(({ operation }) => operation === 'Update');
  const oldest = updaters.slice(0, 1 - MAX_UPDATERS);
  const newest = oldest.at(-1);
  if (!newest || oldest.length < 2) return managers;
  const fields = new Set(oldest.flatMap((manager) => [...manager.fields]));
  return [
    { ...newest, manager: JOINED, subresource: undefined, fields },
    ...managers.filter((manager) => !oldest.includes(manager)),
  ];
}
