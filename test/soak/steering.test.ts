// A tight scale-up on the real scheduler.
import { expect, onTestFinished, test } from 'vitest';
import { isHeld } from '../../libs/kube/steering.js';
import { offerTypes, runningWorkload } from '../support/cost-workloads.js';
import { startStack, until } from '../support/index.js';

const TYPES = [
  { name: 'c6i.xlarge', cores: 4, gib: 8, hourly: 0.17 },
  { name: 'c6i.4xlarge', cores: 16, gib: 32, hourly: 0.68 },
];

/** Left alone, the scheduler gives the small pods the large Node, and the large pod then needs another. */
const WORKLOAD = {
  daemonSets: [{ name: 'agent', cpu: '100m', memory: '64Mi' }],
  deployments: [
    { name: 'small', cpu: '1', memory: '1Gi', peak: 3, trough: 0 },
    { name: 'large', cpu: '15', memory: '1Gi', peak: 1, trough: 0 },
  ],
};

test('pods land on the Nodes that were bought for them, though the autoscaler crashes meanwhile', async () => {
  const stack = await startStack({
    metrics: false,
    cluster: { nodeGraceMs: 120_000 },
    chartRoles: true,
    prices: true,
    also: ['autoscaler'],
    simulator: { networkMs: 8000 },
  });
  onTestFinished(stack.stop);
  const eventually = (what, check) => until(what, check, { timeoutMs: 90_000, intervalMs: 300 });
  const running = runningWorkload(stack, WORKLOAD, TYPES);
  await stack.kill('autoscaler');
  await running.deploy();
  await offerTypes(stack, TYPES, { enabled: false });
  await eventually('the prices', async () => {
    const { sources } = JSON.parse((await stack.cli(['cost', '-o', 'json'])).stdout);
    return sources.length > 0 && sources.every(({ parts }) => parts.every(({ readAt }) => readAt));
  });
  await eventually('four refused pods', () => running.pending().length === 4);

  await stack.start('autoscaler');
  await eventually('two held Nodes', () => running.nodes().filter(isHeld).length === 2);
  await stack.kill('autoscaler');
  await stack.start('autoscaler');

  expect((await running.settled(1000)).bought).toEqual(['c6i.4xlarge', 'c6i.xlarge']);
  expect(running.nodes().filter((node) => isHeld(node) || node.spec.unschedulable)).toEqual([]);
});
