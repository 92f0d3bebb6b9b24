// Manifests and workloads for the autoscaler's tests.
import { type MachineSetOptions, machineSet, NAMESPACE } from './manifests.js';
import type { Stack } from './stack.js';
import { until } from './until.js';

const MIN_SIZE = 'machine.openshift.io/cluster-api-autoscaler-node-group-min-size';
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

export const headroom = (name: string, pods: number, requests: object, rest: object = {}) => ({
  apiVersion: 'drover.dev/v1alpha1',
  kind: 'Headroom',
  metadata: { name, namespace: NAMESPACE },
  spec: { pods, requests, ...rest },
});

/** Timers short enough for a test. */
export const QUICK_AUTOSCALER = { DROVER_SCAN_INTERVAL: '300ms', DROVER_SCALE_DOWN_GRACE: '300ms' };

export const scalingDown = (unneededTime: string) => ({
  scaleDown: { enabled: true, unneededTime, delayAfterAdd: '0s', delayAfterFailure: '0s' },
});

/** A set whose Nodes take only the pods that ask for its pool, so that tests can share a cluster. */
export const poolSet = (name: string, pool: string, options: MachineSetOptions = {}) =>
  machineSet(name, { replicas: 0, machineSpec: { metadata: { labels: { pool } } }, ...options });

export const podSpec = (pool: string, requests: object, rest: object = {}) => ({
  nodeSelector: { pool },
  containers: [{ name: 'app', image: 'app.invalid/app', resources: { requests, limits: requests } }],
  ...rest,
});

/** In the namespace `default`. */
export function workloadsOn({ cluster: { api } }: Stack) {
  const deployments = '/apis/apps/v1/namespaces/default/deployments';
  const list = async (plural: string, query: object) =>
    (await api.request('GET', `/api/v1/namespaces/default/${plural}`, { query })).items;
  const pods = (app: string) => list('pods', { labelSelector: `app=${app}` });
  return {
    pods,
    events: (app: string, reason: string) =>
      list('events', { fieldSelector: `reason=${reason}` }).then((all) =>
        all.filter(({ involvedObject }) => involvedObject.name.startsWith(`${app}-`)),
      ),
    deploy: (app: string, replicas: number, spec: object) =>
      api.request('POST', deployments, {
        body: {
          metadata: { name: app },
          spec: {
            replicas,
            selector: { matchLabels: { app } },
            template: { metadata: { labels: { app } }, spec },
          },
        },
      }),
    rescale: (app: string, replicas: number) =>
      api.request('PATCH', `${deployments}/${app}`, { body: { spec: { replicas } } }),
    untilRunning: (app: string, count: number) =>
      until(
        `${count} pods of ${app} to run`,
        async () => {
          const running = (await pods(app)).filter(
            ({ status, metadata }) => status.phase === 'Running' && !metadata.deletionTimestamp,
          );
          return running.length === count && running;
        },
        { timeoutMs: 60_000, intervalMs: 200 },
      ),
  };
}
