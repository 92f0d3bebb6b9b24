// This log is larger than NATS lets a reader have waiting.
import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { FORMAT_VERSION, subjectOf } from '../../libs/eventlog/commits.js';
import { Commit } from '../../libs/gen/drover/v1/log.js';
import { machineSet, startStack, until } from '../support/index.js';
import { peakMemoryOf } from '../support/peak-memory.js';

const REPLICAS = 100;
const LARGE_COMMITS = 1250;

it('backs up, restores and looks back on Machines with a 200 KB template', { timeout: 600_000 }, async () => {
  const stack = await startStack();
  onTestFinished(stack.stop);
  await Promise.all([stack.kill('metrics'), stack.kill('aws-actuator')]);
  const metadata = { annotations: { notes: randomBytes(150_000).toString('base64') } };
  await stack.apply(machineSet('big', { replicas: REPLICAS, machineSpec: { metadata } }));
  const created = async () => (await stack.get('MachineSet', 'big')).status?.replicas === REPLICAS;
  await until('the Machines', created, { timeoutMs: 300_000, intervalMs: 500 });

  // As if the template had been rewritten many times. These commits change nothing.
  const { namespace, uid } = (await stack.get('MachineSet', 'big')).metadata;
  const object = { kind: 'MachineSet', namespace, name: 'big', uid };
  const cause = { reason: 'test', detail: metadata.annotations.notes };
  for (let count = 0; count < LARGE_COMMITS; count++) {
    const commit = Commit.create({
      id: randomUUID(),
      time: Date.now(),
      formatVersion: FORMAT_VERSION,
      object,
      cause,
    });
    await stack.bus.js.publish(subjectOf(object), Commit.encode(commit).finish(), { timeout: 60_000 });
  }

  const past = await stack.cli(['get', 'machineset', 'big', '--at', new Date().toISOString(), '-o', 'json']);
  expect(past.stderr).toBe('');
  expect(JSON.parse(past.stdout).status.replicas).toBe(REPLICAS);

  const file = join(stack.dataDir, 'big.backup');
  const { bytes } = (await stack.bus.manager.streams.info('LOG')).state;
  const backingUp = await peakMemoryOf(stack, ['backup', file]);
  await stack.terminate('machine-controller');
  const restoring = await peakMemoryOf(stack, ['restore', file, '--replace']);
  expect(backingUp).toBeLessThan(bytes);
  expect(restoring).toBeLessThan(bytes);
  await stack.start('machine-controller');
  expect(await created()).toBe(true);
});
