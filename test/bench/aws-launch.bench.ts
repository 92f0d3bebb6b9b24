// Launches on AWS, with EC2's limits on.
import { randomBytes } from 'node:crypto';
import { closeSync, fsyncSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { LOG } from '../../libs/eventlog/streams.js';
import { untilResyncs } from '../support/fleet.js';
import { machineSet, startStack, until } from '../support/index.js';
import { BASELINE_MS, baselineSecondsPerLaunch, floorSeconds } from './baseline.js';
import { median, quantile, REAL_CLOUD, REAL_DELAYS, report } from './figures.js';
import { sized } from './size.js';
import { watchEvents } from './watch.js';

const MACHINES = sized(1000, 5);
const STEPS = sized(100, 2);
const WARM_UP = sized(5, 0);
const RESYNCS = sized(10, 2);
/** EC2 allows two launch calls a second, and this is to measure Drover. */
const STEP_MS = sized(550, 0);

async function start(options = {}) {
  const stack = await startStack({ simulator: REAL_CLOUD, env: REAL_DELAYS, ...options });
  onTestFinished(stack.stop);
  return { stack, untilEvents: watchEvents(stack) };
}

it(`${MACHINES} Machines get their instances`, async () => {
  const baselineSeconds = MACHINES * (await baselineSecondsPerLaunch());
  const stack = await startStack({ simulator: REAL_CLOUD, env: REAL_DELAYS });
  onTestFinished(stack.stop);
  const appliedAt = Date.now();
  await stack.apply(machineSet('pool', { replicas: MACHINES }));
  // One more reader of the log would take the cores from Drover, so the times are read afterwards.
  await until('two commits a Machine', async () => (await stack.logLength()) > 2 * MACHINES, {
    intervalMs: 500,
  });
  const seconds = ((await watchEvents(stack)('instanceLaunched', MACHINES)) - appliedAt) / 1000;

  const { version } = stack.bus.connection.info;
  const calls = await stack.cloud.requests({ action: 'RunInstances' });
  const floor = await floorSeconds(calls);
  const sync = syncMs(stack.dataDir);
  report({
    measure: `0 to 1,000 AWS Machines, until every instance id is in the log (NATS ${version})`,
    value: seconds,
    unit: 's',
    atMost: baselineSeconds / 300,
    beside: `Floor: ${floor.toFixed(2)} s for the same ${calls.length} launch calls from a bare SDK loop; ${(baselineSeconds / seconds).toFixed(0)} times faster than the baseline's ${baselineSeconds.toFixed(0)} s, extrapolated from ${BASELINE_MS / 1000} s; a disk sync took ${sync.toFixed(2)} ms`,
  });
  expect(await stack.cloud.liveInstances()).toHaveLength(MACHINES);
});

/** The mean of some appends to a file beside the log. NATS makes one for each commit, one at a time. */
function syncMs(folder: string): number {
  const [file, count, began] = [openSync(join(folder, 'sync-probe'), 'a'), sized(500, 5), performance.now()];
  for (let n = 0; n < count; n++) {
    writeSync(file, Buffer.alloc(1000));
    fsyncSync(file);
  }
  closeSync(file);
  return (performance.now() - began) / count;
}

it("the log's bytes for each Machine of a large template", async () => {
  const { stack, untilEvents } = await start({ simulator: {}, env: {} });
  const count = sized(200, 3);
  const bytes = async () => (await stack.bus.manager.streams.info(LOG)).state.bytes;
  const note = randomBytes(100_000).toString('hex');
  const each = [];
  for (const [index, machineSpec] of [{}, { metadata: { annotations: { note } } }].entries()) {
    await stack.apply(machineSet(`pool-${index}`, { replicas: 0, machineSpec }));
    const before = await bytes();
    await stack.scale(`pool-${index}`, count);
    await untilEvents('running', count * (index + 1));
    await stack.scale(`pool-${index}`, 0);
    await untilEvents('objectRemoved', count * (index + 1));
    each.push(((await bytes()) - before) / count);
  }
  const [small, large] = each;
  report({
    measure: "The log's bytes for a Machine's life, with a 200 KB template against a small one",
    value: large / small,
    unit: 'times',
    atMost: 2,
    beside: `${large.toFixed(0)} and ${small.toFixed(0)} bytes, over ${count} Machines each`,
  });
});

it('scaling by one', async () => {
  const { stack, untilEvents } = await start();
  await stack.apply(machineSet('pool', { replicas: 1 }));
  const askedAt = [];
  for (let replicas = 1; replicas <= STEPS + WARM_UP; replicas++) {
    await untilEvents('instanceLaunched', replicas);
    await sleep(STEP_MS);
    askedAt.push(Date.now());
    await stack.scale('pool', replicas + 1);
  }
  await untilEvents('instanceLaunched', STEPS + WARM_UP + 1);
  const calls = (await stack.callEvents()).filter(({ action }) => action === 'RunInstances').slice(1);
  const delays = askedAt.map((time, step) => calls[step].startedAt - time).slice(-STEPS);
  report({
    measure: 'Scale by one, to its launch call; warm, p99',
    value: quantile(delays, 0.99),
    unit: 'ms',
    atMost: 100,
    beside: `median ${median(delays)} ms, of ${STEPS}`,
  });
});

it('calls from create to Running, and in an idle resync', async () => {
  const simulator = {
    ...REAL_CLOUD,
    ...sized({ pendingMs: 2000, readLagMs: 500, bootMs: 3000 }, {}),
    leaseMs: 100_000,
  };
  const { stack, untilEvents } = await start({
    simulator,
    cluster: { nodeGraceMs: 900_000 },
    env: sized(REAL_DELAYS, {}),
  });
  await stack.apply(machineSet('pool', { replicas: MACHINES }));
  await untilEvents('nodeLinked', MACHINES);
  await untilEvents('running', MACHINES);
  const calls = (await stack.cloud.requests()).filter(({ action }) => action !== 'CreateTags');
  report({
    measure: 'Cloud calls per Machine from create to Running, Name tags aside',
    value: calls.length / MACHINES,
    unit: '',
    atMost: 0.05,
    beside: `${calls.length} for 1,000 Machines`,
  });

  await until('the Name tags', async () => (await stack.cloud.instances()).every(({ tags }) => tags.Name), {
    timeoutMs: 180_000,
    intervalMs: sized(3000, 100),
  });
  await stack.terminate('machine-controller');
  await stack.start('machine-controller', { DROVER_RESYNC: sized('5s', '500ms') });
  await untilResyncs(stack, 2);
  const length = await stack.logLength();
  await stack.cloud.clearRequests();
  // Scheduled events are read at every tenth.
  for (let n = 0; n <= RESYNCS; n++) await untilResyncs(stack, 1);
  const idle = await stack.cloud.requests();
  const starts = idle.flatMap(({ action, params }, index) =>
    action === 'DescribeInstances' && !params.NextToken ? index : [],
  );
  report({
    measure: 'Cloud calls per idle resync of 1,000 Machines',
    value: (starts[RESYNCS] - starts[0]) / RESYNCS,
    unit: '',
    atMost: MACHINES / 200,
  });
  report({
    measure: 'Commits in ten idle resyncs',
    value: (await stack.logLength()) - length,
    unit: '',
    atMost: 0,
  });
});
