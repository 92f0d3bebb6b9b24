// The chart on a real kube-apiserver. The simulated kubelets report its pods as running, but run no container:
// the services are processes beside the cluster, with the chart's roles. The tests run in their order.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { newAuthority } from '../../cli/up/cluster/certificates.js';
import { SERVICE_NAMES } from '../../cli/up/services.js';
import { openKubeApi } from '../../libs/kube/api.js';
import { CHART, helm, isAllowed, kubeconfigOf, RELEASE, render } from '../support/chart.js';
import { untilMachines } from '../support/fleet.js';
import { machineSet, NAMESPACE, type Stack, startStack, until } from '../support/index.js';
import { getNode, nodeNameOf } from '../support/workloads.js';

const PATIENT = { timeoutMs: 80_000, intervalMs: 300 };
const PODS = `/api/v1/namespaces/${RELEASE}/pods`;

let stack: Stack;

const get = (path: string) => stack.cluster.api.request('GET', path);
async function helmOnCluster(args: string[], values?: object) {
  const { code, stderr } = await helm([...args, '--namespace', RELEASE], values, stack.cluster.kubeconfig);
  expect(code, stderr).toBe(0);
}

/** By service, the Nodes of its ready pods. */
async function readyOn(): Promise<string[][]> {
  const ready = (await get(PODS)).items.filter(
    ({ metadata, status }) =>
      !metadata.deletionTimestamp &&
      status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True'),
  );
  return SERVICE_NAMES.map((name) =>
    ready.filter(({ spec }) => spec.containers[0].name === name).map(({ spec }) => spec.nodeName),
  );
}
const untilSpread = () =>
  until(
    'each service on two Nodes',
    async () => (await readyOn()).every((nodes) => new Set(nodes).size === 2),
    PATIENT,
  );

beforeAll(async () => {
  stack = await startStack({ cluster: { nodeGraceMs: 60_000 } });
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  for (const name of [RELEASE, NAMESPACE])
    await stack.cluster.api.request('POST', '/api/v1/namespaces', { body: { metadata: { name, labels } } });
  await stack.apply(machineSet('workers', { replicas: 2 }));
  await untilMachines(stack, 2, 'Running');
}, 180_000);

afterAll(() => stack?.stop());

test('it installs, and its pods pass the restricted standard and spread over the Nodes', async () => {
  await helmOnCluster(['install', RELEASE, CHART], {});
  await untilSpread();
  const refused = stack.cluster.api.request('POST', PODS, {
    body: { metadata: { name: 'lax' }, spec: { containers: [{ name: 'app', image: 'app.invalid/app' }] } },
  });
  await expect(refused).rejects.toThrow('violates PodSecurity');
});

test("each role denies what is another service's to do", async () => {
  const secret = (name: string, namespace = NAMESPACE) => `/api/v1/namespaces/${namespace}/secrets/${name}`;
  const attempts = {
    'delete a Node': ['DELETE', '/api/v1/nodes/absent', 'machine-controller'],
    // The autoscaler opens the Nodes that were held for their planned pods.
    'patch a Node': ['PATCH', '/api/v1/nodes/absent', 'machine-controller', 'autoscaler'],
    'nominate a pod': ['PATCH', `${PODS}/absent/status`, 'autoscaler'],
    'delete a pod': ['DELETE', `${PODS}/absent`],
    "read AWS's keys": ['GET', secret('aws-cloud-credentials'), 'aws-actuator'],
    "read Azure's keys": ['GET', secret('azure-cloud-credentials'), 'azure-actuator'],
    'read a namesake elsewhere': ['GET', secret('aws-cloud-credentials', 'kube-system')],
    'list Secrets': ['GET', `/api/v1/namespaces/${NAMESPACE}/secrets`],
    'list ConfigMaps': ['GET', `/api/v1/namespaces/${NAMESPACE}/configmaps`],
    'approve a certificate': [
      'PATCH',
      '/apis/certificates.k8s.io/v1/certificatesigningrequests/absent/approval',
    ],
  };
  for (const name of SERVICE_NAMES) {
    const api = await openKubeApi(await kubeconfigOf(stack.cluster, name), 10_000);
    for (const [what, [method, path, ...allowed]] of Object.entries(attempts)) {
      const outcome = await api
        .request(method, path, method === 'PATCH' ? { body: {} } : {})
        .catch((error) => error);
      expect(outcome.code, `${name} may ${what}`).toBe(allowed.includes(name) ? 404 : 403);
    }
  }
});

test('when Drover removes every Node that it is on, each service keeps a pod', async () => {
  await stack.terminate('machine-controller');
  await stack.start('machine-controller', {
    DROVER_KUBECONFIG: await kubeconfigOf(stack.cluster, 'machine-controller'),
  });
  const old = await stack.list('Machine');
  // No replacement can launch for now, so the evicted pods have nowhere to go.
  await stack.cloud.addFault({ action: 'RunInstances', kind: 'error', code: 'InsufficientInstanceCapacity' });
  for (const { metadata } of old) await stack.delete('Machine', metadata.name);
  await until('a budget to hold a drain', async () =>
    /disruption budget/i.test(JSON.stringify(await stack.list('Machine'))),
  );
  await until('one pod of each to be left', async () =>
    (await readyOn()).every(({ length }) => length === 1),
  );

  await stack.cloud.clearFaults();
  let fewest = 1;
  await until(
    'the old Nodes to go',
    async () => {
      fewest = Math.min(fewest, ...(await readyOn()).map(({ length }) => length));
      return (await Promise.all(old.map((each) => getNode(stack, nodeNameOf(each))))).every((node) => !node);
    },
    PATIENT,
  );
  expect(fewest).toBe(1);
});

// A dry run, since a stored APIService would have kube-apiserver dial a cluster IP that nothing here serves.
test('the cluster accepts the APIServices', async () => {
  const apiService = { enabled: true, caBundle: (await newAuthority('test')).cert };
  const registrations = (await render({ apiService })).filter(({ kind }) => kind === 'APIService');
  expect(registrations).toHaveLength(4);
  const query = { dryRun: 'All', fieldValidation: 'Strict' };
  for (const body of registrations)
    await stack.cluster.api.request('POST', '/apis/apiregistration.k8s.io/v1/apiservices', { body, query });
});

test('an upgrade to observe-only takes the writes away, and an uninstall the rest', async () => {
  const may = (verb: string) => isAllowed(stack.cluster, 'machine-controller', { resource: 'nodes', verb });
  expect(await may('delete')).toBe(true);
  await helmOnCluster(['upgrade', RELEASE, CHART], { observeOnly: true });
  await until('the right to delete to go', async () => !(await may('delete')));
  expect(await may('list')).toBe(true);
  // A service that the upgrade leaves alone may have both pods on the first replacement Node that joined.
  await until('two pods of each', async () => (await readyOn()).every(({ length }) => length === 2), PATIENT);

  await helmOnCluster(['uninstall', RELEASE]);
  await until('the right to list to go', async () => !(await may('list')));
});
