// Newer images and `drover rollout`, as users see them.
import { describe, expect, it } from 'vitest';
import { Purpose } from '../../libs/gen/drover/v1/cloud.js';
import { conditionOf, sharedStack, untilMachines } from '../support/fleet.js';
import { awsProviderSpec, azureProviderSpec, machineSet, REGION, until } from '../support/index.js';

const stack = sharedStack({ clouds: ['aws', 'azure'], env: { DROVER_RESYNC: '300ms' } });

const ROLLING = { 'drover.dev/rollout-strategy': 'RollingUpdate' };
const FOLLOWING = { ...ROLLING, 'drover.dev/follow-image': 'true' };
const GALLERY =
  '/subscriptions/00000000-0000-0000-0000-000000000009/resourceGroups/images/providers/Microsoft.Compute/galleries/ours/images/node';
const PATIENT = { timeoutMs: 90_000 };

const rollout = (...args) => stack.cli(['rollout', ...args]);
const imagesOf = (machines) => machines.map(({ status }) => status.providerStatus?.imageId);
const readSet = () => stack.get('MachineSet', 'pool');

const onAws = (family) => ({
  providerSpec: awsProviderSpec({ ami: { filters: [{ name: 'name', values: [`${family}-v*`] }] } }),
  async publish(version, rest = {}) {
    const creationDate = new Date(Date.UTC(2020, version)).toISOString();
    return (
      await stack.cloud.seedImage({ region: REGION, name: `${family}-v${version}`, creationDate, ...rest })
    ).id;
  },
});
const onAzure = (image, stem) => ({
  providerSpec: azureProviderSpec({ image }),
  async publish(version) {
    const id = `${stem}1.${version}.0`;
    await stack.cloud.seedAzure('images', { id });
    return id;
  },
});

function untilAllRun(image, count) {
  const check = async () => {
    expect(imagesOf(await stack.list('Machine'))).toEqual(Array(count).fill(image));
    expect((await stack.cloud.liveInstances()).map(({ imageId }) => imageId)).toEqual(
      Array(count).fill(image),
    );
    return true;
  };
  return until(`${count} Machines on ${image}`, check, PATIENT);
}

it('launches from the image that was published a moment ago, with one look-up for a large launch', async () => {
  const { providerSpec, publish } = onAws('fresh');
  const first = await publish(1);
  await stack.apply(machineSet('pool', { providerSpec, replicas: 40 }));
  await untilAllRun(first, 40);
  const count = async (action) => (await stack.cloud.requests({ action })).length;
  expect(await count('DescribeImages')).toBeLessThanOrEqual(await count('RunInstances'));
  expect(await count('DescribeImages')).toBeLessThan(5);
  await stack.scale('pool', 1);
  const [old] = await untilMachines(stack, 1);
  expect((await stack.callEvents()).filter(({ purpose }) => purpose === Purpose.IMAGE)).toEqual([]);

  const second = await publish(2);
  await stack.delete('Machine', old.metadata.name);
  await untilAllRun(second, 1);

  expect(await rollout('restart', 'machineset/pool')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has not opted in'),
  });
  await stack.apply(machineSet('pool', { providerSpec, replicas: 2, annotations: ROLLING }));
  await untilMachines(stack, 2);
  const third = await publish(3);
  expect((await rollout('restart', 'machineset', 'pool')).stdout).toContain('pool restarted');
  expect(await rollout('status', 'machineset/pool')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('successfully rolled out'),
  });
  expect(imagesOf(await stack.list('Machine'))).toEqual([third, third]);
  expect((await stack.cli(['get', 'machines,machinesets', '-o', 'wide'])).stdout).toMatch(
    new RegExp(`IMAGE\\n.*${third}\\n.*UP-TO-DATE\\n.* 2\\n`, 's'),
  );
}, 180_000);

describe.each([
  ['AMI filters', onAws('followed')],
  ['a marketplace image', onAzure({ publisher: 'a', offer: 'b', sku: 'c', version: 'latest' }, 'a:b:c:')],
  ['a gallery image', onAzure({ resourceID: GALLERY }, `${GALLERY}/versions/`)],
])('a set with %s', (_, { providerSpec, publish }) => {
  it('shows a newer image, and follows it when asked', async () => {
    const first = await publish(9);
    await stack.apply(machineSet('pool', { providerSpec, replicas: 2, annotations: ROLLING }));
    await untilAllRun(first, 2);
    const second = await publish(10);
    await until(
      'the newer image to show',
      async () => conditionOf(await readSet(), 'ImageUpToDate')?.status === 'False',
      PATIENT,
    );
    expect(conditionOf(await readSet(), 'ImageUpToDate').message).toContain(second);
    expect(imagesOf(await stack.list('Machine'))).toEqual([first, first]);
    const lookUps = (await stack.callEvents()).filter(({ purpose }) => purpose === Purpose.IMAGE);
    expect(lookUps.at(-1).objects).toMatchObject([{ uid: (await readSet()).metadata.uid }]);

    await stack.apply(machineSet('pool', { providerSpec, replicas: 2, annotations: FOLLOWING }));
    await untilAllRun(second, 2);
    expect(conditionOf(await readSet(), 'ImageUpToDate').status).toBe('True');
  }, 180_000);
});

it('pauses, resumes, fails on a stall, and undoes only the template', async () => {
  const pool = (overrides, replicas) =>
    machineSet('pool', { replicas, annotations: ROLLING, providerSpec: awsProviderSpec(overrides) });
  await stack.apply(pool({}, 1));
  await untilMachines(stack, 1);
  const { template } = (await readSet()).spec;
  expect((await rollout('undo', 'machineset/pool')).stderr).toContain('no earlier template');

  expect((await rollout('pause', 'machineset/pool')).stdout).toContain('pool paused');
  await stack.scale('pool', 2);
  const before = await untilMachines(stack, 2);
  await stack.apply(pool({ ami: { id: 'ami-nonsense' } }, 2));
  expect(await rollout('status', 'machineset/pool', '--watch=false')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('paused'),
  });
  expect(await stack.list('Machine')).toHaveLength(2);
  await rollout('resume', 'machineset/pool');
  expect(await rollout('status', 'machineset/pool')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('InvalidAMIID.Malformed'),
  });

  expect((await rollout('history', 'machineset/pool')).stdout).toMatch(
    /^REVISION.*\n1 .*\n3 .* ami\.id .*\n$/,
  );
  expect((await rollout('history', 'machineset/pool', '--revision', '3')).stdout).toContain(
    'id: ami-nonsense',
  );
  expect((await rollout('undo', 'machineset/pool', '--to-revision=2')).stderr).toContain(
    'no revision 2, only 1, 3',
  );
  expect(await rollout('undo', 'machineset/pool')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('rolled back to revision 1'),
  });
  expect((await rollout('status', 'machineset/pool')).code).toBe(0);
  expect((await readSet()).spec).toEqual(expect.objectContaining({ replicas: 2, template }));
  const uids = (machines) => machines.map(({ metadata }) => metadata.uid);
  expect(uids(await stack.list('Machine'))).toEqual(uids(before));
}, 240_000);

it('undoes to a template whose own commit has been compacted', async () => {
  const pool = (instanceType) =>
    machineSet('pool', {
      replicas: 0,
      annotations: ROLLING,
      providerSpec: awsProviderSpec({ instanceType }),
    });
  const restart = async (env?) => {
    await stack.kill('machine-controller');
    await stack.start('machine-controller', env);
  };
  await stack.apply(pool('m6i.large'));
  await stack.apply(pool('m6i.xlarge'));
  const { template } = (await readSet()).spec;
  await restart({ DROVER_HISTORY_RETENTION: '1s', DROVER_COMPACT_EVERY: '500ms' });
  const onlyCompacted = async () =>
    /^REVISION.*\n2 +before .*\n$/.test((await rollout('history', 'machineset/pool')).stdout);
  await until('both templates to be compacted', onlyCompacted, PATIENT);
  await restart();

  await stack.apply(pool('m6i.2xlarge'));
  expect((await rollout('undo', 'machineset/pool', '--to-revision=1')).stderr).toMatch(
    /only 2, 3; .* compacted/,
  );
  expect((await rollout('undo', 'machineset/pool')).stdout).toContain('rolled back to revision 2');
  expect((await readSet()).spec.template).toEqual(template);
}, 180_000);
