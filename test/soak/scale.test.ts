import { afterAll, expect, it } from 'vitest';
import { instanceIdOf, untilMachines, untilResyncs } from '../support/fleet.js';
import { machineSet, startStack, until } from '../support/index.js';

let stack;

afterAll(() => stack?.stop());

it("within EC2's limits, 1,000 Machines take at most 10 launch calls, and an idle resync at most 5", {
  timeout: 300_000,
}, async () => {
  stack = await startStack({
    simulator: { rateLimits: true, latencyMs: 50 },
    env: { DROVER_PENDING_REQUEUE: '2s', DROVER_RESYNC: '3s' },
  });
  await stack.apply(machineSet('big', { replicas: 1000 }));
  const machines = await untilMachines(stack, 1000, 'Provisioned', 90_000);
  expect((await stack.cloud.requests({ action: 'RunInstances' })).length).toBeLessThanOrEqual(10);
  expect((await stack.cloud.instances()).map(({ id }) => id).sort()).toEqual(
    machines.map(instanceIdOf).sort(),
  );

  // EC2 takes 90 seconds for 1,000 Name tags, and the fleet is not idle before they are done.
  const named = async () => (await stack.cloud.instances()).every(({ tags }) => tags.Name);
  await until('the Name tags', named, { timeoutMs: 180_000, intervalMs: 3000 });
  await untilResyncs(stack, 2);

  const length = await stack.logLength();
  await stack.cloud.clearRequests();
  await untilResyncs(stack, 3);
  const calls = await stack.cloud.requests();
  const starts = calls.flatMap(({ action, params }, index) =>
    action === 'DescribeInstances' && !params.NextToken ? index : [],
  );
  for (const [resync, start] of starts.slice(0, -1).entries())
    expect(starts[resync + 1] - start).toBeLessThanOrEqual(5);
  expect(calls.length).toBeLessThanOrEqual(5 * 3);
  expect(await stack.logLength()).toBe(length);
});
