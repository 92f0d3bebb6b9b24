// The state that every kind that users apply has in common.
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { Cascade } from '../../gen/drover/v1/controller.js';
import type { FieldChanged, MapChange, ObjectCreated, OwnerReference } from '../../gen/drover/v1/log.js';
import type { Json, JsonObject } from '../../util/json.js';
import type { DomainEvent, Occasion } from './events.js';
import { withEdits } from './json-edits.js';
import { parseShared } from './shared-json.js';

export interface Resource<Spec = JsonObject> {
  ref: ObjectRef;
  createdAt: number;
  generation: number;
  generateName: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  finalizers: string[];
  owners: OwnerReference[];
  spec: Spec;
  /** Only for a kind whose status is input. */
  status?: JsonObject;
  deletion?: { at: number; cascade: Cascade };
  /** metadata.managedFields, and the values that they were recorded for. Only the Kubernetes API records them. */
  managers?: { json: string; of: Written };
}

/** The parts of an object that users write. */
export type Written = Pick<
  Resource<unknown>,
  'labels' | 'annotations' | 'finalizers' | 'owners' | 'spec' | 'status'
>;

export function writtenOf({ labels, annotations, finalizers, owners, spec, status }: Written): Written {
  return { labels, annotations, finalizers, owners, spec, status };
}

/** The spec was validated before it was committed, so it is trusted to be a `Spec`. */
export function createResource<Spec>(created: ObjectCreated, { object, time }: Occasion): Resource<Spec> {
  const { specJson, statusJson, like: _, ...metadata } = created;
  return {
    ...metadata,
    ref: object,
    createdAt: time,
    generation: 1,
    spec: parseShared(specJson) as Spec,
    status: statusJson ? (parseShared(statusJson) as JsonObject) : undefined,
  };
}

export function evolveResource<State extends Resource<object>>(
  state: State,
  event: DomainEvent,
  time: number,
): State {
  switch (event.$case) {
    case 'labelsChanged':
      return { ...state, labels: changeMap(state.labels, event.value) };
    case 'annotationsChanged':
      return { ...state, annotations: changeMap(state.annotations, event.value) };
    case 'finalizersChanged':
      return { ...state, finalizers: event.value.finalizers };
    case 'ownersChanged':
      return { ...state, owners: event.value.owners };
    case 'specFieldChanged':
      return { ...state, spec: changeField(state.spec, event.value) };
    case 'statusFieldChanged':
      return { ...state, status: changeField(state.status ?? {}, event.value) };
    case 'managersChanged': {
      const { managedFieldsJson, edits } = event.value;
      const json = edits
        ? state.managers && JSON.stringify(withEdits(JSON.parse(state.managers.json), edits))
        : managedFieldsJson;
      return { ...state, managers: json ? { json, of: writtenOf(state) } : undefined };
    }
    case 'deletionRequested':
      return { ...state, deletion: { at: time, cascade: event.value.cascade } };
    default:
      return state;
  }
}

export function controllerOf(resource: Resource<unknown>): OwnerReference | undefined {
  return resource.owners.find((owner) => owner.controller);
}

function changeMap(map: Record<string, string>, { set, removed }: MapChange): Record<string, string> {
  const gone = new Set(removed);
  return { ...Object.fromEntries(Object.entries(map).filter(([key]) => !gone.has(key))), ...set };
}

function changeField(object: object, { field, valueJson, edits }: FieldChanged): JsonObject {
  const { [field]: before, ...rest } = object as Record<string, Json>;
  if (edits) return { ...rest, [field]: withEdits(before, edits) };
  return valueJson === '' ? rest : { ...rest, [field]: parseShared(valueJson) };
}
