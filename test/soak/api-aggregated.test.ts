// The api service behind a real kube-apiserver, with the shipped manifests. The tests run in their order.

import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { get } from 'node:https';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { issue, newAuthority } from '../../cli/up/cluster/certificates.js';
import { FRONT_PROXY, readPair } from '../../cli/up/cluster/credentials.js';
import { KINDS } from '../../libs/resources/kinds.js';
import { apiTlsDir } from '../../libs/service/data-dir.js';
import { machineAutoscaler } from '../support/autoscaling.js';
import { untilMachines } from '../support/fleet.js';
import { machine, machineSet, NAMESPACE, type Stack, startStack, until } from '../support/index.js';
import { type Kubectl, kubectlFor } from '../support/kubectl.js';
import { healthCheck } from '../support/manifests.js';
import { ROOT } from '../support/processes.js';

const MANIFESTS = join(ROOT, 'deploy/apiservice');
const SLOW = { timeoutMs: 80_000, intervalMs: 500 };

let stack: Stack;
let kubectl: Kubectl;
let aggregated: object;
let authority: string;

const kubectlAs = async (user: string) =>
  kubectlFor(await stack.cluster.kubeconfigAs({ user }), stack.dataDir);
const liveCount = async () => (await stack.cloud.liveInstances()).length;
const restartApi = async (env: object) => {
  await stack.terminate('api');
  await stack.start('api', { ...aggregated, ...env });
};
const series = async () => (await fetch(`http://${stack.addresses.api.http}/metrics`)).text();

beforeAll(async () => {
  stack = await startStack({ cluster: true, metrics: false });
  kubectl = await kubectlFor(stack.cluster.kubeconfig, stack.dataDir);
  authority = readPair(apiTlsDir(stack.dataDir), 'ca').cert;
  const items = readdirSync(MANIFESTS)
    .flatMap((file) => parseAllDocuments(readFileSync(join(MANIFESTS, file), 'utf8')))
    .map((document) => document.toJS());
  for (const { kind, spec } of items) {
    if (kind === 'Service') spec.externalName = '127.0.0.1';
    if (kind !== 'APIService') continue;
    spec.caBundle = Buffer.from(authority).toString('base64');
    spec.service.port = Number(new URL(stack.endpoints.api).port);
  }
  const isRegistration = ({ kind }) => kind === 'APIService';
  await kubectl('create -f -', {
    apiVersion: 'v1',
    kind: 'List',
    items: items.filter((item) => !isRegistration(item)),
  });
  const token = (await kubectl('create token drover-api -n drover')).trim();
  aggregated = {
    DROVER_API_AGGREGATED: 'true',
    DROVER_KUBECONFIG: await stack.cluster.kubeconfigAs({ token }),
  };
  await stack.start('api', aggregated);
  await kubectl('create -f -', { apiVersion: 'v1', kind: 'List', items: items.filter(isRegistration) });
  await kubectl('wait --for condition=Available apiservices --all --timeout 60s');

  await kubectl(`create namespace ${NAMESPACE}`);
  for (const role of ['viewer', 'editor'])
    await kubectl(`create clusterrolebinding ${role} --clusterrole drover-${role} --user ${role}`);
  // Its garbage collector would look for new kinds only after 30 s.
  await stack.cluster.kill('kube-controller-manager');
  await until('discovery', () => kubectl('get machinesets,ma,ca,networks').then(() => true), SLOW);
  await stack.cluster.start('kube-controller-manager');
}, 180_000);

afterAll(() => stack?.stop());

test("the cluster's RBAC decides, its user is the actor, and Events reach the cluster", async () => {
  const [editor, viewer, stranger] = await Promise.all(['editor', 'viewer', 'stranger'].map(kubectlAs));
  await editor('apply -f -', machineSet('workers'));
  const [{ metadata }] = await untilMachines(stack, 1, 'Running');

  expect(await viewer('get machinesets -A')).toMatch(/workers +1 +1/);
  await expect(viewer(`scale machineset workers -n ${NAMESPACE} --replicas 0`)).rejects.toThrow('Forbidden');
  await expect(stranger('get machines -A')).rejects.toThrow('Forbidden');
  await editor(`scale machineset workers -n ${NAMESPACE} --replicas 2`);
  await untilMachines(stack, 2, 'Running');
  expect(await stack.history('MachineSet', 'workers')).toContainEqual(
    expect.objectContaining({ type: 'ReplicasChanged', actor: 'editor' }),
  );
  await until(
    'the story',
    async () =>
      /InstanceLaunched[\s\S]+NodeLinked/.test(
        await viewer(`describe machine ${metadata.name} -n ${NAMESPACE}`),
      ),
    SLOW,
  );
  await until(
    'the schema',
    async () => (await viewer('explain machineset.spec')).includes('deletePolicy'),
    SLOW,
  );
});

test("the cluster's OpenAPI v2 has the kinds of the registered groups, and no others of Drover's", async () => {
  const kinds = await until(
    'the definitions',
    async () => {
      const { definitions } = await stack.cluster.api.request('GET', '/openapi/v2');
      const all = Object.values(definitions).flatMap((each) => each['x-kubernetes-group-version-kind'] ?? []);
      const own = all.filter(({ group }) => /openshift|drover/.test(group)).map(({ kind }) => kind);
      return (
        ['Machine', 'ClusterAutoscaler', 'MachineAutoscaler', 'Network'].every((kind) =>
          own.includes(kind),
        ) && own
      );
    },
    SLOW,
  );
  expect(kinds.sort()).toEqual(
    Object.keys(KINDS)
      .filter((kind) => kind !== 'Infrastructure')
      .sort(),
  );
  expect(await kubectl('explain machineset.spec --output plaintext-openapiv2')).toContain(
    'How many Machines',
  );
});

test("identity headers count only with the front proxy's certificate, and the user is still reviewed", async () => {
  const codeFor = async (client: object, user: string, group = 'system:masters') => {
    const headers = { 'x-remote-user': user, 'x-remote-group': group };
    const url = `${stack.endpoints.api}/apis/machine.openshift.io/v1beta1/machines`;
    const [response] = await once(get(url, { ...client, ca: authority, headers }), 'response');
    return response.resume().statusCode;
  };
  const credentials = dirname(stack.cluster.kubeconfig);
  const impostors = [
    {},
    await issue(await newAuthority('drover-demo-front-proxy-ca'), { user: FRONT_PROXY }),
    await issue(readPair(credentials, 'ca'), { user: FRONT_PROXY }),
    await issue(readPair(credentials, 'front-proxy-ca'), { user: 'another' }),
  ];
  // The second time resumes the TLS session.
  for (const client of [...impostors, ...impostors]) expect(await codeFor(client, 'admin')).toBe(401);
  const proxy = readPair(credentials, 'front-proxy');
  expect([await codeFor(proxy, 'viewer', 'none'), await codeFor(proxy, 'stranger', 'none')]).toEqual([
    200, 403,
  ]);
});

test('the garbage collector leaves a Machine whose owner is stale', async () => {
  const owner = {
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'MachineSet',
    name: 'gone',
    uid: '5e1f0000-0000-4000-8000-000000000001',
    controller: true,
  };
  const exported = machine('exported');
  await kubectl('create -f -', { ...exported, metadata: { ...exported.metadata, ownerReferences: [owner] } });
  await untilMachines(stack, 3, 'Running');

  // The same owner on an object of the cluster's own shows that the collector is at work.
  const canary = { name: 'canary', namespace: NAMESPACE, ownerReferences: [owner] };
  await kubectl('create -f -', { apiVersion: 'v1', kind: 'ConfigMap', metadata: canary });
  await kubectl(`wait --for delete configmap/canary -n ${NAMESPACE} --timeout 60s`);
  const served = await series();
  expect(served).toMatch(/verb="watch",resource="machines"/);
  expect(served).not.toMatch(/verb="delete"/);
  await untilMachines(stack, 3, 'Running');
  expect(await liveCount()).toBe(3);
});

test("a namespace without VMs finishes deleting, and another's objects stay", async () => {
  const inGuarded = (file) => ({ ...file, metadata: { ...file.metadata, namespace: 'guarded' } });
  for (const name of ['empty', 'guarded']) await kubectl(`create namespace ${name}`);
  for (const file of [healthCheck('all'), machineAutoscaler('none', 1, 2)])
    await kubectl('create -f -', inGuarded(file));

  await kubectl('delete namespace empty guarded --timeout 45s');
  const served = await series();
  for (const { plural } of Object.values(KINDS).filter(({ namespaced }) => namespaced))
    expect(served).toContain(`verb="deletecollection",resource="${plural}",code="200"`);
  expect(await kubectl('get mhc,ma -n guarded -o name')).toBe('');
  await untilMachines(stack, 3, 'Running');
});

test('deleting the namespace costs no VM, unless the setting allows it', { timeout: 270_000 }, async () => {
  await kubectl(`delete namespace ${NAMESPACE} --wait=false`);
  await until(
    'the refusal to show',
    async () => (await kubectl(`get namespace ${NAMESPACE} -o yaml`)).includes('would terminate its VMs'),
    SLOW,
  );
  await untilMachines(stack, 3, 'Running');
  expect([await liveCount(), (await stack.list('MachineSet')).length]).toEqual([3, 1]);

  // Left running, the namespace's controller would back off for minutes while the API is away.
  await stack.cluster.kill('kube-controller-manager');
  await restartApi({ DROVER_API_ALLOW_NAMESPACE_DELETION: 'true' });
  await until('discovery', () => kubectl('api-resources').then(() => true), SLOW);
  await stack.cluster.start('kube-controller-manager');
  await until('the VMs to end', async () => (await liveCount()) === 0, SLOW);
  await kubectl(`wait --for delete namespace/${NAMESPACE} --timeout 90s`);
});

test('no Event is written while observing', async () => {
  await restartApi({ DROVER_OBSERVE_ONLY: 'true' });
  await until('Events to be withheld', async () => /outcome="withheld"\} [1-9]/.test(await series()));
  expect(await series()).not.toMatch(/outcome="(written|refused|failed)"\} [1-9]/);
});
