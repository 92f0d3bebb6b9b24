import { expect, test } from 'vitest';
import { awayFrom, HOSTNAME, pod, requesting, spread, ZONE } from './objects.fixture.js';
import { shapeOf, trimPod } from './shape.js';

const web = (spec = {}, metadata = {}) =>
  pod({ ...requesting({ cpu: '1' }), ...spec }, { labels: { app: 'web', tier: 'front' }, ...metadata });

test.each([
  ['its token volume', web({ volumes: [{ name: 'kube-api-access-x1y2z', projected: {} }] })],
  ['its ordinal', web({}, { labels: { tier: 'front', app: 'web', 'apps.kubernetes.io/pod-index': '3' } })],
  ['how a quantity is written', web(requesting({ cpu: '1000m' }))],
  ['a soft spread', web(spread('web', ZONE, { whenUnsatisfiable: 'ScheduleAnyway' }))],
  ['the node that it is on', web({ nodeName: 'a' })],
])("a pod's shape does not depend on %s", (_, other) => {
  expect(shapeOf(other)).toBe(shapeOf(web()));
});

test('whatever a filter reads changes the shape', () => {
  const pods = [
    web(),
    web({}, { namespace: 'other' }),
    web({}, { labels: { app: 'db' } }),
    web(requesting({ cpu: '2' })),
    web(requesting({ cpu: '1', 'nvidia.com/gpu': '1' })),
    web({ containers: [{ ...web().spec.containers[0], ports: [{ hostPort: 80 }] }] }),
    web({ nodeSelector: { [ZONE]: 'a' } }),
    web({ tolerations: [{ operator: 'Exists' }] }),
    web(awayFrom('web', HOSTNAME)),
    web(spread('web', ZONE)),
    web({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'one' } }] }),
    web({ volumes: [{ name: 'data', ephemeral: {} }] }),
    web({ volumes: [{ name: 'data', ephemeral: {} }] }),
    web({ volumes: [{ name: 'data', awsElasticBlockStore: { volumeID: 'vol-1' } }] }),
    web({ volumes: [{ name: 'data', awsElasticBlockStore: { volumeID: 'vol-2' } }] }),
  ];
  expect(new Set(pods.map(shapeOf)).size).toBe(pods.length);
});

test('trimming keeps what decides placement and eviction, and drops the rest', () => {
  const spec = {
    nodeName: 'a',
    priority: 5,
    terminationGracePeriodSeconds: 30,
    volumes: [
      { name: 'scratch', emptyDir: { medium: 'Memory' } },
      { name: 'logs', hostPath: { path: '/var/log' } },
    ],
    ...requesting({ cpu: '1' }),
  };
  const condition = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no room' };
  const status = { phase: 'Pending', nominatedNodeName: 'b', conditions: [condition] };
  const lean = { ...pod(spec, { annotations: { note: 'kept' } }), status };
  const full = {
    metadata: { ...lean.metadata, managedFields: [{}] },
    spec: {
      ...spec,
      containers: [{ ...spec.containers[0], image: 'web', env: [{ name: 'PASSWORD', value: 'secret' }] }],
      volumes: [...spec.volumes, { name: 'token', projected: {} }],
    },
    status: {
      ...status,
      podIP: '10.0.0.1',
      conditions: [{ ...condition, lastProbeTime: null }],
    },
  };
  expect(trimPod(full)).toEqual(lean);
});
