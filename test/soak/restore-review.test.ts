// Strays, backup and restore on both clouds. The tests share a fleet, and run in order.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { DEMO_SECRETS } from '../../cli/up/demo.js';
import { AWS, AZURE, CLOUDS, withClouds } from '../support/clouds.js';
import { instanceIdOf, metric, untilMachines, untilResyncs } from '../support/fleet.js';
import { startStack, until } from '../support/index.js';
import { CLUSTER_ID, GROUP, LOCATION, REGION } from '../support/manifests.js';
import { cloudWrites } from '../support/writes.js';

let stack;

beforeAll(async () => {
  stack = await startStack(withClouds(CLOUDS));
});
afterAll(() => stack?.stop());

const nameOf = ({ metadata }) => metadata.name;
const liveIds = async () => (await stack.cloud.liveInstances()).map(({ id }) => id.toLowerCase()).sort();
const idsOf = (machines) => machines.map((each) => instanceIdOf(each).toLowerCase()).sort();
const json = async (...args) => JSON.parse((await stack.cli([...args, '-o', 'json'])).stdout);
const ofType = (findings, type) => findings.filter((each) => each.type === type).map(({ name }) => name);

it('lists the strays of sets at 0 replicas, and none on a failed read', async () => {
  await stack.apply(AWS.machineSet('aws', { replicas: 0 }), AZURE.machineSet('azure', { replicas: 0 }));
  const tags = { [`kubernetes.io/cluster/${CLUSTER_ID}`]: 'owned', Name: 'by-hand' };
  const ec2 = await stack.cloud.seedInstance({ region: REGION, tags });
  const foreign = await stack.cloud.seedInstance({
    region: REGION,
    tags: { 'kubernetes.io/cluster/other': 'owned' },
  });
  const vm = await stack.cloud.seedAzureInstance({
    name: 'old',
    region: LOCATION,
    resourceGroup: GROUP,
    subscription: DEMO_SECRETS['azure-cloud-credentials'].azure_subscription_id,
    tags: { [`kubernetes.io_cluster.${CLUSTER_ID}`]: 'owned' },
  });
  await until('two strays', async () => (await metric(stack, 'drover_strays', { released: 'false' })) === 2);
  expect(await metric(stack, 'drover_stray_info', { id: ec2.id, provider: 'aws' })).toBe(1);

  // Its NIC and its disk stay.
  await stack.cloud.terminateInstance(vm.id);
  await until('the NIC', () => metric(stack, 'drover_stray_info', { kind: 'NetworkInterface' }));
  await stack.cloud.addFault({ kind: 'error', action: 'DescribeInstances', code: 'InternalError' });
  const failed = await stack.cli(['get', 'strays']);
  expect(failed.stdout).toMatch(
    /^KIND .*\nDisk +old_OSDisk +Unclaimed .*\nNetworkInterface +old-nic +Unclaimed .*\n$/,
  );
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/cannot read aws.*InternalError/) });
  expect(await metric(stack, 'drover_stray_info', { id: ec2.id })).toBe(1);

  await stack.cloud.clearFaults();
  for (const { id } of [ec2, foreign]) await stack.cloud.terminateInstance(id);
  await until('only those two', async () => (await metric(stack, 'drover_strays')) === 2);
});

it('launches and terminates nothing before the confirmation, and nothing twice after it', async () => {
  await Promise.all(CLOUDS.map(({ name }) => stack.scale(name, 2)));
  const before = await untilMachines(stack, 4);
  // These wait for a secret at the time of the backup, and get their VMs afterwards.
  const late = (cloud) =>
    cloud.machine(`late-${cloud.name}`, { providerSpec: cloud.spec({ userDataSecret: { name: 'late' } }) });
  await stack.apply(...CLOUDS.map(late));
  const file = join(stack.dataDir, 'fleet.backup');
  expect(await stack.cli(['backup', file])).toMatchObject({ code: 0 });
  expect(statSync(file).mode & 0o777).toBe(0o600);

  stack.writeSecret('late', { userData: 'x' });
  await Promise.all(CLOUDS.map(({ name }) => stack.scale(name, 4)));
  await untilMachines(stack, 10);
  const ended = [before[0], before[2]];
  for (const each of ended) await stack.delete('Machine', nameOf(each));
  await Promise.all(CLOUDS.map(({ name }) => stack.scale(name, 3)));
  const after = await untilMachines(stack, 8);
  await until('the names', async () =>
    (await stack.cloud.liveInstances({ cloud: 'aws' })).every(({ tags }) => tags.Name),
  );
  const running = await liveIds();
  expect(running).toEqual(idsOf(after));
  const held = idsOf(before).filter((id) => running.includes(id));
  const found = idsOf(after.filter((each) => nameOf(each).startsWith('late')));
  const since = running.filter((id) => !held.includes(id) && !found.includes(id));
  const gone = before.filter((each) => !held.includes(instanceIdOf(each).toLowerCase())).map(nameOf);
  expect(since.length).toBeGreaterThan(1);

  expect((await stack.cli(['restore', file, '--replace'])).stderr).toContain('stop them first');
  await Promise.all([stack.kill('machine-controller'), stack.kill('metrics')]);
  await stack.cloud.clearRequests();
  expect(await stack.cli(['restore', file, '--replace'])).toMatchObject({ code: 0, stderr: '' });
  await Promise.all([stack.start('machine-controller'), stack.start('metrics')]);
  await untilResyncs(stack, 2);
  expect(await metric(stack, 'drover_restore_unconfirmed')).toBe(1);

  await stack.cloud.addFault({ kind: 'error', ...AZURE.onList, code: 'InternalServerError', status: 500 });
  const refused = await stack.cli(['restore', '--confirm']);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot read azure') });
  await stack.cloud.clearFaults();
  await stack.kill('machine-controller');
  await stack.start('machine-controller');
  await untilResyncs(stack, 2);
  expect(await cloudWrites(stack)).toEqual([]);

  const { differences, pending, confirmed } = await json('restore', '--confirm');
  expect(confirmed).toBe(true);
  expect(pending).toEqual([]);
  expect(ofType(differences, 'vm-gone')).toEqual(gone);
  expect(ofType(differences, 'vm-found')).toEqual(['late-aws', 'late-azure']);
  const strayVms = differences
    .filter(({ kind }) => kind === 'Instance')
    .map(({ name }) => name.toLowerCase());
  expect(strayVms.sort()).toEqual(since);

  await untilResyncs(stack, 2);
  const lates = (await stack.list('Machine')).filter((each) => nameOf(each).startsWith('late'));
  expect(idsOf(lates)).toEqual(found);
  expect(await liveIds()).toEqual(running);
  expect(await cloudWrites(stack)).toEqual([]);

  // Drover acts again, and still leaves the strays alone.
  for (const each of lates) await stack.delete('Machine', nameOf(each));
  await untilMachinesGone(lates);
  expect(await liveIds()).toEqual(running.filter((id) => !found.includes(id)));
  const strays = (await json('get', 'strays')).items.filter(({ kind }) => kind === 'Instance');
  expect(strays.map(({ id }) => id.toLowerCase()).sort()).toEqual(since);
}, 180_000);

const untilMachinesGone = (machines) =>
  until('the Machines to go', async () =>
    (await stack.list('Machine')).every((each) => !machines.map(nameOf).includes(nameOf(each))),
  );
