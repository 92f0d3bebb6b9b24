import { beforeAll, expect, test } from 'vitest';
import { sharedStack, untilCondition, untilMachines } from '../support/fleet.js';
import { machine, machineSet, NAMESPACE, until } from '../support/index.js';
import { type Kubectl, kubectlFor } from '../support/kubectl.js';

const ROLE = 'machine.openshift.io/cluster-api-machine-role';
const MACHINES = `/apis/machine.openshift.io/v1beta1/namespaces/${NAMESPACE}/machines`;

const stack = sharedStack({ also: ['api'], metrics: false });
let kubectl: Kubectl;

beforeAll(async () => {
  kubectl = await kubectlFor(stack.endpoints.kubeconfig, stack.dataDir);
});

const drover = (command: string) => stack.cli(command.split(' '));
const deleting = async () =>
  (await stack.list('Machine')).filter(({ metadata }) => metadata.deletionTimestamp);
const refusal = (text: RegExp) => ({ code: 1, stdout: '', stderr: expect.stringMatching(text) });

test('the control plane keeps its majority, until a teardown is asked for', async () => {
  await stack.apply(machineSet('masters', { replicas: 3, labels: { [ROLE]: 'master' } }), machine('worker'));
  await until('four VMs to run', async () => {
    const states = (await stack.list('Machine')).map(({ status }) => status.providerStatus?.instanceState);
    return states.filter((state) => state === 'running').length === 4;
  });
  const [whole, dryRun, set, collection] = await Promise.all([
    drover('delete machines --all'),
    drover(`delete machines -l ${ROLE}=master --dry-run`),
    kubectl.attempt('delete machineset masters'),
    kubectl.attempt(`delete --raw ${MACHINES}`),
  ]);
  expect(whole).toEqual(refusal(/majority.*nothing was deleted, since 3 of 4/s));
  expect(dryRun).toEqual(refusal(/majority/));
  expect(set).toEqual(refusal(/Forbidden.*majority/));
  expect(collection).toEqual(refusal(/Forbidden.*nothing was deleted/));
  expect(await deleting()).toEqual([]);

  await stack.delete('MachineSet', 'masters', 'orphan');
  const masters = await stack.list('Machine', `${ROLE}=master`);
  await Promise.allSettled(masters.map(({ metadata }) => stack.delete('Machine', metadata.name)));
  await until('one to go', async () => (await stack.list('Machine')).length === 3);
  for (const { metadata } of await deleting())
    await untilCondition(stack, metadata.name, 'Drained', '1 of 2');
  expect(await stack.cloud.liveInstances()).toHaveLength(3);

  await kubectl(`label machines --all ${ROLE}-`);
  const left = (await stack.list('Machine')).filter(({ metadata }) => metadata.name !== 'worker');
  expect(left.map(({ metadata }) => metadata.annotations['drover.dev/control-plane'])).toEqual([
    'true',
    'true',
  ]);

  await kubectl('annotate machines --all drover.dev/allow-quorum-loss=true');
  expect((await drover('delete machines --all --wait')).code).toBe(0);
  expect(await stack.cloud.liveInstances()).toEqual([]);
});

test('a protected Machine outlasts every delete, and a scale-down until it is freed', async () => {
  await stack.apply(machineSet('pool', { replicas: 2 }));
  const [
    {
      metadata: { name },
    },
  ] = await untilMachines(stack, 2);
  expect(await kubectl.attempt(`annotate machine ${name} drover.dev/protect=yes`)).toEqual(refusal(/"true"/));
  const unquoted = machine('unquoted', { annotations: { 'drover.dev/protect': true } });
  const applies = await Promise.all([
    ...['apply', 'apply --server-side', 'create'].map((verb) => kubectl.attempt(`${verb} -f -`, unquoted)),
    stack.cli(['apply', '-f', '-'], { stdin: JSON.stringify(unquoted) }),
  ]);
  for (const each of applies) expect(each).toEqual(refusal(/annotations/));
  await kubectl(`annotate machine ${name} drover.dev/protect=true`);
  const attempts = await Promise.all([
    kubectl.attempt(`delete machine ${name} --dry-run=server`),
    kubectl.attempt('replace --force -f -', machine(name)),
    kubectl.attempt('delete machineset pool'),
    kubectl.attempt(`delete --raw ${MACHINES}`),
  ]);
  for (const each of attempts) expect(each).toEqual(refusal(/Forbidden.*protected/));
  await expect(stack.delete('Machine', name)).rejects.toThrow('FAILED_PRECONDITION');

  expect((await drover('scale machineset pool --replicas 0')).stderr).toMatch(`does not remove ${name}`);
  expect((await untilMachines(stack, 1))[0].metadata.name).toBe(name);
  await kubectl(`annotate machine ${name} drover.dev/protect-`);
  await untilMachines(stack, 0);
});

test('a set whose Machines are going cannot orphan them', async () => {
  const lifecycleHooks = { preTerminate: [{ name: 'hold', owner: 'test' }] };
  await stack.apply(machineSet('pool', { machineSpec: { lifecycleHooks } }));
  const [{ metadata }] = await untilMachines(stack, 1);
  await stack.delete('MachineSet', 'pool', 'foreground');
  const command = 'delete machineset pool --cascade=orphan';
  for (const each of await Promise.all([drover(command), kubectl.attempt(command)]))
    expect(each).toEqual(refusal(/cannot be orphaned/));
  await kubectl(`patch machine ${metadata.name} --type=merge -p {"spec":{"lifecycleHooks":null}}`);
});
