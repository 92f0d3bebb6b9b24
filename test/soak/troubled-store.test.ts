// A store that is full, and commits that cannot be read. Each test builds on the one before.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { FORMAT_VERSION, subjectOf } from '../../libs/eventlog/commits.js';
import { scan } from '../../libs/eventlog/scan.js';
import { LOG } from '../../libs/eventlog/streams.js';
import { Commit } from '../../libs/gen/drover/v1/log.js';
import { expectOneInstanceEach, untilHeld } from '../support/fleet.js';
import { machineSet, NAMESPACE, type Stack, startStack, until } from '../support/index.js';

const READERS = ['machine-controller', 'metrics', 'autoscaler', 'api'] as const;
const POOL = { kind: 'MachineSet', namespace: NAMESPACE, name: 'pool', uid: 'pool' };

let stack: Stack;
let size = 1;

beforeAll(async () => {
  stack = await startStack({ also: ['autoscaler', 'api'] });
  await stack.apply(machineSet('pool', { replicas: size }));
  await expectOneInstanceEach(stack, size);
});
afterAll(() => stack?.stop());

const limitLog = (max_bytes: number) => stack.bus.manager.streams.update(LOG, { max_bytes });

async function restartNats(edit: (config: string) => string) {
  const path = join(stack.dataDir, 'nats/server.conf');
  await stack.terminate('nats');
  writeFileSync(path, edit(readFileSync(path, 'utf8')));
  await stack.start('nats');
  await until('the controller', () => stack.list('MachineSet'));
  await until("the test's connection", () => stack.bus.manager.streams.info(LOG));
}

const FILLS = {
  async 'the limit of LOG'() {
    await limitLog((await stack.bus.manager.streams.info(LOG)).state.bytes);
    return () => limitLog(-1);
  },
  async "the server's limit"() {
    await restartNats((config) => config.replace(/max_file_store: \w+/, 'max_file_store: 2MB'));
    await stack.bus.manager.streams.add({ name: 'BALLAST', subjects: ['ballast'] });
    for (let bytes = 2 ** 19; bytes >= 1; )
      await stack.bus.js.publish('ballast', new Uint8Array(bytes)).catch(() => {
        bytes /= 2;
      });
    return () => stack.bus.manager.streams.delete('BALLAST');
  },
};

async function digestOfLog(upTo: number) {
  const hash = createHash('sha256');
  for await (const { seq, data } of scan(stack.bus, LOG)) if (seq <= upTo) hash.update(`${seq}`).update(data);
  return hash.digest('hex');
}

it.each(Object.keys(FILLS))(
  'at %s, a command is refused, and a VM launched meanwhile is kept',
  async (limit) => {
    const held = await stack.cloud.addFault({ kind: 'hold', action: 'RunInstances' });
    await stack.scale('pool', ++size);
    await untilHeld(stack, held);
    const makeRoom = await FILLS[limit]();
    const length = await stack.logLength();
    const before = await digestOfLog(length);
    await stack.cloud.release(held);

    const refused = await stack.cli(['scale', 'machineset', 'pool', '--replicas', '9']);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/the log is full.*Make room/) });
    expect((await stack.get('MachineSet', 'pool')).spec.replicas).toBe(size);

    await makeRoom();
    await expectOneInstanceEach(stack, size);
    expect(await stack.cloud.instances()).toHaveLength(size);
    expect(await digestOfLog(length)).toBe(before);
  },
);

it('a commit from a newer Drover stops each reader by name, and a backup gets past it', async () => {
  const data = Commit.encode(Commit.create({ object: POOL, formatVersion: FORMAT_VERSION + 1 })).finish();
  const backup = join(stack.dataDir, `${data.length}.backup`);
  expect(await stack.cli(['backup', backup])).toMatchObject({ code: 0 });
  const { seq } = await stack.bus.js.publish(subjectOf(POOL), data);
  const before = await digestOfLog(seq);
  const message = `commit ${seq} in the log was written by a newer Drover`;
  for (const name of READERS) {
    await until(`${name} to end`, () => stack.pid(name) === undefined);
    expect(stack.logs(name)).toContain(message);
  }
  await expect(stack.start('machine-controller')).rejects.toThrow(message);
  expect([await stack.logLength(), await digestOfLog(seq)]).toEqual([seq, before]);

  const restored = await stack.cli(['restore', backup, '--replace']);
  expect(restored).toMatchObject({ code: 0, stdout: expect.stringContaining('Set the existing log aside') });
  const [, setAside] = /aside as (\S+)\./.exec(restored.stdout);
  expect((await stack.cli(['restore', setAside, '--replace'])).stderr).toContain(message);
  await Promise.all(READERS.map((name) => stack.start(name)));
  await expectOneInstanceEach(stack, size);
});

it('bytes that are no commit are damage to each reader', async () => {
  const { seq } = await stack.bus.js.publish(subjectOf(POOL), Uint8Array.of(10, 200));
  for (const name of READERS) {
    const readiness = async () => (await fetch(`http://${stack.addresses[name].http}/readyz`)).text();
    await expect.poll(readiness, { timeout: 10_000 }).toBe(`the log is damaged: commit ${seq} is missing\n`);
  }
  await stack.scale('pool', size + 1);
  expect((await stack.cli(['withheld'])).stdout).toContain('Create and launch 1 more');
  expect(await stack.cli(['history', 'machineset', 'pool'])).toMatchObject({ code: 0 });
});
