import type { Resource } from '../model/common/resource.js';
import { KINDS, type KindName } from '../resources/kinds.js';
import { printableData } from '../util/printable.js';

export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  severity?: 'Warning';
  reason?: string;
  message?: string;
  lastTransitionTime: string;
}

/** A Machine's view has six, and formatting them would take most of its time. */
const timestamps = new Map<number, string>();
const REMEMBERED = 1024;

/** Kubernetes keeps times to the second. */
export function timestamp(ms: number): string {
  const second = Math.floor(ms / 1000);
  const known = timestamps.get(second);
  if (known) return known;
  if (timestamps.size >= REMEMBERED) timestamps.clear();
  const text = `${new Date(ms).toISOString().slice(0, -5)}Z`;
  timestamps.set(second, text);
  return text;
}

export function condition(
  type: string,
  status: Condition['status'],
  since: number,
  detail: { reason?: string; message?: string } = {},
): Condition {
  const severity = status === 'False' ? 'Warning' : undefined;
  return { type, status, severity, ...detail, lastTransitionTime: timestamp(since) };
}

/** What Drover adds to the labels and annotations that users wrote. */
export interface Derived {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** Undefined fields vanish in JSON, as empty ones do in Kubernetes. */
export function headerOf(resource: Resource<unknown>, resourceVersion: number, derived: Derived = {}) {
  const { kind, namespace, name, uid } = resource.ref;
  return {
    apiVersion: KINDS[kind as KindName].apiVersion,
    kind,
    metadata: {
      annotations: unlessEmpty({ ...resource.annotations, ...printableData(derived.annotations) }),
      creationTimestamp: timestamp(resource.createdAt),
      deletionTimestamp: resource.deletion && timestamp(resource.deletion.at),
      finalizers: unlessEmpty(resource.finalizers),
      generateName: resource.generateName || undefined,
      generation: resource.generation,
      labels: unlessEmpty({ ...resource.labels, ...printableData(derived.labels) }),
      name,
      namespace: namespace || undefined,
      ownerReferences: unlessEmpty(resource.owners),
      resourceVersion: String(resourceVersion),
      uid,
    },
  };
}

export function unlessEmpty<T extends object>(value: T): T | undefined {
  return Object.keys(value).length > 0 ? value : undefined;
}
