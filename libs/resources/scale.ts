import { type JsonObject, objectAt, valueAt } from '../util/json.js';

export const SCALE = { group: 'autoscaling', version: 'v1', kind: 'Scale', apiVersion: 'autoscaling/v1' };

/** The scale subresource of a served MachineSet. */
export function scaleOf(set: object): JsonObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = objectAt(set, 'metadata');
  return {
    apiVersion: SCALE.apiVersion,
    kind: SCALE.kind,
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: { replicas: valueAt(set, 'spec', 'replicas') },
    status: {
      replicas: valueAt(set, 'status', 'replicas'),
      selector: valueAt(set, 'status', 'labelSelector'),
    },
  };
}
