// Voluntary removals on the real control plane and scheduler. Each test has a pool of its own, on one stack.
import { afterAll, beforeAll, describe, test } from 'vitest';
import { budgetsHolding } from '../../libs/kube/disruption.js';
import { evictPod } from '../../libs/kube/eviction.js';
import {
  bounds,
  clusterAutoscaler,
  podSpec,
  poolSet,
  QUICK_AUTOSCALER,
  scalingDown,
  workloadsOn,
} from '../support/autoscaling.js';
import { conditionOf, instanceIdOf } from '../support/fleet.js';
import { awsProviderSpec, startStack, until } from '../support/index.js';
import { SET_LABEL } from '../support/manifests.js';
import { scrape } from '../support/samples.js';
import { getNode, nodeNameOf, patchNode } from '../support/workloads.js';

const PATIENT = { timeoutMs: 120_000, intervalMs: 200 };
const SMALL = { cpu: '100m' };
const ROLLING = { 'drover.dev/rollout-strategy': 'RollingUpdate' };
const BUDGETS = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
const POD_STOP_MS = 3000;

let stack;
let work;

beforeAll(async () => {
  stack = await startStack({
    cluster: { nodeGraceMs: 120_000 },
    chartRoles: true,
    also: ['autoscaler'],
    simulator: { leaseMs: 10_000, podStopMs: POD_STOP_MS },
    env: { ...QUICK_AUTOSCALER, DROVER_VOLUME_DETACH_TIMEOUT: '1h', DROVER_PENDING_REQUEUE: '1s' },
  });
  work = workloadsOn(stack);
  await stack.apply(clusterAutoscaler(scalingDown('1s')));
}, 240_000);
afterAll(() => stack?.stop());

const post = (path, body) => stack.cluster.api.request('POST', path, { body });
const machinesOf = (set) => stack.list('Machine', `${SET_LABEL}=${set}`);
const uids = (objects) => objects.map(({ metadata }) => metadata.uid).sort();
const livePods = async (app) => (await work.pods(app)).filter(({ metadata }) => !metadata.deletionTimestamp);
const explain = async ({ metadata }) => (await stack.cli(['explain', 'machine', metadata.name])).stdout;
const historyOf = ({ metadata }) => stack.history('Machine', metadata.name);
const untilGone = ({ metadata: { name } }) =>
  until(`${name} to go`, async () => !(await stack.get('Machine', name)), PATIENT);
const untilDrained = ({ metadata: { name } }, text) =>
  until(
    `the drain of ${name} to say ${text}`,
    async () => conditionOf(await stack.get('Machine', name), 'Drained')?.message.includes(text),
    PATIENT,
  );
const untilKept = (machine, text) =>
  until(
    `the autoscaler to keep the Node: ${text}`,
    async () =>
      (await stack.history('ClusterAutoscaler', 'default')).some(
        ({ summary }) => summary.startsWith(`Node ${nodeNameOf(machine)} stays`) && summary.includes(text),
      ),
    PATIENT,
  );

async function pool(name, replicas, annotations = {}) {
  await stack.apply(poolSet(name, name, { replicas, annotations }));
  await until(
    `the Nodes of ${name}`,
    async () => (await stack.get('MachineSet', name)).status.readyReplicas === replicas,
    PATIENT,
  );
  return machinesOf(name);
}

const autoscale = (name, replicas) =>
  stack.apply(poolSet(name, name, { replicas, annotations: bounds(1, replicas) }));

const rollOut = (
  name,
  replicas,
  annotations = {},
  providerSpec = awsProviderSpec({ instanceType: 'm6i.xlarge' }),
) =>
  stack.apply(poolSet(name, name, { replicas, annotations: { ...ROLLING, ...annotations }, providerSpec }));

/** The pod may run anywhere in the pool, and begins on this Machine's Node. */
async function deployOn(machine, app, spec) {
  const values = [nodeNameOf(machine)];
  const preference = { matchFields: [{ key: 'metadata.name', operator: 'In', values }] };
  const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] };
  await work.deploy(app, 1, { ...spec, affinity: { nodeAffinity } });
  const pods = await work.untilRunning(app, 1);
  if (pods[0].spec.nodeName !== values[0]) throw new Error(`${app} did not land on ${values[0]}`);
  return pods;
}

/** Two Nodes, of which the second is too busy to go and has room for a few small pods. */
async function idleBesideBusy(name) {
  const [idle, busy] = await pool(name, 2);
  const { cpu } = (await getNode(stack, nodeNameOf(busy))).status.allocatable;
  await deployOn(
    busy,
    `${name}-load`,
    podSpec(name, { cpu: `${Math.round(Number.parseInt(cpu, 10) * 0.6)}m` }),
  );
  return idle;
}

const budget = (name, app, limit) =>
  post(BUDGETS, { metadata: { name }, spec: { selector: { matchLabels: { app } }, ...limit } });

/** Lasts only while the pod's kubelet is silent. */
const makeUnready = ({ metadata }) =>
  stack.cluster.api.request('PATCH', `/api/v1/namespaces/default/pods/${metadata.name}/status`, {
    body: { status: { conditions: [{ type: 'Ready', status: 'False' }] } },
  });

const daemonSet = (app, spec) =>
  post('/apis/apps/v1/namespaces/default/daemonsets', {
    metadata: { name: app },
    spec: { selector: { matchLabels: { app } }, template: { metadata: { labels: { app } }, spec } },
  });

const spreadByHost = (app, rest = {}) => ({
  topologySpreadConstraints: [
    {
      maxSkew: 1,
      topologyKey: 'kubernetes.io/hostname',
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app } },
      ...rest,
    },
  ],
});

/** No controller binds claims here, so the test does. Gives the pod's volume, and its name once attached. */
async function disk(name) {
  const spec = { accessModes: ['ReadWriteMany'], storageClassName: '' };
  const csi = { driver: 'disk.example.com', volumeHandle: `vol-${name}` };
  await post('/api/v1/persistentvolumes', {
    metadata: { name },
    spec: { ...spec, capacity: { storage: '1Gi' }, csi },
  });
  await post('/api/v1/namespaces/default/persistentvolumeclaims', {
    metadata: { name, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
    spec: { ...spec, volumeName: name, resources: { requests: { storage: '1Gi' } } },
  });
  return {
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }],
    attached: { name: `kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}`, devicePath: '' },
  };
}

describe('an expiry', { concurrent: true, timeout: 300_000 }, () => {
  test('empties the Node before the Machine is deleted, and is undone when the taint is taken off', async ({
    expect,
  }) => {
    const aging = { 'drover.dev/max-age': '1m' };
    const [[freed], [kept]] = await Promise.all([pool('freed', 1, aging), pool('kept', 1, aging)]);
    await deployOn(freed, 'mover', podSpec('freed', SMALL));
    const before = await deployOn(kept, 'sitter', podSpec('kept', SMALL));
    await budget('sitter', 'sitter', { minAvailable: 1 });

    await untilDrained(kept, 'default/sitter');
    await patchNode(stack, nodeNameOf(kept), { spec: { taints: [] } });
    await until(
      'the cordon to be off',
      async () => !(await getNode(stack, nodeNameOf(kept))).spec.unschedulable,
    );
    expect(uids(await livePods('sitter'))).toEqual(uids(before));

    await untilGone(freed);
    const history = await historyOf(freed);
    const evicted = history.findIndex(({ summary }) => summary.includes('default/mover'));
    expect(evicted).toBeGreaterThan(0);
    expect(history.findIndex(({ type }) => type === 'DeletionRequested')).toBeGreaterThan(evicted);
    await stack.apply(poolSet('freed', 'freed', { replicas: 1 }), poolSet('kept', 'kept', { replicas: 1 }));
  });
});

describe('the rules for budgets', { concurrent: true, timeout: 300_000 }, () => {
  test('are those of the eviction API', async ({ expect }) => {
    const { api } = stack.cluster;
    const [host] = await pool('rules', 1);
    const policies = ['IfHealthyBudget', 'AlwaysAllow'];
    const cases = [0, 1, 2].flatMap((minAvailable) =>
      policies.flatMap((unhealthyPodEvictionPolicy) =>
        [0, 1, 2].map((unready) => ({ unready, limit: { minAvailable, unhealthyPodEvictionPolicy } })),
      ),
    );
    for (const index of cases.keys()) await work.deploy(`rule-${index}`, 2, podSpec('rules', { cpu: '1m' }));
    for (const index of cases.keys()) await work.untilRunning(`rule-${index}`, 2);
    await stack.cloud.silenceKubelet(instanceIdOf(host));
    const judged = await Promise.all(
      cases.map(async ({ unready, limit }, index) => {
        const app = `rule-${index}`;
        await Promise.all((await work.pods(app)).slice(0, unready).map(makeUnready));
        await budget(app, app, limit);
        const counted = await until(
          `${app} to be counted`,
          async () => {
            const found = await api.request('GET', `${BUDGETS}/${app}`);
            return found.status.expectedPods === 2 && found.status.currentHealthy === 2 - unready && found;
          },
          PATIENT,
        );
        return Promise.all(
          (await work.pods(app)).map(async (pod) => ({
            app,
            ours: budgetsHolding(pod, [counted]).length > 0,
            theirs: (await evictPod(api, pod, { dryRun: true })) !== undefined,
          })),
        );
      }),
    );
    await stack.cloud.resumeKubelet(instanceIdOf(host));
    expect(judged.flat().filter(({ ours, theirs }) => ours !== theirs)).toEqual([]);
    expect(new Set(judged.flat().map(({ theirs }) => theirs))).toEqual(new Set([true, false]));
  });
});

describe('a scale-down', { concurrent: true, timeout: 300_000 }, () => {
  test('leaves alone a Node whose pod tolerates the cordon', async ({ expect }) => {
    const idle = await idleBesideBusy('tolerant');
    const before = await deployOn(
      idle,
      'limpet',
      podSpec('tolerant', SMALL, { tolerations: [{ operator: 'Exists' }] }),
    );
    await autoscale('tolerant', 2);
    await untilKept(idle, 'tolerates the cordon');
    expect(await explain(idle)).toMatch(/limpet\S+ tolerates the cordon/);
    expect(uids(await livePods('limpet'))).toEqual(uids(before));

    await work.rescale('limpet', 0);
    await untilGone(idle);
  });

  test('leaves alone a Node whose pod has two budgets, and names both', async ({ expect }) => {
    const idle = await idleBesideBusy('twice');
    await deployOn(idle, 'ledger', podSpec('twice', SMALL));
    const before = await deployOn(idle, 'onlooker', podSpec('twice', SMALL));
    for (const name of ['from-chart', 'from-team']) await budget(name, 'ledger', { maxUnavailable: 1 });
    await autoscale('twice', 2);
    await untilKept(idle, 'from-chart and from-team');
    expect(await explain(idle)).toContain('from-chart and from-team');
    expect(uids(await livePods('onlooker'))).toEqual(uids(before));
    expect((await historyOf(idle)).filter(({ type }) => type.startsWith('Drain'))).toEqual([]);

    await stack.cluster.api.request('DELETE', `${BUDGETS}/from-team`);
    await untilGone(idle);
  });

  test('counts the cordoned Node as a domain of a hard spread', async ({ expect }) => {
    const machines = await pool('spread', 3);
    await work.deploy('even', 3, podSpec('spread', SMALL, spreadByHost('even')));
    const before = await work.untilRunning('even', 3);
    await autoscale('spread', 3);
    for (const each of machines) await untilKept(each, 'no other Node has room');
    expect(uids(await livePods('even'))).toEqual(uids(before));
  });

  test('moves pods whose spread passes over a cordoned Node, and none of them waits', async ({ expect }) => {
    await pool('honor', 2);
    await work.deploy(
      'easy',
      2,
      podSpec('honor', SMALL, spreadByHost('easy', { nodeTaintsPolicy: 'Honor' })),
    );
    await work.untilRunning('easy', 2);
    await autoscale('honor', 2);
    await until('one Machine', async () => (await machinesOf('honor')).length === 1, PATIENT);
    await work.untilRunning('easy', 2);
    expect(await work.events('easy', 'FailedScheduling')).toEqual([]);
  });

  test("ends a DaemonSet's pod last, and waits only for the volumes of evicted pods", async ({ expect }) => {
    const idle = await idleBesideBusy('agents');
    const name = nodeNameOf(idle);
    const [logs, data] = [await disk('logs'), await disk('data')];
    await daemonSet('shipper', podSpec('agents', { cpu: '10m' }, { volumes: logs.volumes }));
    await work.untilRunning('shipper', 2);
    await deployOn(idle, 'store', podSpec('agents', SMALL, { volumes: data.volumes }));
    const attach = (...volumesAttached) => patchNode(stack, name, { status: { volumesAttached } }, '/status');
    const shipperRuns = async () => (await livePods('shipper')).some(({ spec }) => spec.nodeName === name);
    await attach(logs.attached, data.attached);

    await autoscale('agents', 2);
    await untilDrained(idle, `Waiting for volumes to detach: ${data.attached.name}`);
    expect((await work.pods('store')).map(({ spec }) => spec.nodeName)).not.toContain(name);
    expect(await shipperRuns()).toBe(true);
    await patchNode(stack, name, {
      metadata: { annotations: { 'delay-deletion.cluster-autoscaler.kubernetes.io/test': '' } },
    });
    await attach(logs.attached);
    await untilDrained(idle, 'Node drained');
    expect(await shipperRuns()).toBe(false);
    await patchNode(stack, name, {
      metadata: { annotations: { 'delay-deletion.cluster-autoscaler.kubernetes.io/test': null } },
    });
    await untilGone(idle);
    const samples = await scrape(`http://${stack.addresses.autoscaler.http}/metrics`);
    const evicted = samples.find(
      ({ name, labels }) =>
        name === 'cluster_autoscaler_evicted_pods_total' && labels.eviction_result === 'succeeded',
    );
    expect(evicted.value).toBeGreaterThanOrEqual(2);
    expect(JSON.stringify(await historyOf(idle))).not.toContain('vol-logs');
  });
});

describe('a rollout', { concurrent: true, timeout: 300_000 }, () => {
  test('evicts nothing while a pod has two budgets, until a drain timeout is set', async ({ expect }) => {
    const [old] = await pool('stuck', 1, ROLLING);
    await deployOn(old, 'vault', podSpec('stuck', SMALL));
    const before = await deployOn(old, 'witness', podSpec('stuck', SMALL));
    for (const name of ['vault-a', 'vault-b']) await budget(name, 'vault', { maxUnavailable: 1 });
    await rollOut('stuck', 1);
    await untilDrained(old, 'vault-a and vault-b');
    expect(await explain(old)).toContain('only one PodDisruptionBudget');
    expect(uids(await livePods('witness'))).toEqual(uids(before));

    await rollOut('stuck', 1, { 'drover.dev/drain-timeout': '5s' });
    await untilGone(old);
    const finished = (await historyOf(old)).find(({ type }) => type === 'DrainFinished');
    expect(finished.summary).toMatch(/ended at its timeout.*vault-a and vault-b/);
  });

  test('waits while an evicted pod could not run, unless the set may lose capacity', async ({ expect }) => {
    const [old] = await pool('tight', 1, ROLLING);
    await work.deploy('pair', 2, podSpec('tight', SMALL, spreadByHost('pair')));
    const before = await work.untilRunning('pair', 2);
    await rollOut('tight', 1);
    await untilDrained(old, 'no other Node has room for pod default/pair');
    expect(uids(await livePods('pair'))).toEqual(uids(before));

    await rollOut('tight', 1, { 'drover.dev/rollout-max-unavailable': '1' });
    await untilGone(old);
  });

  test('evicts a pod that tolerates the cordon once', async ({ expect }) => {
    const [old] = await pool('once', 1, ROLLING);
    await deployOn(old, 'burr', podSpec('once', SMALL, { tolerations: [{ operator: 'Exists' }] }));
    await rollOut('once', 1);
    await untilGone(old);
    const waits = (await historyOf(old)).flatMap(
      ({ summary }) => summary.match(/default\/burr[\w-]+/g) ?? [],
    );
    expect(new Set(waits).size).toBe(1);
  });

  test('lets a pod that is not ready go while a budget holds another', async ({ expect }) => {
    const [old] = await pool('sick', 1, ROLLING);
    await deployOn(old, 'keeper', podSpec('sick', SMALL));
    const before = await deployOn(old, 'hale', podSpec('sick', SMALL));
    const [ailing] = await deployOn(old, 'ailing', podSpec('sick', SMALL));
    await budget('keeper', 'keeper', { minAvailable: 1 });
    await budget('ailing', 'ailing', { minAvailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' });
    await stack.cloud.silenceKubelet(instanceIdOf(old));
    await makeUnready(ailing);
    await rollOut('sick', 1);
    await untilDrained(old, 'default/keeper');
    expect(uids(await livePods('ailing'))).not.toContain(ailing.metadata.uid);
    expect(uids(await livePods('hale'))).toEqual(uids(before));

    await stack.cloud.resumeKubelet(instanceIdOf(old));
    await stack.cluster.api.request('DELETE', `${BUDGETS}/keeper`);
    await untilGone(old);
  });
});
