// The guards, through the CLI, kubectl and a terminal.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { sharedStack, untilCondition, untilMachines } from '../support/fleet.js';
import { machine, machineSet, NAMESPACE, until } from '../support/index.js';
import { type Kubectl, kubectlFor } from '../support/kubectl.js';
import { atTerminal } from '../support/terminal.js';

const ROLE = 'machine.openshift.io/cluster-api-machine-role';
const MACHINES = `/apis/machine.openshift.io/v1beta1/namespaces/${NAMESPACE}/machines`;

const stack = sharedStack({ also: ['api'] });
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
  await kubectl(`annotate machine ${name} drover.dev/protect=true`);
  const attempts = await Promise.all([
    kubectl.attempt(`delete machine ${name} --dry-run=server`),
    kubectl.attempt('replace --force -f -', machine(name)),
    kubectl.attempt('delete machineset pool'),
    kubectl.attempt(`delete --raw ${MACHINES}`),
  ]);
  for (const each of attempts) expect(each).toEqual(refusal(/Forbidden.*protected/));
  await expect(stack.delete('Machine', name)).rejects.toThrow('FAILED_PRECONDITION');

  await stack.scale('pool', 0);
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

test.runIf(process.platform === 'linux')('at a terminal, a large change is asked about', async () => {
  const typed = (command: string, keys?: string) => atTerminal(stack.dataDir, command, keys);
  await stack.apply(machineSet('a', { replicas: 6 }), machineSet('b', { replicas: 5 }));
  await untilMachines(stack, 11);
  writeFileSync(join(stack.dataDir, 'big.json'), JSON.stringify(machineSet('big', { replicas: 101 })));

  const declined = await Promise.all([
    typed('drover delete machinesets --all', '\n'),
    typed('drover scale machinesets --all --replicas 0', '\x03'),
    typed('drover apply -f big.json', '\x04'),
    typed('cat big.json | drover apply -f -', 'no\n'),
  ]);
  expect(declined.map(({ code, screen }) => [code, /This would (.*)\. Go on/.exec(screen)?.[1]])).toEqual([
    [1, 'end 11 VMs'],
    [130, 'end 11 VMs'],
    [1, 'start 101 VMs'],
    [1, 'start 101 VMs'],
  ]);
  expect(await typed('drover apply -f big.json --dry-run')).toMatchObject({ code: 0 });
  expect((await stack.list('MachineSet')).map(({ spec }) => spec.replicas)).toEqual([6, 5]);

  const goesAhead = async (command: string, keys?: string) => {
    const { code, screen } = await typed(command, keys);
    expect([code, screen.includes('Go on?')]).toEqual([0, keys !== undefined]);
    await stack.scale('a', 6);
    await stack.scale('b', 5);
  };
  const empty = {
    apiVersion: 'v1',
    kind: 'List',
    items: ['a', 'b'].map((name) => machineSet(name, { replicas: 0 })),
  };
  writeFileSync(join(stack.dataDir, 'empty.json'), JSON.stringify(empty));
  for (const [command, keys] of [
    ['cat empty.json | drover apply -f -', 'y\n'],
    ['drover scale machinesets --all --replicas 0 --yes'],
    ['drover scale machinesets --all --replicas 0 < /dev/null'],
  ]) {
    const before = (await stack.list('Machine')).map(({ metadata }) => metadata.name);
    await goesAhead(command, keys);
    const after = await untilMachines(stack, 11);
    expect(after.filter(({ metadata }) => before.includes(metadata.name))).toEqual([]);
  }
  const ten = (await stack.list('Machine')).slice(1).map(({ metadata }) => metadata.name);
  await goesAhead(`drover delete machine ${ten.join(' ')}`);
});
