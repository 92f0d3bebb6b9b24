// Headroom, pods that the scheduler refuses though they seem to fit, and pods on Nodes that are dead or leaving,
// on the real scheduler. Each test has a pool of its own, on one stack, and the longest come first.
import { afterAll, beforeAll, describe, test } from 'vitest';
import {
  bounds,
  clusterAutoscaler,
  headroom,
  machineAutoscaler,
  podSpec,
  poolSet,
  QUICK_AUTOSCALER,
  scalingDown,
  workloadsOn,
} from '../support/autoscaling.js';
import { instanceIdOf } from '../support/fleet.js';
import { awsProviderSpec, healthCheck, REGION, SET_LABEL } from '../support/manifests.js';
import { scrape } from '../support/samples.js';
import { startStack } from '../support/stack.js';
import { until } from '../support/until.js';
import { nodeNameOf } from '../support/workloads.js';

const SOON_UNNEEDED = { 'machine.openshift.io/autoscaling-options-scaledownunneededtime': '1s' };
const ONE_CORE = { cpu: '1' };
const PATIENCE_MS = 5000;
const PODS = '/api/v1/namespaces/default/pods';

let stack;
let work;

beforeAll(async () => {
  stack = await startStack({
    cluster: { nodeGraceMs: 25_000 },
    chartRoles: true,
    also: ['autoscaler'],
    simulator: { leaseMs: 3000 },
    env: {
      ...QUICK_AUTOSCALER,
      DROVER_SCHEDULER_PATIENCE: `${PATIENCE_MS}ms`,
      DROVER_SCALE_UP_BACKOFF: '1h',
      DROVER_RESYNC: '5s',
    },
  });
  work = workloadsOn(stack);
  await stack.apply(clusterAutoscaler(scalingDown('1h')));
});
afterAll(() => stack?.stop());

const eventually = (what, check) => until(what, check, { timeoutMs: 120_000, intervalMs: 400 });
const post = (path, body) => stack.cluster.api.request('POST', path, { body });
const sized = (instanceType, zone = 'a') =>
  awsProviderSpec({ instanceType, placement: { region: REGION, availabilityZone: REGION + zone } });
const replicasOf = async (name) => (await stack.get('MachineSet', name)).spec.replicas;
const resizesOf = async (name) =>
  (await stack.history('MachineSet', name))
    .filter(({ type }) => type === 'ReplicasChanged')
    .map(({ summary }) => Number(summary.match(/\d+/)[0]));
const untilNodes = (name, count) =>
  eventually(`${name} to have ${count} ready Nodes`, async () => {
    const { status } = await stack.get('MachineSet', name);
    const machines = (await stack.list('Machine', `${SET_LABEL}=${name}`)).filter(
      ({ metadata }) => !metadata.deletionTimestamp,
    );
    return (status.readyReplicas ?? 0) === count && machines.length === count && machines;
  });
const untilStatus = (name, wanted) =>
  eventually(`${name} to show ${JSON.stringify(wanted)}`, async () => {
    const { status, metadata } = await stack.get('Headroom', name);
    const fields = Object.entries({ ...wanted, observedGeneration: metadata.generation });
    return fields.every(([key, value]) => status[key] === value) && status;
  });
const untilDecided = (pattern) =>
  eventually(`a decision like ${pattern}`, async () =>
    (await stack.history('ClusterAutoscaler', 'default')).some(({ summary }) => pattern.test(summary)),
  );
const explain = async (...args) => JSON.parse((await stack.cli(['explain', ...args, '-o', 'json'])).stdout);
const wordsOf = ({ points }) => points.flatMap(({ text, advice }) => [text, advice]).join('\n');
const metric = async (name, labels) =>
  (await scrape(`http://${stack.addresses.autoscaler.http}/metrics`)).find(
    (each) =>
      each.name === name && Object.entries(labels).every(([key, value]) => each.labels[key] === value),
  )?.value;
const untilScanAfter = (time) =>
  eventually(
    'a later scan',
    async () => (await metric('cluster_autoscaler_last_activity', { activity: 'scaleDown' })) * 1000 > time,
  );

/** No pod of the app may be evicted. */
async function pin(app) {
  const budgets = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
  await post(budgets, {
    metadata: { name: app },
    spec: { maxUnavailable: 0, selector: { matchLabels: { app } } },
  });
}

const nodesOf = async (app) => (await work.pods(app)).map(({ spec }) => spec.nodeName).sort();

describe('side by side', { concurrent: true, timeout: 300_000 }, () => {
  test('pods that no Node helps get three, through a restart and a stream of them', async ({ expect }) => {
    const storage = '/apis/storage.k8s.io/v1';
    const driver = 'full.storage.invalid';
    await post(`${storage}/csidrivers`, { metadata: { name: driver }, spec: { storageCapacity: true } });
    await post(`${storage}/storageclasses`, {
      metadata: { name: 'full' },
      provisioner: driver,
      volumeBindingMode: 'WaitForFirstConsumer',
    });
    await post('/api/v1/namespaces/default/persistentvolumeclaims', {
      metadata: { name: 'full' },
      spec: {
        storageClassName: 'full',
        accessModes: ['ReadWriteOnce'],
        resources: { requests: { storage: '1Gi' } },
      },
    });
    await stack.apply(poolSet('vain', 'vain', { replicas: 1, annotations: bounds(1, 20) }));
    await untilNodes('vain', 1);
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'full' } }];
    const add = (index) =>
      post(PODS, { metadata: { name: `vain-${index}` }, spec: podSpec('vain', ONE_CORE, { volumes }) });
    await add(0);
    await untilDecided(/Pod\/vain-0.*\(try 2\)/);
    await stack.kill('autoscaler');
    await stack.start('autoscaler');
    for (let index = 1; index < 10; index++) await add(index);
    await untilDecided(/Pod\/vain-.*did not help/);
    await add(10);
    await untilScanAfter(Date.now() + 1000);
    expect(await resizesOf('vain')).toEqual([2, 3, 4]);
    expect(wordsOf(await explain('pod', 'vain-9'))).toMatch(/enough free storage.*did not help/s);
  });

  test('another zone grows while the pods are still bound in one that has died', async ({ expect }) => {
    await stack.apply(
      poolSet('zone-b', 'zones', {
        replicas: 2,
        annotations: bounds(0, 4),
        providerSpec: sized('m7i.large', 'b'),
      }),
      poolSet('zone-c', 'zones', { annotations: bounds(0, 4), providerSpec: sized('m6i.xlarge', 'c') }),
      healthCheck('zones', { selector: { matchLabels: { [SET_LABEL]: 'zone-b' } } }),
    );
    const machines = await untilNodes('zone-b', 2);
    await work.deploy('zones', 2, podSpec('zones', ONE_CORE));
    const [{ metadata }] = await work.untilRunning('zones', 2);
    await pin('zones');
    await stack.cloud.addFault({
      kind: 'error',
      action: 'RunInstances',
      naming: 'm7i.large',
      code: 'InsufficientInstanceCapacity',
      status: 500,
    });
    for (const machine of machines) await stack.cloud.silenceKubelet(instanceIdOf(machine));

    await untilNodes('zone-c', 1);
    expect(await nodesOf('zones')).toEqual(machines.map(nodeNameOf).sort());
    const explained = await eventually('both Nodes to be silent', async () => {
      const found = await explain('pod', metadata.name);
      return !found.healthy && found;
    });
    expect(wordsOf(explained)).toMatch(/has stopped reporting.*lasted 300s.*drover delete machine zone-b-/s);
    expect(await resizesOf('zone-c')).toEqual([1]);
  });

  test('a burst that fits a Headroom waits for no VM, and the room is made up', async ({ expect }) => {
    await stack.apply(
      poolSet('burst', 'burst', { annotations: bounds(0, 6), providerSpec: sized('m6a.xlarge') }),
      headroom('burst', 6, ONE_CORE, { nodeSelector: { pool: 'burst' } }),
    );
    await untilStatus('burst', { readyPods: 6 });
    const before = (await untilNodes('burst', 2)).map(nodeNameOf);
    for (const node of before) {
      const query = { fieldSelector: `spec.nodeName=${node}` };
      expect((await stack.cluster.api.request('GET', '/api/v1/pods', { query })).items).toEqual([]);
    }

    const fault = await stack.cloud.addFault({
      kind: 'error',
      action: 'RunInstances',
      naming: 'm6a.xlarge',
      code: 'InternalError',
      status: 500,
    });
    await work.deploy('burst', 6, podSpec('burst', ONE_CORE));
    await work.untilRunning('burst', 6);
    expect(new Set(await nodesOf('burst'))).toEqual(new Set(before));
    expect(await work.events('burst', 'FailedScheduling')).toEqual([]);
    await untilStatus('burst', { readyPods: 0, upcomingPods: 6 });
    await stack.cloud.removeFault(fault);
    await untilStatus('burst', { readyPods: 6 });
    expect(await replicasOf('burst')).toBe(4);
    expect(await metric('drover_autoscaler_headroom_pods', { name: 'burst', state: 'ready' })).toBe(6);
  });

  test('a scale-down leaves a Headroom its room, and takes what it no longer asks for', async ({
    expect,
  }) => {
    const asking = (pods) => headroom('kept', pods, ONE_CORE, { nodeSelector: { pool: 'kept' } });
    await stack.apply(
      asking(2),
      poolSet('kept', 'kept', { annotations: { ...bounds(0, 2), ...SOON_UNNEEDED } }),
    );
    await untilStatus('kept', { readyPods: 2 });
    await untilScanAfter(Date.now() + 3000);
    await stack.apply(asking(3));
    await untilStatus('kept', { wantedPods: 3 });
    expect(wordsOf(await explain('headroom', 'kept'))).toMatch(/kept: at its maximum.*Raise maxReplicas/s);
    expect((await stack.cli(['get', 'headroom', 'kept'])).stdout).toMatch(/kept +3 +2 +0 +Active/);
    await stack.apply(asking(1));
    await untilNodes('kept', 1);
    await untilScanAfter(Date.now() + 3000);
    expect(await resizesOf('kept')).toEqual([2, 1]);
  });

  test('a scheduled Headroom has its Nodes before its window opens, and none hours before', async ({
    expect,
  }) => {
    const taints = [{ key: 'shift', effect: 'NoSchedule' }];
    const opening = (minutes) => {
      const time = new Date(Date.now() + minutes * 60_000);
      const window = { schedule: `${time.getUTCMinutes()} ${time.getUTCHours()} * * *`, duration: '1h' };
      return headroom('shift', 1, ONE_CORE, {
        nodeSelector: { pool: 'shift' },
        tolerations: [{ key: 'shift', operator: 'Exists' }],
        ...window,
      });
    };
    const machineSpec = { metadata: { labels: { pool: 'shift' } }, taints };
    await stack.apply(
      poolSet('shift', 'shift', { annotations: { ...bounds(0, 2), ...SOON_UNNEEDED }, machineSpec }),
      opening(180),
    );
    await untilStatus('shift', { phase: 'Idle' });
    await untilScanAfter(Date.now() + 1000);
    expect(await resizesOf('shift')).toEqual([]);
    await stack.apply(opening(12));
    const { nextWindowChange } = await untilStatus('shift', { phase: 'Preparing', readyPods: 1 });
    expect(Date.parse(nextWindowChange)).toBeGreaterThan(Date.now());
    await stack.apply(opening(-90));
    await untilNodes('shift', 0);
  });

  /** The model takes the filler's room for free, and the pod will not preempt it. */
  async function refusedForFiller(pool, max) {
    const classes = '/apis/scheduling.k8s.io/v1/priorityclasses';
    await post(classes, { metadata: { name: `${pool}-low` }, value: -100 });
    await post(classes, { metadata: { name: `${pool}-polite` }, value: 10, preemptionPolicy: 'Never' });
    await stack.apply(poolSet(pool, pool, { replicas: 1, annotations: bounds(1, max) }));
    await eventually('the priority classes', async () => {
      await stack.cluster.api.request('POST', PODS, {
        query: { dryRun: 'All' },
        body: {
          metadata: { name: pool },
          spec: podSpec(pool, ONE_CORE, { priorityClassName: `${pool}-polite` }),
        },
      });
      return true;
    });
    await work.deploy(`filler-${pool}`, 1, podSpec(pool, ONE_CORE, { priorityClassName: `${pool}-low` }));
    await work.untilRunning(`filler-${pool}`, 1);
    await work.deploy(pool, 1, podSpec(pool, ONE_CORE, { priorityClassName: `${pool}-polite` }));
  }

  test('a pod that seems to fit, and is refused, gets a Node and is told why', async ({ expect }) => {
    await refusedForFiller('polite', 4);
    const [{ spec }] = await work.untilRunning('polite', 1);
    expect(await nodesOf('filler-polite')).not.toContain(spec.nodeName);
    const [told] = await eventually('its event', async () => {
      const events = await work.events('polite', 'TriggeredScaleUp');
      return events.length > 0 && events;
    });
    expect(told.message).toMatch(/the scheduler says ".*Insufficient cpu/);
  });

  test('where its set is full, explain gives both the dispute and the limit', async ({ expect }) => {
    await refusedForFiller('full', 1);
    await untilDecided(/no set can grow for default\/ReplicaSet\/full-/);
    const [{ metadata }] = await work.pods('full');
    expect(wordsOf(await explain('pod', metadata.name))).toMatch(
      /Insufficient cpu.*believes the scheduler.*full: at its maximum/s,
    );
  });

  test('a pod whose drain is held gets a Node, unless a replacement will hold it', async ({ expect }) => {
    await stack.apply(poolSet('old', 'held', { replicas: 1 }));
    const [first] = await untilNodes('old', 1);
    await work.deploy('held', 1, podSpec('held', ONE_CORE));
    await work.untilRunning('held', 1);
    await pin('held');
    await stack.apply(poolSet('new', 'held', { annotations: bounds(0, 4) }));
    await stack.delete('Machine', first.metadata.name);
    await eventually(
      'its replacement',
      async () => (await untilNodes('old', 1))[0].metadata.name !== first.metadata.name,
    );
    await untilScanAfter(Date.now() + 1000);
    expect(await resizesOf('new')).toEqual([]);

    await stack.scale('old', 0);
    await untilNodes('new', 1);
    expect([await nodesOf('held'), await resizesOf('new')]).toEqual([[nodeNameOf(first)], [1]]);
  });

  test('a rollout to a smaller size gets the Nodes that its drain lacks', async ({ expect }) => {
    const annotations = { ...bounds(0, 6), 'drover.dev/rollout-strategy': 'RollingUpdate' };
    const set = (size) =>
      poolSet('shrink', 'shrink', { replicas: 1, annotations, providerSpec: sized(size) });
    await stack.apply(set('m6i.xlarge'));
    const old = nodeNameOf((await untilNodes('shrink', 1))[0]);
    await work.deploy('shrink', 3, podSpec('shrink', ONE_CORE));
    await work.untilRunning('shrink', 3);
    await stack.apply(set('m6i.large'));
    await eventually('the pods to have moved', async () =>
      (await nodesOf('shrink')).every((name) => name && name !== old),
    );
    await work.untilRunning('shrink', 3);
    expect(await resizesOf('shrink')).toEqual([3]);
  });

  test('explain names a set below its minimum, and what to do', async ({ expect }) => {
    await stack.apply(poolSet('few', 'few'), machineAutoscaler('few', 2, 4));
    const explained = await explain('machineset', 'few');
    expect(explained.healthy).toBe(false);
    expect(wordsOf(explained)).toMatch(/below its minimum of 2.*drover scale machineset few --replicas 2/s);
  });
});
