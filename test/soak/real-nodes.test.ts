// The autoscaler on Nodes as real clusters have them, with the real scheduler. Each test has a pool of its own.
import { afterAll, beforeAll, describe, test } from 'vitest';
import {
  bounds,
  clusterAutoscaler,
  podSpec,
  poolSet,
  scalingDown,
  workloadsOn,
} from '../support/autoscaling.js';
import { awsProviderSpec, azureProviderSpec, SET_LABEL } from '../support/manifests.js';
import { scrape } from '../support/samples.js';
import { startStack } from '../support/stack.js';
import { until } from '../support/until.js';
import { getNode, nodeNameOf, patchNode } from '../support/workloads.js';

const PATIENT = { timeoutMs: 120_000, intervalMs: 1000 };
const HINT = 'capacity.cluster-autoscaler.kubernetes.io/';
const OPTION = 'machine.openshift.io/autoscaling-options-';
const SOON_UNNEEDED = { [`${OPTION}scaledownunneededtime`]: '1s' };
const SMALL = { cpu: '100m' };
const DRIVER = 'ebs.csi.aws.com';
const CILIUM = 'node.cilium.io/agent-not-ready';
const [SHARED, SLICE, AMD] = ['nvidia.com/gpu.shared', 'nvidia.com/mig-1g.5gb', 'amd.com/gpu'];

const noSchedule = (key) => ({ taints: [{ key, effect: 'NoSchedule' }] });
const IMAGES = {
  twoVolumes: { volumeLimits: { [DRIVER]: 2 } },
  shared: { devices: { [SHARED]: 2 } },
  sliced: { devices: { [SLICE]: 3 }, devicesMs: 4000 },
  lateDriver: { devicesMs: 4000 },
  cilium: noSchedule(CILIUM),
  warming: noSchedule('example.com/warming'),
  reserved: noSchedule('example.com/reserved'),
  windows: { system: 'windows' },
  plain: {},
};
const amiOf = (image) => `ami-${Object.keys(IMAGES).indexOf(image).toString().padStart(17, '0')}`;
const running = (image, instanceType = 'm6i.large') =>
  awsProviderSpec({ ami: { id: amiOf(image) }, instanceType });

let stack;
let work;

beforeAll(async () => {
  const nodeImages = Object.fromEntries(Object.entries(IMAGES).map(([name, image]) => [amiOf(name), image]));
  stack = await startStack({
    cluster: { nodeGraceMs: 30_000 },
    chartRoles: true,
    clouds: ['aws', 'azure'],
    also: ['autoscaler'],
    simulator: { nodeImages, leaseMs: 5000 },
    env: { DROVER_SCAN_INTERVAL: '1s', DROVER_SCALE_DOWN_GRACE: '1s', DROVER_RESYNC: '5s' },
  });
  work = workloadsOn(stack);
  const resourceLimits = { gpus: [{ type: 'V520', min: 0, max: 2 }] };
  await stack.apply(clusterAutoscaler({ ...scalingDown('1h'), resourceLimits }));
});
afterAll(() => stack?.stop());

const post = (path, body) => stack.cluster.api.request('POST', path, { body });
const machinesOf = (set) => stack.list('Machine', `${SET_LABEL}=${set}`);
const resizesOf = async (set) =>
  (await stack.history('MachineSet', set))
    .filter(({ type }) => type === 'ReplicasChanged')
    .map(({ summary }) => Number(summary.match(/\d+/)[0]));
const decisions = async (type, ...about) =>
  (await stack.history('ClusterAutoscaler', 'default')).filter(
    (each) => each.type === type && about.every((text) => each.summary.includes(text)),
  );
const untilDecided = (type, ...about) =>
  until(`${type} about ${about}`, async () => (await decisions(type, ...about)).length > 0, PATIENT);

/** Gives the names of the set's Nodes, once it has just so many and each has its labels. */
const untilNodes = (set, count) =>
  until(
    `${set} to have ${count} Nodes`,
    async () => {
      const machines = await machinesOf(set);
      if (machines.length !== count || !machines.every(({ status }) => status.nodeRef)) return false;
      const nodes = await Promise.all(machines.map((machine) => getNode(stack, nodeNameOf(machine))));
      return nodes.every((node) => node?.metadata.labels.pool) && machines.map(nodeNameOf);
    },
    PATIENT,
  );

const untilRunning = (app, count) =>
  until(
    `${count} pods of ${app} to run`,
    async () =>
      (await work.pods(app)).filter(
        ({ status, metadata }) => status.phase === 'Running' && !metadata.deletionTimestamp,
      ).length === count,
    PATIENT,
  );

/** Waits for a scan that begins this long from now, by when the autoscaler would have acted. */
async function untilScanIn(ms) {
  const time = Date.now() + ms;
  const scannedAt = async () =>
    (await scrape(`http://${stack.addresses.autoscaler.http}/metrics`)).find(
      ({ name, labels }) => name === 'cluster_autoscaler_last_activity' && labels.activity === 'scaleDown',
    )?.value;
  await until('a later scan', async () => (await scannedAt()) * 1000 > time, PATIENT);
}

const CLAIM = { accessModes: ['ReadWriteMany'], resources: { requests: { storage: '1Gi' } } };

async function addClaim(name, { storageClassName = '', driver = DRIVER, ownerReferences = undefined } = {}) {
  const { accessModes, resources } = CLAIM;
  await post('/api/v1/persistentvolumes', {
    metadata: { name },
    spec: {
      accessModes,
      storageClassName,
      capacity: resources.requests,
      csi: { driver, volumeHandle: name },
    },
  });
  await post('/api/v1/namespaces/default/persistentvolumeclaims', {
    metadata: { name, ownerReferences, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
    spec: { ...CLAIM, storageClassName, volumeName: name },
  });
}

const mounting = (claimName) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });

/** A StatefulSet in the pool of its name, whose pods have a volume each. */
async function addStore(app, replicas) {
  for (let index = 0; index < replicas; index++) await addClaim(`data-${app}-${index}`);
  await post('/apis/apps/v1/namespaces/default/statefulsets', {
    metadata: { name: app },
    spec: {
      replicas,
      podManagementPolicy: 'Parallel',
      selector: { matchLabels: { app } },
      template: { metadata: { labels: { app } }, spec: podSpec(app, SMALL) },
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: CLAIM }],
    },
  });
}

const withAccelerator = (pool, type) => ({
  machineSpec: { metadata: { labels: { pool, 'cluster-api/accelerator': type } } },
});

describe('side by side', { concurrent: true, timeout: 300_000 }, () => {
  test('a set grows for a pod while the VM of its new Node is stopped', async ({ expect }) => {
    await stack.apply(poolSet('stopped', 'stopped', { replicas: 1, annotations: bounds(0, 3) }));
    const [name] = await untilNodes('stopped', 1);
    await stack.cloud.stopInstance((await machinesOf('stopped'))[0].status.providerStatus.instanceId);
    const isUnreachable = ({ key }) => key === 'node.kubernetes.io/unreachable';
    await until(
      'its silence',
      async () => (await getNode(stack, name)).spec.taints?.some(isUnreachable),
      PATIENT,
    );
    await work.deploy('stopped', 1, podSpec('stopped', SMALL));
    await untilRunning('stopped', 1);
    expect(await resizesOf('stopped')).toEqual([2]);
  });

  test('Nodes whose volumes could not attach elsewhere stay', async ({ expect }) => {
    const set = { replicas: 2, providerSpec: running('twoVolumes') };
    await stack.apply(poolSet('full', 'full', set));
    const nodes = await untilNodes('full', 2);
    await addStore('full', 4);
    await untilRunning('full', 4);
    await stack.apply(
      poolSet('full', 'full', { ...set, annotations: { ...bounds(0, 3), ...SOON_UNNEEDED } }),
    );
    for (const name of nodes) await untilDecided('NodeAssessed', name, 'no other Node has room');
    await untilScanIn(2000);
    expect(await resizesOf('full')).toEqual([]);
  });

  test('a volume that the pods share counts once, so their second Node goes', async ({ expect }) => {
    const set = { replicas: 2, providerSpec: running('twoVolumes') };
    await stack.apply(poolSet('common', 'common', set));
    await untilNodes('common', 2);
    await addClaim('common');
    await work.deploy('common', 4, podSpec('common', SMALL, mounting('common')));
    await untilRunning('common', 4);
    await stack.apply(
      poolSet('common', 'common', { ...set, annotations: { ...bounds(0, 3), ...SOON_UNNEEDED } }),
    );
    await untilNodes('common', 1);
    await untilRunning('common', 4);
    expect(await resizesOf('common')).toEqual([1]);
  });

  test('a set at zero learns its attach limit from its first Node', async ({ expect }) => {
    const providerSpec = running('twoVolumes', 'r6i.large');
    await stack.apply(poolSet('learns', 'learns', { annotations: bounds(0, 6), providerSpec }));
    await addStore('learns', 5);
    await untilRunning('learns', 5);
    expect((await resizesOf('learns')).at(-1)).toBe(3);
    expect(await decisions('NodeShapeLearned', 'learns')).toMatchObject([
      { summary: expect.stringContaining(`2 volumes of ${DRIVER}`) },
    ]);
  });

  test('a set at zero that is told its attach limit grows in one step', async ({ expect }) => {
    await addStore('told', 3);
    const allRefused = async () =>
      (await work.pods('told')).filter(({ status }) => status.conditions?.length).length === 3;
    await until('the pods', allRefused, PATIENT);
    await untilScanIn(0);
    const annotations = { ...bounds(0, 6), [`${HINT}csi-driver`]: `${DRIVER}=2` };
    await stack.apply(
      poolSet('told', 'told', { annotations, providerSpec: running('twoVolumes', 'c6i.large') }),
    );
    await untilRunning('told', 3);
    expect(await resizesOf('told')).toEqual([2]);
  });

  test('a set whose Nodes offer only shared GPUs grows for them', async ({ expect }) => {
    const providerSpec = running('shared', 'g4dn.xlarge');
    const set = { replicas: 1, annotations: bounds(0, 5), providerSpec, ...withAccelerator('shared', 'T4') };
    await stack.apply(poolSet('shared', 'shared', set));
    await work.deploy('shared', 4, podSpec('shared', { [SHARED]: '1' }));
    await untilRunning('shared', 4);
    expect(await resizesOf('shared')).toEqual([2]);
  });

  test('a set of sliced GPUs grows from zero, waits for the slices, and is judged by their use', async ({
    expect,
  }) => {
    const annotations = { ...bounds(0, 5), [`${HINT}gpu-type`]: SLICE, [`${HINT}gpu-count`]: '3' };
    const set = { annotations, providerSpec: running('sliced', 'g5.xlarge') };
    await stack.apply(poolSet('sliced', 'sliced', set));
    await work.deploy('sliced', 1, podSpec('sliced', { [SLICE]: '1', cpu: '3' }));
    await untilRunning('sliced', 1);
    await untilDecided('NodeAssessed', ...(await untilNodes('sliced', 1)), 'no other Node has room');
    expect(await resizesOf('sliced')).toEqual([1]);
  });

  test("a set of AMD's GPUs grows from zero with no annotation, up to their limit", async ({ expect }) => {
    const providerSpec = running('lateDriver', 'g4ad.xlarge');
    await stack.apply(
      poolSet('amd', 'amd', { annotations: bounds(0, 5), providerSpec, ...withAccelerator('amd', 'V520') }),
    );
    await work.deploy('amd', 3, podSpec('amd', { [AMD]: '1' }));
    await untilRunning('amd', 2);
    await untilDecided('ScaleUpRefused', 'gpus of type V520');
    expect((await resizesOf('amd')).at(-1)).toBe(2);
  });

  test.for(['cilium', 'warming'])(
    "one pod gets one Node of three sets, while the agent's taint of %s is on it",
    async (pool, { expect }) => {
      const sets = ['a', 'b', 'c'].map((letter) => `${pool}-${letter}`);
      await stack.apply(
        ...sets.map((set) => poolSet(set, pool, { annotations: bounds(0, 3), providerSpec: running(pool) })),
      );
      await work.deploy(pool, 1, podSpec(pool, SMALL));
      const resizes = async () => (await Promise.all(sets.map(resizesOf))).flat();
      const query = { labelSelector: `pool=${pool}` };
      const node = await until(
        'a Node',
        async () => (await stack.cluster.api.request('GET', '/api/v1/nodes', { query })).items[0],
        PATIENT,
      );
      await untilScanIn(5000);
      expect((await work.pods(pool))[0].status.phase).toBe('Pending');
      await patchNode(stack, node.metadata.name, { spec: { taints: [] } });
      await untilRunning(pool, 1);
      expect(await resizes()).toEqual([1]);
    },
  );

  test('a startup taint in the manifest is put on once, and stays off when the agent has lifted it', async ({
    expect,
  }) => {
    const machineSpec = { metadata: { labels: { pool: 'lifted' } }, ...noSchedule(CILIUM) };
    await stack.apply(poolSet('lifted', 'lifted', { annotations: bounds(0, 3), machineSpec }));
    await work.deploy('lifted', 1, podSpec('lifted', SMALL));
    const [name] = await untilNodes('lifted', 1);
    const keys = async () => (await getNode(stack, name)).spec.taints?.map(({ key }) => key) ?? [];
    expect(await keys()).toContain(CILIUM);
    await patchNode(stack, name, { spec: { taints: [] } });
    await untilRunning('lifted', 1);
    await untilScanIn(3000);
    expect([await keys(), await resizesOf('lifted')]).toEqual([[], [1]]);
  });

  test('a set grows while its only Node is tainted by hand', async ({ expect }) => {
    await stack.apply(poolSet('by-hand', 'by-hand', { replicas: 1, annotations: bounds(0, 3) }));
    const [name] = await untilNodes('by-hand', 1);
    await patchNode(stack, name, { spec: noSchedule('maintenance') });
    await work.deploy('by-hand', 1, podSpec('by-hand', SMALL));
    await untilRunning('by-hand', 1);
    expect(await resizesOf('by-hand')).toEqual([2]);
  });

  test("a kubelet's taint that nothing lifts stands for its set, so another grows", async ({ expect }) => {
    const set = { replicas: 1, providerSpec: running('reserved') };
    await stack.apply(poolSet('reserved', 'reserved', set));
    await untilNodes('reserved', 1);
    await stack.apply(
      poolSet('reserved', 'reserved', {
        ...set,
        annotations: { ...bounds(0, 3), [`${OPTION}maxnodeprovisiontime`]: '1s' },
      }),
      poolSet('open', 'reserved', {
        annotations: bounds(0, 3),
        providerSpec: running('plain', 'm6i.2xlarge'),
      }),
    );
    await work.deploy('reserved', 1, podSpec('reserved', SMALL));
    await untilRunning('reserved', 1);
    expect([await resizesOf('reserved'), await resizesOf('open')]).toEqual([[], [1]]);
  });

  test('a Windows set at zero grows for the Windows pod only', async ({ expect }) => {
    const providerSpec = azureProviderSpec({ osDisk: { ...azureProviderSpec().osDisk, osType: 'Windows' } });
    await stack.apply(poolSet('win', 'win', { annotations: bounds(0, 3), providerSpec }));
    const on = (system) =>
      podSpec('win', SMALL, { nodeSelector: { pool: 'win', 'kubernetes.io/os': system } });
    await work.deploy('on-linux', 1, on('linux'));
    await until(
      'its size',
      async () => (await stack.get('MachineSet', 'win')).metadata.annotations['machine.openshift.io/vCPU'],
      PATIENT,
    );
    await untilDecided('ScaleUpRefused', 'on-linux');
    await untilScanIn(2000);
    expect(await resizesOf('win')).toEqual([]);
    await work.deploy('on-windows', 1, on('windows'));
    await untilRunning('on-windows', 1);
    expect(await resizesOf('win')).toEqual([1]);
  });

  test("a set at zero with OpenShift's Windows label grows for a Windows pod", async ({ expect }) => {
    const machineSpec = { metadata: { labels: { pool: 'os-id', 'machine.openshift.io/os-id': 'Windows' } } };
    await stack.apply(
      poolSet('os-id', 'os-id', { annotations: bounds(0, 3), providerSpec: running('windows'), machineSpec }),
    );
    const nodeSelector = { pool: 'os-id', 'kubernetes.io/os': 'windows' };
    await work.deploy('os-id', 1, podSpec('os-id', SMALL, { nodeSelector }));
    await untilRunning('os-id', 1);
    expect(await resizesOf('os-id')).toEqual([1]);
  });

  test('a pod whose constraint cannot be judged keeps its Node, beside one with room', async ({ expect }) => {
    await stack.apply(poolSet('blind', 'blind', { replicas: 3 }), poolSet('roomy', 'blind', { replicas: 1 }));
    const [nodes] = await Promise.all([untilNodes('blind', 3), untilNodes('roomy', 1)]);
    const driver = 'lvm.example.com';
    await post('/apis/storage.k8s.io/v1/csidrivers', {
      metadata: { name: driver },
      spec: { storageCapacity: true },
    });
    await post('/apis/storage.k8s.io/v1/storageclasses', {
      metadata: { name: 'lvm' },
      provisioner: driver,
      volumeBindingMode: 'WaitForFirstConsumer',
    });
    const scratch = { volumeClaimTemplate: { spec: { ...CLAIM, storageClassName: 'lvm' } } };
    const cases = [
      ['gang', { schedulerName: 'volcano' }, 'another scheduler, volcano'],
      ['claims', { resourceClaims: [{ name: 'gpu', resourceClaimName: 'gpu' }] }, 'the resource claim gpu'],
      ['scratch', { volumes: [{ name: 'data', ephemeral: scratch }] }, `storage capacity from ${driver}`],
    ];
    for (const [index, [app, spec]] of cases.entries()) {
      await work.deploy(app, 1, podSpec('blind', SMALL, { ...spec, nodeName: nodes[index] }));
      await untilRunning(app, 1);
    }
    const [{ name, uid }] = (await work.pods('scratch')).map(({ metadata }) => metadata);
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Pod', name, uid, controller: true }];
    await addClaim(`${name}-data`, { storageClassName: 'lvm', driver, ownerReferences });
    await stack.apply(
      poolSet('blind', 'blind', { replicas: 3, annotations: { ...bounds(0, 3), ...SOON_UNNEEDED } }),
    );
    for (const [index, [, , reason]] of cases.entries())
      await untilDecided('NodeAssessed', nodes[index], reason);
    await untilScanIn(2000);
    expect(await resizesOf('blind')).toEqual([]);
  });
});
