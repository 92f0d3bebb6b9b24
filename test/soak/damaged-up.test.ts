import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { blocksFolder, flipCommit } from '../support/damage.js';
import { machineSet, until } from '../support/index.js';
import { runDrover } from '../support/processes.js';
import { tempDirForTest } from '../support/up.js';
import { cloudWrites } from '../support/writes.js';
import { skipWithoutNatsServer, startUp } from './up.fixture.js';

await skipWithoutNatsServer();

const DEMO = ['--demo', '--no-examples', '--no-cluster'];

it('says that the log is damaged, ends no VM, and moves the rest of the log to safety', {
  // Drover starts four times.
  timeout: 300_000,
}, async () => {
  const dataDir = tempDirForTest();
  const first = await startUp(dataDir, DEMO);
  await first.fleet.apply(machineSet('pool', { replicas: 2 }));
  await first.provisioned(2);
  await first.fleet.scale('pool', 12);
  const vms = await first.provisioned(12);
  const { sequence } = (await first.fleet.history('MachineSet', 'pool')).find(
    ({ type }) => type === 'ReplicasChanged',
  );
  await until('the tags', async () => (await first.cloud.instances()).every(({ tags }) => tags.Name));
  await first.up.signal('SIGTERM');
  flipCommit(dataDir, sequence);

  const second = await startUp(dataDir, DEMO);
  expect(second.up.printed()).toContain(`the log is damaged: commit ${sequence} is missing`);
  expect(await second.provisioned(12)).toEqual(vms);
  const review = await runDrover(dataDir, ['restore', '--review']);
  expect(review).toMatchObject({ code: 0, stdout: expect.stringContaining('has too many'), stderr: '' });
  expect(await cloudWrites(second)).toEqual([]);
  await second.fleet.scale('pool', 12);
  expect(await runDrover(dataDir, ['restore', '--confirm'])).toMatchObject({ code: 0 });
  await second.up.signal('SIGTERM');

  // Without its index, as after a crash, NATS drops all that follows a bad record.
  rmSync(join(blocksFolder(dataDir), 'index.db'));
  const third = await startUp(dataDir, DEMO);
  expect(third.up.printed()).not.toMatch(/damaged|observe-only/);
  expect(await third.provisioned(12)).toEqual(vms);
});
