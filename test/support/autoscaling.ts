// Manifests for the autoscaler's tests.
import { NAMESPACE } from './manifests.js';

export const MIN_SIZE = 'machine.openshift.io/cluster-api-autoscaler-node-group-min-size';
export const MAX_SIZE = 'machine.openshift.io/cluster-api-autoscaler-node-group-max-size';

export const bounds = (min: number, max: number) => ({ [MIN_SIZE]: String(min), [MAX_SIZE]: String(max) });

export const clusterAutoscaler = (spec: object = {}) => ({
  apiVersion: 'autoscaling.openshift.io/v1',
  kind: 'ClusterAutoscaler',
  metadata: { name: 'default' },
  spec,
});

export const machineAutoscaler = (name: string, minReplicas: number, maxReplicas: number, target = name) => ({
  apiVersion: 'autoscaling.openshift.io/v1beta1',
  kind: 'MachineAutoscaler',
  metadata: { name, namespace: NAMESPACE },
  spec: { minReplicas, maxReplicas, scaleTargetRef: { kind: 'MachineSet', name: target } },
});
