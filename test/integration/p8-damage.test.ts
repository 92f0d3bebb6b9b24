// A real store is damaged under a stack. Each test leaves the fleet whole for the next.
import { existsSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { readCommits } from '../../libs/eventlog/commits.js';
import { readLogEnd } from '../../libs/eventlog/log-end.js';
import { replayLog } from '../../libs/eventlog/replay.js';
import { LOG_END } from '../../libs/eventlog/streams.js';
import { collect } from '../support/collect.js';
import { blocksFolder, flipCommit, recordsOf } from '../support/damage.js';
import { expectOneInstanceEach, metric, untilResyncs } from '../support/fleet.js';
import { machineSet, NAMESPACE, type Stack, startStack, until } from '../support/index.js';
import { cloudWrites } from '../support/writes.js';

const POOL = { kind: 'MachineSet', namespace: NAMESPACE, name: 'pool' };
const READERS = ['machine-controller', 'metrics'] as const;
const inContainer = Boolean(process.env.DROVER_TEST_NATS_IMAGE);
const withFiles = (name: string, test: () => Promise<void>) =>
  it(name, ({ skip }) => (inContainer ? skip("a container's files cannot be reached") : test()));

let stack: Stack;

beforeAll(async () => {
  stack = await startStack();
  await stack.apply(machineSet('pool', { replicas: 2 }));
  await expectOneInstanceEach(stack, 2);
});
afterAll(() => stack?.stop());

const startReaders = () => Promise.all(READERS.map((name) => stack.start(name)));

async function restartNats(damage: () => unknown) {
  await stack.terminate('nats');
  damage();
  await stack.cloud.clearRequests();
  await Promise.all([stack.start('nats'), new Promise((resolve) => stack.bus.onReconnect(resolve))]);
}

async function readiness(name: (typeof READERS)[number]) {
  const response = await fetch(`http://${stack.addresses[name].http}/readyz`);
  return `${response.status} ${(await response.text()).trim()}`;
}

async function confirm() {
  await until('the confirmation', async () => (await stack.cli(['restore', '--confirm'])).code === 0);
  await expect.poll(() => readiness('machine-controller')).toBe('200 ok');
}

/** Afterwards, even a server that checks every record finds no more damage. */
async function repair() {
  await Promise.all(READERS.map(stack.terminate));
  expect(await stack.cli(['restore', '--repair'])).toMatchObject({ code: 0 });
  await restartNats(() => rmSync(join(blocksFolder(stack.dataDir), 'index.db'), { force: true }));
  await startReaders();
}

/** Gives its sequence, once the log's end has been noted. */
async function label(value: string): Promise<number> {
  const manifest = machineSet('pool', { replicas: 12 });
  await stack.apply({ ...manifest, metadata: { ...manifest.metadata, labels: { value } } });
  const { sequence } = (await readCommits(stack.bus, POOL)).at(-1);
  await until('the note', async () => (await readLogEnd(stack.bus)).sequence >= sequence);
  return sequence;
}

function cutFrom(sequence: number) {
  const { path, offset } = recordsOf(stack.dataDir).find((record) => record.sequence === sequence);
  truncateSync(path, offset + 10);
  // As after a crash, NATS itself no longer knows how far the log went.
  rmSync(join(path, '../index.db'), { force: true });
}

withFiles('ends no VM when one bit of a scale-up is flipped, and leads into a review', async () => {
  await stack.scale('pool', 12);
  await expectOneInstanceEach(stack, 12);
  const { sequence } = (await readCommits(stack.bus, POOL)).find(({ commit }) =>
    commit.events.some(({ kind }) => kind.$case === 'replicasChanged'),
  );
  await Promise.all(READERS.map(stack.terminate));
  await restartNats(() => flipCommit(stack.dataDir, sequence));
  await startReaders();

  const report = `the log is damaged: commit ${sequence} is missing`;
  expect(await Promise.all(READERS.map(readiness))).toEqual([`503 ${report}`, `503 ${report}`]);
  expect(stack.logs('machine-controller')).toContain(report);
  expect(await metric(stack, 'drover_log_damaged')).toBe(1);
  expect(await metric(stack, 'drover_log_missing_commits', { first: `${sequence}` })).toBe(1);
  const backup = join(stack.dataDir, 'damaged.backup');
  expect(await stack.cli(['backup', backup])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(report),
  });
  expect(existsSync(backup)).toBe(false);
  const { stdout } = await stack.cli(['restore', '--review']);
  expect(stdout).toContain(report);
  expect(stdout.match(/^delete +Machine/gm)).toHaveLength(10);
  await untilResyncs(stack, 1);
  expect(await cloudWrites(stack)).toEqual([]);

  await stack.scale('pool', 12);
  await confirm();
  await repair();
  expect(await readiness('machine-controller')).toBe('200 ok');
  expect(await stack.cli(['backup', backup])).toMatchObject({ code: 0 });
  await expectOneInstanceEach(stack, 12);
  expect(await stack.cloud.instances()).toHaveLength(12);
});

withFiles('writes only commits on which the reader of format 1 stops', async () => {
  const commits = (await collect(replayLog(stack.bus))).filter(({ losses }) => !losses);
  expect(new Set(commits.map(({ commit }) => commit.formatVersion))).toEqual(new Set([2]));
});

withFiles(
  "notices that the last commit is unreadable, and still takes changes to that commit's object",
  async () => {
    const sequence = await label('unreadable');
    await Promise.all(READERS.map(stack.terminate));
    expect(await stack.logLength()).toBe(sequence);
    await restartNats(() => flipCommit(stack.dataDir, sequence));
    await startReaders();
    expect(await readiness('machine-controller')).toBe(
      `503 the log is damaged: commit ${sequence} is missing`,
    );
    expect(await label('again')).toBeGreaterThan(sequence);
    await repair();
    expect(await readiness('machine-controller')).toBe(
      `503 the log is damaged: commit ${sequence} is missing`,
    );
    await confirm();
  },
);

withFiles('notices damage behind running services when NATS comes back', async () => {
  const sequence = await label('behind');
  await label('later');
  await restartNats(() => flipCommit(stack.dataDir, sequence));
  await until('the controller to end', () => !stack.pid('machine-controller'));
  await stack.start('machine-controller');
  await until('the metrics to end', () => !stack.pid('metrics'));
  await stack.start('metrics');
  expect(await readiness('metrics')).toBe(`503 the log is damaged: commit ${sequence} is missing`);
  await confirm();
  await repair();
});

withFiles('notices an end that was lost after a kill -9', async () => {
  const sequence = await label('cut');
  await Promise.all(READERS.map(stack.kill));
  await restartNats(() => cutFrom(sequence));
  await startReaders();
  for (const name of READERS) expect(await readiness(name)).toMatch(/^503 the log is damaged: commits? \d+/);
  expect(await cloudWrites(stack)).toEqual([]);
  await confirm();
});

withFiles(
  "notices a lost end by the metrics' checkpoint, in a log from before its end was noted",
  async () => {
    const sequence = await label('unnoted');
    await until(
      'the metrics',
      async () => (await metric(stack, 'drover_consumer_lag_messages', { stream: 'LOG' })) === 0,
    );
    await Promise.all(READERS.map(stack.terminate));
    await stack.bus.manager.streams.purge(LOG_END);
    await restartNats(() => cutFrom(sequence));
    await startReaders();
    expect(await readiness('machine-controller')).toBe(
      `503 the log is damaged: commit ${sequence} is missing`,
    );
    await confirm();
  },
);

withFiles('notices that NATS has come back with nothing', async () => {
  const sequence = await label('wiped');
  await stack.kill('metrics');
  await restartNats(() => rmSync(join(stack.dataDir, 'nats/jetstream'), { recursive: true }));
  await until('the controller to end', () => !stack.pid('machine-controller'));
  await stack.start('machine-controller');
  expect(await readiness('machine-controller')).toBe(
    `503 the log is damaged: commits 1 to ${sequence} are missing`,
  );
});
