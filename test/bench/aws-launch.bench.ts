// Launches on AWS, with EC2's limits on.
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { untilResyncs } from '../support/fleet.js';
import { machineSet, startStack, until } from '../support/index.js';
import { baselineSecondsPerLaunch } from './baseline.js';
import { median, quantile, REAL_CLOUD, REAL_DELAYS, report } from './figures.js';
import { watchEvents } from './watch.js';

const MACHINES = 1000;
const STEPS = 100;
/** EC2 allows two launch calls a second, and this is to measure Drover. */
const STEP_MS = 550;

let baselineSeconds = 0;

beforeAll(async () => {
  baselineSeconds = MACHINES * (await baselineSecondsPerLaunch());
});

async function start(options = {}) {
  const stack = await startStack({ simulator: REAL_CLOUD, env: REAL_DELAYS, ...options });
  onTestFinished(stack.stop);
  return { stack, untilEvents: watchEvents(stack) };
}

it(`${MACHINES} Machines get their instances`, async () => {
  const { stack, untilEvents } = await start();
  const appliedAt = Date.now();
  await stack.apply(machineSet('pool', { replicas: MACHINES }));
  const seconds = ((await untilEvents('instanceLaunched', MACHINES)) - appliedAt) / 1000;

  const { version } = stack.bus.connection.info;
  const calls = await stack.cloud.requests({ action: 'RunInstances' });
  report({
    measure: `0 to 1,000 AWS Machines, until every instance id is in the log (NATS ${version})`,
    value: seconds,
    unit: 's',
    atMost: baselineSeconds / 50,
    beside: `${calls.length} launch calls; ${(baselineSeconds / seconds).toFixed(0)} times faster than the baseline's ${baselineSeconds.toFixed(0)} s, extrapolated from 20 s`,
  });
  expect(await stack.cloud.liveInstances()).toHaveLength(MACHINES);
});

it('scaling by one', async () => {
  const { stack, untilEvents } = await start();
  await stack.apply(machineSet('pool', { replicas: 1 }));
  const askedAt = [];
  for (let replicas = 1; replicas <= STEPS + 5; replicas++) {
    await untilEvents('instanceLaunched', replicas);
    await sleep(STEP_MS);
    askedAt.push(Date.now());
    await stack.scale('pool', replicas + 1);
  }
  await untilEvents('instanceLaunched', STEPS + 6);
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
  const simulator = { ...REAL_CLOUD, pendingMs: 2000, readLagMs: 500, bootMs: 3000, leaseMs: 100_000 };
  const { stack, untilEvents } = await start({ simulator, cluster: { nodeGraceMs: 900_000 } });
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
    intervalMs: 3000,
  });
  await stack.terminate('machine-controller');
  await stack.start('machine-controller', { DROVER_RESYNC: '5s' });
  await untilResyncs(stack, 2);
  const length = await stack.logLength();
  await stack.cloud.clearRequests();
  // Scheduled events are read at every tenth.
  for (let n = 0; n < 11; n++) await untilResyncs(stack, 1);
  const idle = await stack.cloud.requests();
  const starts = idle.flatMap(({ action, params }, index) =>
    action === 'DescribeInstances' && !params.NextToken ? index : [],
  );
  report({
    measure: 'Cloud calls per idle resync of 1,000 Machines',
    value: (starts[10] - starts[0]) / 10,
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
