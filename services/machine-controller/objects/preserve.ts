// What a client's write must not change by accident.
import type { OwnerReference } from '../../../libs/gen/drover/v1/log.js';
import { AUTOSCALER_FINALIZER } from '../../../libs/resources/node-group.js';
import { Annotation, MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import {
  isJsonObject,
  type Json,
  type JsonObject,
  jsonEqual,
  listAt,
  textAt,
  valueAt,
  withValueAt,
} from '../../../libs/util/json.js';

const FINALIZERS = ['metadata', 'finalizers'];
const OWNERS = ['metadata', 'ownerReferences'];
const REPLICAS = ['spec', 'replicas'];
const INSTANCE_STATE = ['metadata', 'annotations', Annotation.instanceState];
const CAPACITY_LABELS = ['metadata', 'annotations', Annotation.capacityLabels];

/** What comes back as it was served is put back as it is stored, so that nothing derived gets stored. */
export function withoutDerived(requested: JsonObject, served: JsonObject, stored: JsonObject): JsonObject {
  let object = restore(requested, served, stored) as JsonObject;
  // It moves on between a client's read and its write.
  if (stored.kind === 'Machine')
    object = withValueAt(object, INSTANCE_STATE, valueAt(stored, ...INSTANCE_STATE));

  const entries = (source: JsonObject) => textAt(source, ...CAPACITY_LABELS).split(',');
  const derived = entries(served).filter((entry) => !entries(stored).includes(entry));
  const written = entries(object).filter((entry) => !derived.includes(entry));
  const hasDerived = textAt(object, ...CAPACITY_LABELS) !== '' && written.length < entries(object).length;
  return hasDerived ? withValueAt(object, CAPACITY_LABELS, written.join(',')) : object;
}

function restore(
  requested: Json | undefined,
  served: Json | undefined,
  stored: Json | undefined,
): Json | undefined {
  if (served === undefined) return requested;
  if (!isJsonObject(requested) || !isJsonObject(served))
    return jsonEqual(requested, served) ? stored : requested;
  const members = Object.entries(requested)
    .map(([key, value]) => [key, restore(value, valueAt(served, key), valueAt(stored, key))])
    .filter(([, value]) => value !== undefined);
  return members.length === 0 && stored === undefined ? undefined : Object.fromEntries(members);
}

/** A client cannot mean to remove an owner that it was never shown, and a set's deletion follows that link. */
export function withHiddenOwners(object: JsonObject, hidden: OwnerReference[]): JsonObject {
  const given = valueAt(object, ...OWNERS) ?? [];
  if (!Array.isArray(given)) return object;
  const kept = hidden.filter(
    ({ uid, controller }) =>
      !given.some((owner) => valueAt(owner, 'uid') === uid || (controller && valueAt(owner, 'controller'))),
  );
  return kept.length > 0
    ? withValueAt(object, OWNERS, [...given, ...kept.map((owner) => ({ ...owner }))])
    : object;
}

/** An export names the set by the uid that it had elsewhere. Merged by uid, that would be a second controller. */
export function withHeldController(applied: JsonObject, stored: JsonObject): JsonObject {
  const held = listAt(stored, ...OWNERS).find((owner) => valueAt(owner, 'controller'));
  const given = listAt(applied, ...OWNERS);
  if (!held || given.length === 0) return applied;
  const standsFor = (owner: Json) =>
    textAt(owner, 'uid') !== textAt(held, 'uid') &&
    ['kind', 'name', 'controller'].every((key) => valueAt(owner, key) === valueAt(held, key));
  return withValueAt(
    applied,
    OWNERS,
    given.map((owner) => (standsFor(owner) ? held : owner)),
  );
}

/** Falling back to the default of 1 would delete all the other Machines. */
export function withReplicas(object: JsonObject, stored: JsonObject): JsonObject {
  return withValueAt(object, REPLICAS, valueAt(object, ...REPLICAS) ?? valueAt(stored, ...REPLICAS));
}

const isOwnFinalizer = (finalizer: Json) =>
  finalizer === MACHINE_FINALIZER ||
  finalizer === AUTOSCALER_FINALIZER ||
  /(^|\.)drover\.dev(\/|$)/.test(String(finalizer));

export function withGuards(object: JsonObject, stored: JsonObject): JsonObject {
  const given = valueAt(object, ...FINALIZERS) ?? [];
  if (!Array.isArray(given)) return object;
  const lost = listAt(stored, ...FINALIZERS).filter((each) => isOwnFinalizer(each) && !given.includes(each));
  return lost.length > 0 ? withValueAt(object, FINALIZERS, [...given, ...lost]) : object;
}
