// The api service, judged by the real kubectl and oc.

import { spawn } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KubeConfig, makeInformer } from '@kubernetes/client-node';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { viewerKubeconfig } from '../../cli/up/api-access.js';
import { openKubeApi } from '../../libs/kube/api.js';
import { machineAutoscaler } from '../support/autoscaling.js';
import { expectOneInstanceEach, sharedStack, untilMachines } from '../support/fleet.js';
import {
  awsProviderSpec,
  CLUSTER_ID,
  healthCheck,
  infrastructure,
  machine,
  machineSet,
  NAMESPACE,
  SET_LABEL,
  until,
} from '../support/index.js';
import { type Kubectl, kubectlFor, ocFor } from '../support/kubectl.js';
import { needsShared, sharedPath } from '../support/shared.js';

const stack = sharedStack({ also: ['api'], metrics: false });
let kubectl: Kubectl;

beforeAll(async () => {
  kubectl = await kubectlFor(stack.endpoints.kubeconfig, stack.dataDir);
});

const wordsOf = (table: string) =>
  table
    .trim()
    .split('\n')
    .map((line) => line.split(/\s+/));
const replicasOf = async (name: string) => (await stack.get('MachineSet', name)).spec.replicas;
const refusal = async (...call: Parameters<Kubectl>) => {
  const { code, stderr } = await kubectl.attempt(...call);
  expect(code).not.toBe(0);
  return stderr;
};

test('api-resources and explain', async () => {
  const resources = wordsOf(await kubectl('api-resources'));
  expect(resources).toContainEqual([
    'machinehealthchecks',
    'mhc,mhcs',
    'machine.openshift.io/v1beta1',
    'true',
    'MachineHealthCheck',
  ]);
  expect(resources).toContainEqual([
    'clusterautoscalers',
    'ca',
    'autoscaling.openshift.io/v1',
    'false',
    'ClusterAutoscaler',
  ]);
  expect(await kubectl('explain machineset.spec')).toMatch(/replicas\s+<integer>\s+How many Machines/);
  expect(await kubectl('explain machine.spec.providerSpec.value')).toMatch(
    /instanceType\s+<string>[\s\S]+vmSize/,
  );
  for (const kind of ['mhc', 'ma', 'ca', 'infrastructure', 'network'])
    expect(await kubectl(`explain ${kind} --recursive`)).toMatch(/^\s+spec\s+<Object>/m);
});

test('auth can-i, auth whoami and the health endpoints', async () => {
  const viewer = `--kubeconfig ${viewerKubeconfig(stack.dataDir)}`;
  expect(await kubectl.attempt('auth can-i delete machines')).toMatchObject({
    code: 0,
    stdout: 'yes\n',
    stderr: '',
  });
  expect(await kubectl('auth can-i * *')).toBe('yes\n');
  expect(await kubectl(`${viewer} auth can-i get /readyz`)).toBe('yes\n');
  expect(await kubectl.attempt(`${viewer} auth can-i patch machinesets --subresource scale`)).toMatchObject({
    code: 1,
    stdout: 'no - drover-viewer may only read\n',
  });
  expect(await kubectl(`${viewer} auth can-i --list`)).toMatch(
    /^machines\.machine\S+ .+\[get list watch\]$/m,
  );
  expect(await kubectl(`${viewer} auth whoami`)).toMatch(/Username +drover-viewer/);
  expect(await kubectl('get --raw /readyz')).toBe('ok');
});

test("a set's life: apply, get, watch, wait, describe, scale and delete", async () => {
  const watcher = spawn(kubectl.program, ['get', 'machines', '-w'], { env: kubectl.env });
  onTestFinished(() => void watcher.kill());
  let watched = '';
  watcher.stdout.on('data', (data) => {
    watched += data;
  });

  const workers = machineSet('workers', { replicas: 2 });
  expect(await kubectl('apply -f -', workers)).toContain('workers created');
  expect(await kubectl('apply -f -', workers)).toContain('workers unchanged');
  await kubectl('wait machineset/workers --for=jsonpath={.status.replicas}=2');
  await kubectl('wait machines --all --for=jsonpath={.status.phase}=Provisioned');
  const [{ metadata, spec }] = await expectOneInstanceEach(stack, 2);
  expect(await kubectl('get drover')).toMatch(/^machine\.\S+\/workers-[\s\S]+^machineset\.\S+\/workers /m);

  expect(wordsOf(await kubectl('get machines -A -o wide --chunk-size 1')).slice(0, 2)).toEqual([
    ['NAMESPACE', 'NAME', 'PHASE', 'TYPE', 'REGION', 'ZONE', 'AGE', 'NODE', 'PROVIDERID', 'STATE', 'IMAGE'],
    [
      NAMESPACE,
      metadata.name,
      'Provisioned',
      'm6i.large',
      'us-east-2',
      'us-east-2a',
      expect.any(String),
      spec.providerID,
      'running',
      spec.providerSpec.value.ami.id,
    ],
  ]);
  expect(await kubectl('get machinesets')).toMatch(
    /DESIRED +CURRENT +READY +AVAILABLE +AGE\nworkers +2 +2 +\d+s\n/,
  );
  expect(parse(await kubectl(`get machine ${metadata.name} -o yaml`)).spec).toEqual(spec);
  expect(await kubectl(`get machines -l ${SET_LABEL}=workers -o jsonpath={.items[0].spec.providerID}`)).toBe(
    spec.providerID,
  );
  expect(await kubectl(`get machines -l ${SET_LABEL}=other`)).toBe('');
  expect(await kubectl(`describe machine ${metadata.name}`)).toMatch(
    /Events:[\s\S]+created for MachineSet workers[\s\S]+InstanceLaunched[\s\S]+is running/,
  );
  expect(await refusal('get machine absent')).toContain('machines.machine.openshift.io "absent" not found');

  await kubectl('scale machineset workers --replicas 3');
  expect(await refusal('scale machineset workers --current-replicas 2 --replicas 9')).toContain(
    'Expected replicas to be 2',
  );
  await kubectl('scale machineset workers --current-replicas 3 --replicas 0');
  await untilMachines(stack, 0);
  await until('the watch to show the end', () =>
    new RegExp(`${metadata.name} +Provisioned[^]+${metadata.name} +Deleting`).test(watched),
  );
  expect(await kubectl('events --for machineset/workers')).toContain('replicas set to 3');
  expect(await stack.history('MachineSet', 'workers')).toContainEqual(
    expect.objectContaining({ type: 'ReplicasChanged', actor: 'drover-admin' }),
  );
  expect(await kubectl('delete machineset workers')).toContain('deleted');
  expect(await stack.get('MachineSet', 'workers')).toBeUndefined();
});

test('edit, patch, label, annotate, diff and replace', async () => {
  const file = machine('one');
  await kubectl('create --save-config -f -', file);
  const [{ spec }] = await expectOneInstanceEach(stack, 1);

  const editor = join(stack.dataDir, 'editor.sh');
  writeFileSync(
    editor,
    '#!/bin/sh\nsed "s/volumeSize: 100/volumeSize: 200/" "$1" > "$1.new" && mv "$1.new" "$1"\n',
    { mode: 0o755 },
  );
  await kubectl('edit machine one', undefined, { KUBE_EDITOR: editor });
  await kubectl('label machine one pool=blue');
  await kubectl('annotate machine one note=hello');
  await kubectl('patch machine one --type merge -p {"spec":{"taints":[{"key":"a","effect":"NoSchedule"}]}}');
  await kubectl('patch machine one --type json -p [{"op":"add","path":"/spec/taints/0/value","value":"b"}]');
  expect(await kubectl.json('get machine one')).toMatchObject({
    metadata: { labels: { pool: 'blue' }, annotations: { note: 'hello' } },
    spec: {
      taints: [{ key: 'a', value: 'b' }],
      providerSpec: { value: { blockDevices: [{ ebs: { volumeSize: 200 } }] } },
    },
  });

  expect(await kubectl.attempt('diff -f -', file)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/-\s+volumeSize: 200\n\+\s+volumeSize: 100/),
  });
  await kubectl('apply -f -', file);
  expect(await kubectl('diff -f -', file)).toBe('');

  const stale = await kubectl.json('get machine one');
  await kubectl('replace -f -', file);
  expect(await refusal('replace -f -', stale)).toContain('the object has been modified');
  expect(await kubectl.json('get machine one')).toMatchObject({
    metadata: { finalizers: ['machine.machine.openshift.io'] },
    spec: { providerID: spec.providerID },
  });
  await kubectl('delete machine one');
  expect(await stack.cloud.liveInstances()).toEqual([]);
});

test.each(['apply -f -', 'apply --server-side -f -'])(
  "%s without replicas keeps the autoscaler's count",
  async (apply) => {
    await kubectl(apply, machineSet('pool', { replicas: 0 }));
    await stack.scale('pool', 2);
    for (const labels of [{}, {}, { changed: 'yes' }]) {
      await kubectl(apply, machineSet('pool', { replicas: undefined, labels }));
      expect(await replicasOf('pool')).toBe(2);
    }
  },
);

test('server-side apply takes over from client-side apply, and then minds other managers', async () => {
  const spot = machineSet('pool', {
    replicas: 0,
    providerSpec: awsProviderSpec({ spotMarketOptions: { maxPrice: '0.1' } }),
  });
  await kubectl('apply -f -', spot);
  await kubectl('apply --server-side -f -', spot);
  const onDemand = await kubectl.json('apply --server-side -f -', machineSet('pool', { replicas: 0 }));
  expect(onDemand.spec.template.spec.providerSpec.value).not.toHaveProperty('spotMarketOptions');

  await kubectl('scale machineset pool --replicas 1');
  expect(await refusal('apply --server-side -f -', spot)).toContain(
    'conflict with "kubectl" with subresource "scale" using machine.openshift.io/v1beta1: .spec.replicas',
  );
  await kubectl('apply --server-side --force-conflicts -f -', spot);
  expect(await replicasOf('pool')).toBe(0);
});

test('apply --force of a faulty file, and --cascade=orphan, leave the VMs', async () => {
  await kubectl('create -f -', machineSet('pool'));
  await expectOneInstanceEach(stack, 1);
  expect(
    await refusal('apply --force -f -', machineSet('pool', { spec: { deletePolicy: 'Oldst' } })),
  ).toMatch(/\(Forbidden\).*spec.deletePolicy: must be one of/s);

  // An export pins its version, which is stale once it has been applied.
  const exported = await kubectl.json('get machineset pool');
  exported.spec.deletePolicy = 'Oldest';
  await kubectl('apply -f -', exported);
  expect(await refusal('apply --force -f -', exported)).toMatch(
    /\(Forbidden\).*remove metadata.resourceVersion/s,
  );
  expect((await kubectl.json('get machineset pool')).metadata.uid).toBe(exported.metadata.uid);
  await kubectl('delete machineset pool --cascade=orphan');
  await until('the owner to go', async () => !(await stack.list('Machine'))[0].metadata.ownerReferences);
  await expectOneInstanceEach(stack, 1);
});

test("OpenShift's everyday procedures, with oc", async () => {
  const oc = await ocFor(stack.endpoints.kubeconfig, stack.dataDir);
  onTestFinished(() => oc('delete infrastructure,mhc,machineautoscaler --all --wait=false'));
  const inProject = `-n ${NAMESPACE}`;
  await stack.apply(infrastructure(), machineSet('workers', { replicas: 0 }));
  expect(await oc('whoami')).toBe('drover-admin\n');
  expect(await oc('version')).toMatch(/Kubernetes Version: v1\.\S+\+drover/);
  expect(await oc(`project ${NAMESPACE}`)).toContain(NAMESPACE);
  expect(await oc('get -o jsonpath={.status.infrastructureName} infrastructure cluster')).toBe(CLUSTER_ID);

  // A new set from a copy of an existing one.
  const copy = parse(
    (await oc(`get machineset workers ${inProject} -o yaml`)).replaceAll('workers', 'infra'),
  );
  await oc('create -f -', { ...copy, metadata: { name: 'infra', namespace: NAMESPACE } });
  await oc(`scale --replicas=2 machinesets.machine.openshift.io infra ${inProject}`);
  const [kept, marked] = (await untilMachines(stack, 2, 'Provisioned')).map(({ metadata }) => metadata.name);
  expect(await oc(`get machinesets ${inProject}`)).toMatch(/^infra +2 +2 /m);

  await oc(
    `annotate machines.machine.openshift.io/${marked} ${inProject} machine.openshift.io/delete-machine=true`,
  );
  await oc(`scale --replicas=1 machineset infra ${inProject}`);
  await untilMachines(stack, 1);
  expect(await oc(`get machines ${inProject} -o wide`)).toMatch(
    new RegExp(`STATE +IMAGE\\n${kept} +Provisioned`),
  );

  // A change to the template reaches a Machine by its deletion.
  await oc(`edit machineset infra ${inProject}`, undefined, {
    KUBE_EDITOR: 'sed -i.bak s/m6i.large/m6i.xlarge/',
  });
  await oc(`delete machine ${kept} ${inProject}`);
  await untilMachines(stack, 1, 'Provisioned');
  expect(await oc(`describe machine ${inProject}`)).toMatch(
    /Instance Type: +m6i.xlarge[\s\S]+Normal +Create /,
  );
  expect(await oc(`get events ${inProject} --field-selector reason=DrainSkipped`)).toContain(
    `machine/${kept}`,
  );

  const items = [healthCheck('infra'), machineAutoscaler('infra', 1, 3)];
  await oc('apply -f -', { apiVersion: 'v1', kind: 'List', items });
  await oc(`${inProject} annotate mhc infra cluster.x-k8s.io/paused=`);
  expect(await oc(`get machineautoscaler ${inProject}`)).toMatch(/^infra +MachineSet +infra +1 +3 /m);
  const cpu = '{.metadata.annotations.capacity\\.cluster-autoscaler\\.kubernetes\\.io/cpu}';
  await oc(`wait machineset/infra ${inProject} --for=jsonpath=${cpu}=4`);
  await oc(`delete machineset infra workers ${inProject}`);
  await untilMachines(stack, 0);
});

test('OpenAPI v2 describes each kind, and passes an export', async () => {
  expect(await kubectl('explain machineset.spec --output plaintext-openapiv2')).toMatch(
    /replicas\s+<integer>\s+How many Machines/,
  );
  await kubectl('apply --server-side -f -', machineSet('workers'));
  await untilMachines(stack, 1, 'Provisioned');
  // Only a List is checked by kubectl itself.
  const exported = await kubectl.json('get machinesets,machines --show-managed-fields');
  await kubectl('create --dry-run=client -f -', exported);
  exported.items[0].spec.replica = 1;
  expect(await refusal('create --dry-run=client -f -', exported)).toContain('unknown field "replica"');
});

test('refusals name their cause', async () => {
  expect(await refusal('create -f -', machineSet('pool', { replicas: -1 }))).toContain(
    'The MachineSet "pool" is invalid: spec.replicas: must be at least 0',
  );
  expect(await refusal('apply -f -', machineSet('pool', { spec: { replica: 2 } }))).toContain(
    'unknown field "spec.replica"',
  );
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keys' }, stringData: { a: 'b' } };
  expect(await refusal('apply -f -', secret)).toContain('--secrets-dir');
  expect(await refusal('create secret generic keys --from-literal a=b')).toContain('--secrets-dir');

  const viewer = `--kubeconfig ${viewerKubeconfig(stack.dataDir)}`;
  await kubectl(`${viewer} get machinesets`);
  expect(await refusal(`${viewer} create -f -`, machineSet('pool'))).toContain(
    'User "drover-viewer" cannot create',
  );
  expect(await refusal('--token wrong get machinesets')).toContain('Unauthorized');
  expect(await stack.list('MachineSet')).toEqual([]);
});

test("users' manifests, in each way of sending them", async (context) => {
  needsShared(context, 'manifests');
  const files = readdirSync(sharedPath('manifests')).filter((name) => name.endsWith('.yaml'));
  const given = (names: string[]) => names.map((name) => `-f ${sharedPath(`manifests/${name}`)}`).join(' ');
  // kubectl itself refuses to apply an object that has only a generateName.
  const named = given(files.filter((name) => !name.includes('generate-name')));
  const kinds = 'machinesets,mhc,ma,ca';
  // Several files have the one ClusterAutoscaler, and undo each other.
  const generations = async () =>
    (await kubectl.json(`get ${named}`)).items.map(({ metadata, spec }) => [
      metadata.uid,
      metadata.name === 'default' ? spec : metadata.generation,
    ]);
  const clear = async () => {
    await kubectl(
      `patch ${given(['aws-control-plane-machine.yaml'])} --type merge -p {"spec":{"lifecycleHooks":null}}`,
    );
    await kubectl(`delete ${kinds},machines --all --wait=false`);
    await until('all to go', async () => (await kubectl(`get ${kinds},machines -o name`)) === '');
  };

  for (const apply of ['apply', 'apply --server-side']) {
    const first = await kubectl.attempt(`${apply} --validate=warn ${named}`);
    expect(first, first.stderr).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/Warning: .*throughput.*throughputMib/),
    });
    const before = await generations();
    expect(before.length).toBeGreaterThan(files.length);
    await kubectl(`${apply} --validate=warn ${named}`);
    expect(await generations()).toEqual(before);
    await clear();
  }
  for (const file of files) {
    await stack.delete('ClusterAutoscaler', 'default').catch(() => 'there is none');
    await kubectl(`create --validate=warn ${given([file])}`);
  }
  await kubectl(`apply ${given(['cluster-autoscaler-quoted.yaml'])}`);
  expect((await kubectl(`describe ${named}`)).match(/ObjectCreated/g)?.length).toBeGreaterThan(files.length);
  await clear();
  // OpenShift's schema knows every field of this one, outside the providerSpec.
  await kubectl(`apply --dry-run=server ${given(['aws-arm-gitops.yaml'])}`);
  expect(await stack.list('MachineSet')).toEqual([]);
});

test('an informer misses nothing across a restart, and does not list again', async () => {
  const path = `/apis/machine.openshift.io/v1beta1/namespaces/${NAMESPACE}/machinehealthchecks`;
  const check = (name: string, step: string) => healthCheck(name, {}, { step });
  await stack.apply(check('changed', '1'), check('deleted', '1'), check('untouched', '1'));

  const config = new KubeConfig();
  config.loadFromFile(stack.endpoints.kubeconfig);
  const api = await openKubeApi(stack.endpoints.kubeconfig, 10_000);
  let lists = 0;
  const informer = makeInformer(config, path, () => api.request('GET', path).finally(() => lists++));
  onTestFinished(() => informer.stop());
  const seen: string[] = [];
  for (const verb of ['add', 'update', 'delete'] as const)
    informer.on(verb, ({ metadata }) => seen.push(`${verb} ${metadata.name} ${metadata.annotations.step}`));
  const lost = new Promise((resolve) => informer.on('error', resolve));
  await informer.start();
  await stack.apply(check('changed', '2'));
  await until('the first update', () => seen.length === 4);

  await stack.kill('api');
  await lost;
  await stack.apply(check('changed', '3'), check('changed', '4'), check('fleeting', '1'));
  for (const name of ['fleeting', 'deleted']) await stack.delete('MachineHealthCheck', name);
  await stack.start('api');
  await informer.start();
  await stack.apply(check('later', '1'));

  await until('the last change', () => seen.includes('add later 1'));
  expect(seen.slice(3)).toEqual([
    ...['update changed 2', 'update changed 3', 'update changed 4'],
    ...['add fleeting 1', 'delete fleeting 1', 'delete deleted 1', 'add later 1'],
  ]);
  expect(lists).toBe(1);
});
