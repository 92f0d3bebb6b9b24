// Turns an admitted manifest into the events that lead to it.
import { Instance, Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import type { FieldChanged, MapChange } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { resourceOf } from '../../../libs/model/fleet/evolve.js';
import { machineOf } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import { placementOf } from '../../../libs/providers/placement.js';
import { parseProviderId } from '../../../libs/providers/provider-id.js';
import type { KindName } from '../../../libs/resources/kinds.js';
import type { Manifest } from '../../../libs/resources/manifest.js';
import { type JsonObject, jsonEqual, objectAt, textAt, withoutKeys } from '../../../libs/util/json.js';

/** A Machine's providerID follows from the instance that it holds, and is not stored with its spec. */
const storedSpec = ({ kind, spec }: Manifest) =>
  kind === 'Machine' ? withoutKeys(spec, ['providerID']) : spec;

/** What users have written of an object, without what Drover derives. */
export function manifestOf(aggregate: Aggregate | undefined): Manifest | undefined {
  const resource = resourceOf(aggregate);
  if (!resource) return undefined;
  const { ref, generateName, labels, annotations, finalizers, owners, status } = resource;
  const providerID = machineOf(aggregate)?.vm?.instance.providerId;
  return {
    kind: ref.kind as KindName,
    metadata: {
      name: ref.name,
      namespace: ref.namespace,
      generateName,
      labels,
      annotations,
      finalizers,
      ownerReferences: owners,
    },
    spec: { ...resource.spec, ...(providerID && { providerID }) },
    ...(status && { status }),
  };
}

export function creationOf(manifest: Manifest, now: number): DomainEvent[] {
  const { generateName, labels, annotations, finalizers, ownerReferences: owners } = manifest.metadata;
  const specJson = JSON.stringify(storedSpec(manifest));
  const statusJson = manifest.status ? JSON.stringify(manifest.status) : '';
  const created = event('objectCreated', {
    generateName,
    labels,
    annotations,
    finalizers,
    owners,
    specJson,
    statusJson,
  });
  return [created, ...takeOver(manifest, now)];
}

export function changesBetween(current: Manifest, next: Manifest): DomainEvent[] {
  const [from, to] = [current.metadata, next.metadata];
  const labels = mapChange(from.labels, to.labels);
  const annotations = mapChange(from.annotations, to.annotations);
  return [
    labels && event('labelsChanged', labels),
    annotations && event('annotationsChanged', annotations),
    !jsonEqual(from.finalizers, to.finalizers) && event('finalizersChanged', { finalizers: to.finalizers }),
    !jsonEqual(from.ownerReferences, to.ownerReferences) &&
      event('ownersChanged', { owners: to.ownerReferences }),
    ...fieldChanges(storedSpec(current), storedSpec(next)).map((change) => specEvent(next.kind, change)),
    ...fieldChanges(current.status ?? {}, next.status ?? {}).map((change) =>
      event('statusFieldChanged', change),
    ),
  ].filter((each) => typeof each === 'object');
}

function takeOver({ kind, metadata, spec }: Manifest, now: number): DomainEvent[] {
  const providerId = textAt(spec, 'providerID');
  const parsed = kind === 'Machine' ? parseProviderId(providerId) : undefined;
  if (!parsed) return [];
  const { region } = placementOf(objectAt(spec, 'providerSpec', 'value'), metadata.namespace);
  const instance = Instance.create({
    id: parsed.instanceId,
    providerId,
    zone: parsed.zone,
    lifecycle: Lifecycle.UNSPECIFIED,
  });
  return [event('instanceTakenOver', { region, instance }), event('lookScheduled', { dueAt: now })];
}

function specEvent(kind: KindName, change: FieldChanged): DomainEvent {
  if (kind === 'MachineSet' && change.field === 'replicas') {
    return event('replicasChanged', { replicas: Number(change.valueJson) });
  }
  if (kind === 'Machine' && change.field === 'providerSpec') {
    return event('providerSpecChanged', { providerSpecJson: change.valueJson });
  }
  return event('specFieldChanged', change);
}

function fieldChanges(from: JsonObject, to: JsonObject): FieldChanged[] {
  return [...new Set([...Object.keys(from), ...Object.keys(to)])]
    .filter((field) => !jsonEqual(from[field], to[field]))
    .map((field) => ({ field, valueJson: JSON.stringify(to[field]) ?? '' }));
}

function mapChange(from: Record<string, string>, to: Record<string, string>): MapChange | undefined {
  const set = Object.entries(to).filter(([key, value]) => from[key] !== value);
  const removed = Object.keys(from).filter((key) => !Object.hasOwn(to, key));
  return set.length + removed.length > 0 ? { set: Object.fromEntries(set), removed } : undefined;
}
