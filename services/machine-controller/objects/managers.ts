// A write's effect on metadata.managedFields.
import { WriteMethod, type WriteRequest } from '../../../libs/gen/drover/v1/objects.js';
import { StatusError } from '../../../libs/kube/status.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { managersOf, writtenFields } from '../../../libs/model/common/managers.js';
import type { Resource } from '../../../libs/model/common/resource.js';
import { LAST_APPLIED, lastApplied } from '../../../libs/resources/apply.js';
import { KINDS, type KindName } from '../../../libs/resources/kinds.js';
import {
  type Manager,
  readManagers,
  type Writer,
  writeManagers,
} from '../../../libs/resources/managers/entries.js';
import {
  changedFields,
  type Fields,
  fieldOf,
  fieldsOf,
  formatField,
  leavesOf,
} from '../../../libs/resources/managers/fields.js';
import {
  afterApply,
  afterUpdate,
  type Conflict,
  conflictsOf,
} from '../../../libs/resources/managers/ownership.js';
import { type JsonObject, jsonEqual, valueAt } from '../../../libs/util/json.js';
import { timestamp } from '../../../libs/views/metadata.js';
import { KUBECTL } from './requested.js';
import { checkManagersFit } from './size.js';

const RECORD = fieldOf(LAST_APPLIED.map((key) => `f:${key}`));

export function writerOf({ object, method, fieldManager, scale }: WriteRequest, now: number): Writer {
  return {
    manager: fieldManager,
    operation: method === WriteMethod.APPLY ? 'Apply' : 'Update',
    apiVersion: KINDS[object?.kind as KindName].apiVersion,
    subresource: scale ? 'scale' : undefined,
    time: timestamp(now),
  };
}

/** The managers that a write starts from. An update may rewrite them, as kubectl does to leave client-side apply. */
export function managersBefore(
  request: WriteRequest,
  document: JsonObject,
  writer: Writer,
  current: Resource<unknown> | undefined,
): Manager[] {
  if (!current) return [];
  const managers = managersOf(current);
  if (writer.operation === 'Apply') {
    const earlier: Writer = {
      manager: 'before-first-apply',
      operation: 'Update',
      apiVersion: writer.apiVersion,
    };
    return managers.length > 0 ? managers : afterUpdate([], earlier, new Map(), writtenFields(current));
  }
  const given = request.foreign ? undefined : valueAt(document, 'metadata', 'managedFields');
  if (jsonEqual(given, [{}])) return [];
  const rewritten = readManagers(given);
  return rewritten?.length ? rewritten : managers;
}

interface Transition {
  managers: Manager[];
  writer: Writer;
  /** What the client named: for an apply, its file. */
  asked: JsonObject;
  force: boolean;
  before: Resource<unknown> | undefined;
  after: Resource<unknown>;
}

/** Must come last in its commit. Throws if an apply would change another manager's field. */
export function recordManagers(transition: Transition): DomainEvent[] {
  const { before, after, writer } = transition;
  const encode = (managers: Manager[]) =>
    managers.length > 0 ? JSON.stringify(writeManagers(managers)) : '';
  const managedFieldsJson = encode(managersAfter(transition));
  if (writer.operation === 'Apply') checkManagersFit(managedFieldsJson, before, after.ref);
  return managedFieldsJson === encode(managersOf(after)) && (before === after || !managedFieldsJson)
    ? []
    : [event('managersChanged', { managedFieldsJson })];
}

function managersAfter({ managers, writer, asked, force, before, after }: Transition): Manager[] {
  const [from, to] = [writtenFields(before), writtenFields(after)];
  if (writer.operation === 'Update') {
    // As in Kubernetes, an object that has no managers gets none until it is applied to.
    return before && managers.length === 0 ? [] : afterUpdate(managers, writer, from, to, fieldsOf(asked));
  }
  const applied = leavesOf(asked);
  // It follows kubectl's applies and keeps its owner, by whom kubectl finds the fields to take over.
  const record = to.get(RECORD);
  if (writer.manager === KUBECTL && record !== undefined) from.set(RECORD, record);
  const inherited = before && writer.manager === KUBECTL ? asLastApplied(before, from) : undefined;
  const conflicts = conflictsOf(managers, writer, from, to, applied).filter(
    ({ field }) => !inherited?.has(field),
  );
  if (conflicts.length > 0 && !force) throw refusalFor(conflicts);
  return afterApply(managers, writer, from, to, applied);
}

/** The fields that still are as a client-side apply left them. */
function asLastApplied(resource: Resource<unknown>, current: Fields): Fields {
  const fields = fieldsOf(lastApplied({ metadata: resource }));
  for (const field of changedFields(current, fields)) fields.delete(field);
  return fields;
}

function refusalFor(conflicts: Conflict[]): StatusError {
  const causes = conflicts.map(({ field, owner: { manager, operation, subresource, apiVersion } }) => ({
    reason: 'FieldManagerConflict',
    field: formatField(field),
    message: [
      `conflict with ${JSON.stringify(manager)}`,
      ...(subresource ? [`with subresource "${subresource}"`] : []),
      ...(operation === 'Update' ? [`using ${apiVersion}`] : []),
    ].join(' '),
  }));
  const count = `${causes.length} conflict${causes.length > 1 ? 's' : ''}`;
  const lines = causes.map(({ message, field }) => `${message}: ${field}`);
  return new StatusError('Conflict', `Apply failed with ${count}: ${lines.join('\n')}`, causes);
}
