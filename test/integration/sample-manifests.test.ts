// Manifests in the shapes that users keep, through the CLI.
import { readdirSync } from 'node:fs';
import { beforeEach, expect, it } from 'vitest';
import { emptyFleet, expectOneInstanceEach, sharedStack, untilMachines } from '../support/fleet.js';
import { until } from '../support/index.js';
import { needsShared, sharedPath } from '../support/shared.js';

const stack = sharedStack({ metrics: false });

beforeEach((context) => needsShared(context, 'manifests'));

async function apply(file) {
  const result = await stack.cli(['apply', '-f', sharedPath(`manifests/${file}`)]);
  expect(result.code, result.stderr).toBe(0);
  return result;
}

const launched = async () => (await stack.cloud.liveInstances()).map(({ launch }) => launch);
const onlySet = async () => (await stack.list('MachineSet'))[0];

it('a console export: two Machines, on the default key and IOPS, and none ready', async () => {
  await apply('aws-console-export.yaml');
  await expectOneInstanceEach(stack, 2);
  for (const { BlockDeviceMapping } of await launched()) {
    expect(BlockDeviceMapping[0].Ebs).toEqual({
      Encrypted: 'true',
      VolumeSize: '120',
      VolumeType: 'gp3',
      DeleteOnTermination: 'true',
    });
  }
  const { status, metadata } = await onlySet();
  expect(status).toMatchObject({ replicas: 2, observedGeneration: 1 });
  expect(status.readyReplicas).toBeUndefined();
  expect(metadata.uid).not.toMatch(/^5e1f0000/);
});

it('a legacy list: two sets and one Machine, with the retired field pruned', async () => {
  expect((await apply('aws-legacy-list.yaml')).stderr).toContain('versions');
  await expectOneInstanceEach(stack, 1);
  const sets = await stack.list('MachineSet');
  expect(sets.map(({ spec }) => spec.replicas)).toEqual([1, 0]);
  expect(JSON.stringify(sets.map(({ spec }) => spec))).not.toMatch(/versions|creationTimestamp/);
});

it('a GitOps file: one replica, a warning for a misspelt field, and a count that a second apply leaves', async () => {
  expect((await apply('aws-arm-gitops.yaml')).stderr).toMatch(/throughput.*throughputMib/);
  await expectOneInstanceEach(stack, 1);
  expect((await launched())[0].BlockDeviceMapping[0].Ebs).not.toHaveProperty('Throughput');
  await stack.scale((await onlySet()).metadata.name, 3);
  expect((await apply('aws-arm-gitops.yaml')).stdout).not.toMatch(/configured|created/);
  await expectOneInstanceEach(stack, 3);
});

it('a GPU set at zero: capacity from the instance type, and no IOPS for gp2', async () => {
  await apply('aws-gpu-from-zero.yaml');
  await until(
    'the capacity',
    async () => (await onlySet()).metadata.annotations['machine.openshift.io/GPU'] === '1',
  );
  expect(await stack.list('Machine')).toEqual([]);
  await stack.scale((await onlySet()).metadata.name, 1);
  await expectOneInstanceEach(stack, 1);
  const [{ BlockDeviceMapping, NetworkInterface }] = await launched();
  expect(BlockDeviceMapping[0].Ebs).not.toHaveProperty('Iops');
  expect(NetworkInterface[0].SecurityGroupId).toHaveLength(2);
});

it('a numeric spot price: two interruptible Machines with names of their own', async () => {
  await apply('aws-spot-numeric-price.yaml');
  for (const { metadata } of await expectOneInstanceEach(stack, 2)) {
    expect(metadata.name).toMatch(/^demo-7k2pq-spot-us-east-2c-/);
    expect(metadata.labels['machine.openshift.io/interruptible-instance']).toBe('');
  }
  expect((await launched())[0].InstanceMarketOptions.SpotOptions.MaxPrice).toBe('0.07');
});

it('a printed Machine whose instance is not there fails, and its hook holds its deletion', async () => {
  await apply('aws-control-plane-machine.yaml');
  const [{ metadata }] = await untilMachines(stack, 1, 'Failed');
  await stack.delete('Machine', metadata.name);
  const [deleting] = await untilMachines(stack, 1, 'Deleting');
  expect(deleting.status.conditions[0]).toMatchObject({ type: 'Drainable', reason: 'HookPresent' });
  await stack.apply({ ...deleting, spec: { ...deleting.spec, lifecycleHooks: {} } });
  await untilMachines(stack, 0);
  expect(await stack.cloud.requests({ action: 'RunInstances' })).toEqual([]);
});

it('every file is accepted', async () => {
  const files = readdirSync(sharedPath('manifests')).filter(
    (name) => name.endsWith('.yaml') && !name.includes('control-plane'),
  );
  expect(files.length).toBeGreaterThan(10);
  const { code, stderr } = await stack.cli([
    'apply',
    ...files.flatMap((file) => ['-f', sharedPath(`manifests/${file}`)]),
  ]);
  expect(code, stderr).toBe(0);
  expect(await stack.list('MachineHealthCheck')).toHaveLength(2);
  expect(await stack.list('ClusterAutoscaler')).toHaveLength(1);
  await emptyFleet(stack);
});
