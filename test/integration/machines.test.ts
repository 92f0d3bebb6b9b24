// Machines and MachineSets as users see them.
import { expect, it } from 'vitest';
import {
  conditionOf,
  expectOneInstanceEach,
  instanceIdOf,
  sharedStack,
  untilMachines,
  untilResyncs,
} from '../support/fleet.js';
import { awsProviderSpec, machine, machineSet, REGION, until } from '../support/index.js';

const stack = sharedStack({ metrics: false, env: { DROVER_RESYNC: '400ms' } });

const KEY = 'machine.openshift.io';
const hook = [{ name: 'Backup', owner: 'test-suite' }];
const names = (machines) => machines.map(({ metadata }) => metadata.name);

it("a set's Machine carries what the provider writes", async () => {
  const providerSpec = awsProviderSpec({ instanceType: 'm6g.xlarge', spotMarketOptions: {} });
  const [{ object }] = await stack.apply(machineSet('spot', { providerSpec }));
  const [each] = await untilMachines(stack, 1);
  const [instance] = await stack.cloud.liveInstances();

  expect(each).toMatchObject({
    metadata: {
      generateName: 'spot-',
      finalizers: ['machine.machine.openshift.io'],
      ownerReferences: [{ kind: 'MachineSet', name: 'spot', uid: object.uid, controller: true }],
      annotations: { [`${KEY}/instance-state`]: 'running' },
      labels: {
        [`${KEY}/region`]: REGION,
        [`${KEY}/zone`]: `${REGION}a`,
        [`${KEY}/instance-type`]: 'm6g.xlarge',
        [`${KEY}/interruptible-instance`]: '',
      },
    },
    spec: {
      providerID: `aws:///${REGION}a/${instance.id}`,
      metadata: { labels: { [`${KEY}/interruptible-instance`]: '' } },
    },
    status: {
      addresses: [
        { type: 'InternalIP', address: instance.privateIp },
        { type: 'InternalDNS', address: instance.privateDnsName },
        { type: 'Hostname', address: instance.privateDnsName },
      ],
      conditions: ['Drainable', 'InstanceExists', 'Terminable'].map((type) => ({ type, status: 'True' })),
      providerStatus: {
        instanceId: instance.id,
        instanceState: 'running',
        conditions: [{ type: 'MachineCreation', status: 'True', reason: 'MachineCreationSucceeded' }],
      },
    },
  });
  await expect
    .poll(() => stack.get('MachineSet', 'spot'))
    .toMatchObject({
      metadata: {
        annotations: {
          [`${KEY}/vCPU`]: '4',
          [`${KEY}/memoryMb`]: '16384',
          [`${KEY}/GPU`]: '0',
          'capacity.cluster-autoscaler.kubernetes.io/labels': 'kubernetes.io/arch=arm64',
        },
      },
      status: { replicas: 1, fullyLabeledReplicas: 1, observedGeneration: 1 },
    });

  await stack.cloud.stopInstance(instance.id);
  await until(
    'the new state',
    async () => (await stack.list('Machine'))[0].status.providerStatus.instanceState === 'stopped',
  );
  await untilMachines(stack, 1);
});

it('a scale-down takes the marked Machine, and a file without replicas leaves the count', async () => {
  await stack.apply(machineSet('pool', { replicas: 3, spec: { deletePolicy: 'Oldest' } }));
  const [first, marked, last] = await untilMachines(stack, 3);
  marked.metadata.annotations[`${KEY}/delete-machine`] = 'true';
  await stack.apply(marked);
  await stack.scale('pool', 2);
  await stack.apply(machineSet('pool', { replicas: undefined, spec: { deletePolicy: 'Oldest' } }));
  expect(names(await expectOneInstanceEach(stack, 2))).toEqual(names([first, last]));

  const deletion = (await stack.history('Machine', marked.metadata.name)).find(
    ({ type }) => type === 'DeletionRequested',
  );
  expect(deletion.cause).toBe('scale-down (pool)');
});

it('Machines orphaned by one set are adopted by the next, and go with it', async () => {
  await stack.apply(machineSet('pool', { replicas: 2 }));
  const before = await untilMachines(stack, 2);
  await stack.delete('MachineSet', 'pool', 'orphan');
  const [{ object }] = await stack.apply(machineSet('pool', { replicas: 2 }));
  await until('the adoption', async () => (await stack.get('MachineSet', 'pool')).status.replicas === 2);
  const after = await expectOneInstanceEach(stack, 2);
  expect(names(after)).toEqual(names(before));
  expect(after.map(({ metadata }) => metadata.ownerReferences.map(({ uid }) => uid))).toEqual([
    [object.uid],
    [object.uid],
  ]);

  await stack.delete('MachineSet', 'pool', 'foreground');
  await until('the set to go', async () => !(await stack.get('MachineSet', 'pool')));
  expect(await stack.list('Machine')).toEqual([]);
  expect(await stack.cloud.liveInstances()).toEqual([]);
});

it('a pre-terminate hook holds the instance until it is removed, and none can be added meanwhile', async () => {
  await stack.apply(machine('hooked', { spec: { lifecycleHooks: { preTerminate: hook } } }));
  await untilMachines(stack, 1);
  await stack.delete('Machine', 'hooked');
  await untilResyncs(stack, 2);
  const [deleting] = await untilMachines(stack, 1, 'Deleting');
  expect(conditionOf(deleting, 'Terminable')).toMatchObject({
    status: 'False',
    reason: 'HookPresent',
    severity: 'Warning',
  });
  expect(await stack.cloud.liveInstances()).toHaveLength(1);
  await expect(
    stack.apply(machine('hooked', { spec: { lifecycleHooks: { preDrain: hook } } })),
  ).rejects.toThrow(/lifecycleHooks/);

  await stack.apply(machine('hooked'));
  await untilMachines(stack, 0);
});

it('a Machine with a providerID takes its instance over, joins its load balancer, and honours its hook', async () => {
  const targetGroups = [{ name: 'by-address', targetType: 'ip' }];
  await stack.cloud.seedLoadBalancer({ region: REGION, name: 'internal', type: 'network', targetGroups });
  const { id, privateIp } = await stack.cloud.seedInstance({ region: REGION, zone: `${REGION}b` });
  const targets = async () =>
    (await stack.cloud.loadBalancers()).find(({ name }) => name === 'internal').targetGroups[0].targets;
  const providerSpec = awsProviderSpec({ loadBalancers: [{ name: 'internal', type: 'network' }] });
  const providerID = `aws:///${REGION}b/${id}`;
  await stack.apply(
    machine('master', { providerSpec, spec: { providerID, lifecycleHooks: { preDrain: hook } } }),
  );

  expect(instanceIdOf((await expectOneInstanceEach(stack, 1))[0])).toBe(id);
  await until('the target', async () => JSON.stringify(await targets()).includes(privateIp));
  await stack.delete('Machine', 'master');
  await untilResyncs(stack, 2);
  expect(await stack.cloud.liveInstances()).toHaveLength(1);

  await stack.apply(machine('master', { providerSpec }));
  await untilMachines(stack, 0);
  expect(await targets()).toEqual([]);
  expect(await stack.cloud.requests({ action: 'RunInstances' })).toEqual([]);
});

it('a Machine whose providerID names no instance fails, and nothing is launched', async () => {
  await stack.apply(machine('ghost', { spec: { providerID: `aws:///${REGION}a/i-0123456789abcdef0` } }));
  const [{ status }] = await untilMachines(stack, 1, 'Failed');
  expect(status.errorMessage).toContain('i-0123456789abcdef0');
  expect(await stack.cloud.requests({ action: 'RunInstances' })).toEqual([]);
});

it('a reused name is a new Machine with a new instance, and its history has both', async () => {
  await stack.apply(machine('again.example'));
  const [first] = await untilMachines(stack, 1);
  await stack.delete('Machine', 'again.example');
  await untilMachines(stack, 0);
  await stack.apply(machine('again.example'));
  const [second] = await expectOneInstanceEach(stack, 1);

  expect(second.metadata.uid).not.toBe(first.metadata.uid);
  const held = (await stack.history('Machine', 'again.example')).filter(
    ({ type }) => type === 'InstanceLaunched',
  );
  expect(held.map(({ summary }) => summary)).toEqual(
    [first, second].map(({ spec }) => `holds ${spec.providerID}`),
  );
});

it('an export that lists a set before its Machines launches and ends nothing', async () => {
  const { id } = await stack.cloud.seedInstance({ region: REGION });
  const labels = { [`${KEY}/cluster-api-machineset`]: 'imported' };
  const items = [
    machineSet('imported'),
    machine('imported-a', { labels, spec: { providerID: `aws:///${id}` } }),
  ];
  const stdin = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  expect(await stack.cli(['apply', '-f', '-', '--wait'], { stdin })).toMatchObject({ code: 0 });
  expect(names(await expectOneInstanceEach(stack, 1))).toEqual(['imported-a']);
  expect((await stack.history('MachineSet', 'imported')).map(({ type }) => type)).not.toContain(
    'MachinesPlanned',
  );
});

it('a changed tag reaches the running instance', async () => {
  await stack.apply(machine('retagged'));
  await untilMachines(stack, 1);
  await stack.apply(
    machine('retagged', { providerSpec: awsProviderSpec({ tags: [{ name: 'team', value: 'new' }] }) }),
  );
  await until('the tag', async () => (await stack.cloud.liveInstances())[0].tags.team === 'new');
  expect(await stack.cloud.requests({ action: 'RunInstances' })).toHaveLength(1);
});
