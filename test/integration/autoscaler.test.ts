// The autoscaler on the real control plane and scheduler. Each test has sets and pods of its own, on one stack.
import { afterAll, beforeAll, describe, test } from 'vitest';
import {
  bounds,
  clusterAutoscaler,
  machineAutoscaler,
  podSpec,
  poolSet,
  QUICK_AUTOSCALER,
  scalingDown,
  workloadsOn,
} from '../support/autoscaling.js';
import { awsProviderSpec, azureProviderSpec, NAMESPACE, REGION, SET_LABEL } from '../support/manifests.js';
import { scrape } from '../support/samples.js';
import { needsShared, sharedPath } from '../support/shared.js';
import { startStack } from '../support/stack.js';
import { until } from '../support/until.js';
import { getNode, nodeNameOf } from '../support/workloads.js';

const BROKEN_AMI = 'ami-0badbadbadbadbad0';
const OPTION = 'machine.openshift.io/autoscaling-options-';
const SOON_UNNEEDED = { [`${OPTION}scaledownunneededtime`]: '1s' };
const ONE_CORE = { cpu: '1' };
const PATIENT = { timeoutMs: 60_000, intervalMs: 200 };

let stack;
let work;

beforeAll(async () => {
  stack = await startStack({
    cluster: { nodeGraceMs: 60_000 },
    chartRoles: true,
    clouds: ['aws', 'azure'],
    also: ['autoscaler'],
    simulator: { brokenImages: [BROKEN_AMI], leaseMs: 10_000 },
    env: {
      ...QUICK_AUTOSCALER,
      DROVER_SCALE_DOWN_GRACE: '2s',
      DROVER_SCALE_UP_BACKOFF: '1h',
      DROVER_RESYNC: '5s',
    },
  });
  work = workloadsOn(stack);
  await stack.cluster.api.request('POST', `/api/v1/namespaces/${NAMESPACE}/configmaps`, {
    body: {
      metadata: { name: 'cluster-autoscaler-priority-expander' },
      data: { priorities: '50: [spot$]\n20: [demand$]\n10: [".*"]' },
    },
  });
});
afterAll(() => stack?.stop());

const configure = (spec = {}) =>
  stack.apply(clusterAutoscaler({ expanders: ['Priority', 'LeastWaste'], ...scalingDown('1h'), ...spec }));
const replicasOf = async (name) => (await stack.get('MachineSet', name)).spec.replicas;
const machinesOf = (name) => stack.list('Machine', `${SET_LABEL}=${name}`);
const untilReplicas = (name, count) =>
  until(`${name} to have ${count} replicas`, async () => (await replicasOf(name)) === count, PATIENT);
const untilNodes = (name, count) =>
  until(
    `${name} to have ${count} ready Nodes and no other Machine`,
    async () => {
      const [{ status }, machines] = [await stack.get('MachineSet', name), await machinesOf(name)];
      return (status.readyReplicas ?? 0) === count && machines.length === count && machines;
    },
    PATIENT,
  );
const resizesOf = async (name) =>
  (await stack.history('MachineSet', name))
    .filter(({ type }) => type === 'ReplicasChanged')
    .map(({ summary }) => Number(summary.match(/\d+/)[0]));
const decisions = async (type, about) =>
  (await stack.history('ClusterAutoscaler', 'default')).filter(
    (each) => each.type === type && each.summary.includes(about),
  );
const inZone = (letter, rest = {}) =>
  awsProviderSpec({ placement: { region: REGION, availabilityZone: REGION + letter }, ...rest });

async function metric(name, labels = {}) {
  const samples = await scrape(`http://${stack.addresses.autoscaler.http}/metrics`);
  const wanted = Object.entries(labels);
  return samples.find(
    (each) =>
      each.name === `cluster_autoscaler_${name}` &&
      wanted.every(([key, value]) => each.labels[key] === value),
  )?.value;
}

/** Waits for a scan for unneeded Nodes that begins after `time`. */
const untilScanAfter = (time) =>
  until(
    'a later scan',
    async () => (await metric('last_activity', { activity: 'scaleDown' })) * 1000 > time,
    PATIENT,
  );

describe('side by side', { concurrent: true, timeout: 180_000 }, () => {
  beforeAll(() => configure());

  test('pending pods grow the right set with no Node to spare, and it shrinks within their budget', async ({
    expect,
  }) => {
    await stack.apply(
      poolSet('web', 'web', {
        annotations: SOON_UNNEEDED,
        providerSpec: awsProviderSpec({ instanceType: 'm6i.xlarge' }),
      }),
      machineAutoscaler('web', 1, 6),
      poolSet('other', 'other', { annotations: bounds(0, 6) }),
    );
    await work.deploy('web', 9, podSpec('web', ONE_CORE));
    const placed = await work.untilRunning('web', 9);
    const machines = await untilNodes('web', 3);
    expect(new Set(placed.map(({ spec }) => spec.nodeName))).toEqual(new Set(machines.map(nodeNameOf)));
    expect([Math.max(...(await resizesOf('web'))), await replicasOf('other')]).toEqual([3, 0]);
    await until(
      'the events on the pods',
      async () => (await work.events('web', 'TriggeredScaleUp')).length > 0,
    );

    const anchor = {
      podAntiAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [
          {
            weight: 100,
            podAffinityTerm: {
              topologyKey: 'kubernetes.io/hostname',
              labelSelector: { matchLabels: { app: 'guard' } },
            },
          },
        ],
      },
    };
    await work.deploy('guard', 3, podSpec('web', { cpu: '100m' }, { affinity: anchor }));
    const guards = await work.untilRunning('guard', 3);
    expect(new Set(guards.map(({ spec }) => spec.nodeName)).size).toBe(3);
    const budgets = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
    await stack.cluster.api.request('POST', budgets, {
      body: {
        metadata: { name: 'guard' },
        spec: { minAvailable: 3, selector: { matchLabels: { app: 'guard' } } },
      },
    });
    await work.rescale('web', 0);
    await until(
      'the budget to hold every Node',
      async () => (await decisions('NodeAssessed', 'budget guard')).length === 3,
      PATIENT,
    );
    await untilScanAfter(Date.now() + 1000);
    expect(await replicasOf('web')).toBe(3);

    await stack.cluster.api.request('PATCH', `${budgets}/guard`, { body: { spec: { minAvailable: 2 } } });
    let fewest = 3;
    await until(
      'the set to reach its minimum',
      async () => {
        const up = (await work.pods('guard')).filter(
          ({ status, metadata }) => status.phase === 'Running' && !metadata.deletionTimestamp,
        );
        fewest = Math.min(fewest, up.length);
        return (await replicasOf('web')) === 1;
      },
      { timeoutMs: 60_000 },
    );
    await untilNodes('web', 1);
    await work.untilRunning('guard', 3);
    expect(fewest).toBeGreaterThanOrEqual(2);
    expect(await metric('scaled_down_nodes_total', { reason: 'underutilized' })).toBe(2);
  });

  test('F6: a Machine that never joins is removed once, and the busy Nodes are not touched', async ({
    expect,
  }) => {
    const annotations = { ...bounds(0, 6), [`${OPTION}maxnodeprovisiontime`]: '1h' };
    await stack.apply(poolSet('late', 'late', { replicas: 2, annotations }));
    const joined = await untilNodes('late', 2);
    await work.deploy('late', 2, podSpec('late', ONE_CORE));
    await work.untilRunning('late', 2);
    const broken = { replicas: 3, providerSpec: awsProviderSpec({ ami: { id: BROKEN_AMI } }) };
    await stack.apply(poolSet('late', 'late', { ...broken, annotations }));
    const late = await until(
      'its instance',
      async () => (await machinesOf('late')).find(({ status }) => status.phase === 'Provisioned'),
      PATIENT,
    );
    const slowEnd = await stack.cloud.addFault({
      kind: 'hold',
      action: 'TerminateInstances',
      naming: late.status.providerStatus.instanceId,
    });
    await stack.apply(
      poolSet('late', 'late', {
        ...broken,
        annotations: { ...annotations, [`${OPTION}maxnodeprovisiontime`]: '1s' },
      }),
    );

    await until('the termination', async () => (await stack.cloud.fault(slowEnd)).holding > 0, PATIENT);
    await untilScanAfter(Date.now() + 1500);
    await stack.cloud.release(slowEnd);
    const left = await untilNodes('late', 2);
    expect(await resizesOf('late')).toEqual([3, 2]);
    expect(left.map(({ metadata }) => metadata.name)).toEqual(joined.map(({ metadata }) => metadata.name));
    for (const machine of left)
      expect((await getNode(stack, nodeNameOf(machine))).spec.unschedulable).toBeUndefined();
    expect(await metric('old_unregistered_nodes_removed_count')).toBe(1);
  });

  test('F7: a pod that lands between the decision and the second check keeps its Node', async ({
    expect,
  }) => {
    await stack.apply(poolSet('race', 'race', { replicas: 1 }));
    const name = nodeNameOf((await untilNodes('race', 1))[0]);
    await stack.apply(
      poolSet('race', 'race', { replicas: 1, annotations: { ...bounds(0, 1), ...SOON_UNNEEDED } }),
    );
    await until('the cordon', async () => (await getNode(stack, name)).spec.unschedulable, {
      timeoutMs: 60_000,
    });
    const metadata = {
      name: 'race',
      annotations: { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' },
    };
    await stack.cluster.api.request('POST', '/api/v1/namespaces/default/pods', {
      body: { metadata, spec: podSpec('race', { cpu: '10m' }, { nodeName: name }) },
    });

    const untaken = async () => !(await getNode(stack, name)).metadata.annotations['drover.dev/scale-down'];
    await until(
      'the removal to be called off',
      async () => (await decisions('RemovalProgressed', 'race-')).length > 0 && (await untaken()),
      PATIENT,
    );
    const { spec } = await getNode(stack, name);
    expect([spec.unschedulable, spec.taints, await resizesOf('race')]).toEqual([undefined, undefined, []]);
  });

  test('F10: with no spot and no on-demand capacity on AWS, the pods run on Azure', async ({ expect }) => {
    await stack.cloud.addFault({
      kind: 'error',
      action: 'RunInstances',
      naming: 'c6i.xlarge',
      code: 'InsufficientInstanceCapacity',
      status: 500,
    });
    const annotations = bounds(0, 4);
    await stack.apply(
      poolSet('batch-spot', 'batch', {
        annotations,
        providerSpec: inZone('a', { instanceType: 'c6i.xlarge', spotMarketOptions: {} }),
      }),
      poolSet('batch-demand', 'batch', {
        annotations,
        providerSpec: inZone('b', { instanceType: 'c6i.xlarge' }),
      }),
      poolSet('batch-azure', 'batch', { annotations, providerSpec: azureProviderSpec() }),
    );
    await until(
      'their sizes',
      async () =>
        (await stack.list('MachineSet')).filter(
          ({ metadata }) =>
            metadata.name.startsWith('batch') && metadata.annotations['machine.openshift.io/vCPU'],
        ).length === 3,
      PATIENT,
    );
    await work.deploy('batch', 1, podSpec('batch', { cpu: '3' }));
    await work.untilRunning('batch', 1);
    expect(await Promise.all(['spot', 'demand', 'azure'].map((name) => resizesOf(`batch-${name}`)))).toEqual([
      [1, 0],
      [1, 0],
      [1],
    ]);
    expect(await metric('failed_scale_ups_total', { reason: 'InsufficientInstanceCapacity' })).toBe(2);
  });

  test('F15: a set below its new minimum grows for its pods', async ({ expect }) => {
    await stack.apply(poolSet('small', 'small', { replicas: 1 }), machineAutoscaler('small', 4, 10));
    await work.deploy('small', 2, podSpec('small', ONE_CORE));
    await work.untilRunning('small', 2);
    expect(await resizesOf('small')).toEqual([2]);
  });

  test('a pod that fits no set is told why, once', async ({ expect }) => {
    await stack.apply(poolSet('tiny', 'tiny', { annotations: bounds(0, 1) }));
    await work.deploy('huge', 1, podSpec('tiny', { cpu: '900' }));
    const told = () => work.events('huge', 'NotTriggerScaleUp');
    await until(
      'the event',
      async () => (await told()).some(({ message }) => /tiny[^;]*: Insufficient cpu/.test(message)),
      PATIENT,
    );
    const messages = (await told()).map(({ message }) => message);
    expect(new Set(messages).size).toBe(messages.length);
    expect(await metric('unschedulable_pods_count', { type: 'unschedulable' })).toBeGreaterThan(0);
    await work.rescale('huge', 0);
  });
});

describe('one at a time', { timeout: 180_000 }, () => {
  test('F8: after a restart, back-offs hold, and a zonal volume grows the set of its zone from zero', async ({
    expect,
  }) => {
    await stack.apply(
      ...['a', 'b', 'c'].map((letter) =>
        poolSet(`zone-${letter}`, 'zonal', { annotations: bounds(0, 3), providerSpec: inZone(letter) }),
      ),
    );
    await stack.kill('autoscaler');
    await stack.cloud.clearFaults();
    await work.rescale('batch', 2);
    await stack.start('autoscaler');

    const { api } = stack.cluster;
    const claim = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const zone = { key: 'topology.ebs.csi.aws.com/zone', operator: 'In', values: [`${REGION}b`] };
    const volume = {
      ...claim,
      capacity: { storage: '1Gi' },
      csi: { driver: 'ebs.csi.aws.com', volumeHandle: 'vol-1' },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [zone] }] } },
    };
    await api.request('POST', '/api/v1/persistentvolumes', {
      body: { metadata: { name: 'data' }, spec: volume },
    });
    await api.request('POST', '/api/v1/namespaces/default/persistentvolumeclaims', {
      body: {
        metadata: { name: 'data', annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
        spec: { ...claim, volumeName: 'data', resources: { requests: { storage: '1Gi' } } },
      },
    });
    await work.deploy(
      'store',
      1,
      podSpec('zonal', ONE_CORE, {
        volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
      }),
    );
    await Promise.all([work.untilRunning('store', 1), work.untilRunning('batch', 2)]);
    expect(
      await Promise.all(['zone-a', 'zone-b', 'zone-c', 'batch-spot', 'batch-azure'].map(resizesOf)),
    ).toEqual([[], [1], [], [1, 0], [1, 2]]);
  });

  test('F9: a Node whose GPU shows late is neither doubled nor removed', async ({ expect }) => {
    await stack.cloud.configure({ gpuDriverMs: 3_600_000 });
    const annotations = { ...bounds(0, 3), ...SOON_UNNEEDED };
    await stack.apply(
      poolSet('gpu', 'gpu', { annotations, providerSpec: awsProviderSpec({ instanceType: 'g4dn.xlarge' }) }),
    );
    await work.deploy('train', 1, podSpec('gpu', { 'nvidia.com/gpu': '1' }));
    await untilNodes('gpu', 1);
    await untilScanAfter(Date.now() + 2000);
    expect(await metric('nodes_count', { state: 'notStarted' })).toBe(1);
    await stack.cloud.configure({ gpuDriverMs: 0 });
    await work.untilRunning('train', 1);
    expect([
      await resizesOf('gpu'),
      await decisions('NodeAssessed', `${nodeNameOf((await machinesOf('gpu'))[0])} is due`),
    ]).toEqual([[1], []]);
  });

  test('F15: enforceNodeGroupMinSize reaches the minimum with no pod', async ({ expect }) => {
    await configure({ enforceNodeGroupMinSize: 'Enabled' });
    await untilReplicas('small', 4);
    expect(await resizesOf('small')).toEqual([2, 4]);
  });

  test('aws-gpu-from-zero.yaml grows to 2, where the A10G limit stops it', async (context) => {
    needsShared(context, 'manifests');
    const set = 'demo-7k2pq-gpu-us-east-2a';
    context
      .expect((await stack.cli(['apply', '-f', sharedPath('manifests/aws-gpu-from-zero.yaml')])).code)
      .toBe(0);
    const rest = {
      nodeSelector: { 'cluster-api/accelerator': 'A10G' },
      tolerations: [{ key: 'nvidia.com/gpu', operator: 'Exists' }],
    };
    await work.deploy('a10g', 3, podSpec('', { 'nvidia.com/gpu': '1' }, rest));
    await work.untilRunning('a10g', 2);
    await until(
      'the refusal',
      async () => (await decisions('ScaleUpRefused', 'gpus of type A10G')).length > 0,
      PATIENT,
    );
    context.expect(await replicasOf(set)).toBe(2);
    await work.rescale('a10g', 0);
  });

  test('azure-mixed-case-autoscaled.yaml keeps its busy Nodes long after maxNodeProvisionTime', async (context) => {
    needsShared(context, 'manifests');
    const { expect } = context;
    const set = 'demo-x4m9t-worker-switzerlandnorth';
    expect(
      (await stack.cli(['apply', '-f', sharedPath('manifests/azure-mixed-case-autoscaled.yaml')])).code,
    ).toBe(0);
    await configure();
    await work.deploy(
      'shop',
      4,
      podSpec('', { cpu: '6' }, { nodeSelector: { 'role.example.com': 'worker' } }),
    );
    await work.untilRunning('shop', 4);
    const machines = await untilNodes(set, 4);
    const node = await getNode(stack, nodeNameOf(machines[0]));
    expect(machines[0].spec.providerSpec.value.resourceGroup).toBe('rg-shopApp001-dev');
    expect(node.spec.providerID).toContain('rg-shopapp001-dev');

    await configure({ maxNodeProvisionTime: '100ms', ...scalingDown('100ms') });
    await untilScanAfter(Date.now() + 3000);
    for (const state of ['unregistered', 'longUnregistered'])
      expect(await metric('nodes_count', { state })).toBe(0);
    expect(await resizesOf(set)).toEqual([4]);
    expect((await machinesOf(set)).map(({ status }) => status.phase)).toEqual(Array(4).fill('Running'));
  });
});
