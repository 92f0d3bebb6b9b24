// One fleet of 1,000 Azure Machines in two resource groups, with Azure's limits on.
import { afterAll, beforeAll, expect, it } from 'vitest';
import { AZURE, withClouds } from '../support/clouds.js';
import { conditionOf, untilHits, untilMachines, untilResyncs } from '../support/fleet.js';
import { startStack, until } from '../support/index.js';

const PAGE_SIZE = 250;

let stack;

beforeAll(async () => {
  const env = { DROVER_PENDING_REQUEUE: '2s', DROVER_RESYNC: '3s', DROVER_AZURE_RATE_SCALE: '10' };
  stack = await startStack(withClouds([AZURE], { env, simulator: { maxPageSize: PAGE_SIZE } }));
  for (const resourceGroup of ['rg-One', 'rg-Two'])
    await stack.apply(
      AZURE.machineSet(resourceGroup.toLowerCase(), {
        replicas: 500,
        providerSpec: AZURE.spec({ resourceGroup }),
      }),
    );
  await untilMachines(stack, 1000, 'Provisioned', 200_000);
  // The last looks may still be on their way, and the fleet is not idle before they end.
  await untilResyncs(stack, 2, AZURE);
  // Within the limits, the launches alone would have taken three minutes.
  // The controller goes first, so that no call of its own finds the actuator away.
  await stack.terminate('machine-controller');
  await stack.terminate('azure-actuator');
  await stack.cloud.configure({ rateLimits: true });
  await stack.start('azure-actuator', { DROVER_AZURE_RATE_SCALE: '1' });
  await stack.start('machine-controller');
}, 300_000);

afterAll(() => stack?.stop());

it('pending VMs were watched by lists, not by a read each', async () => {
  expect((await stack.cloud.requests({ action: AZURE.actions.look })).length).toBeLessThan(250);
});

it('an idle resync takes a call for each page, and writes nothing', async () => {
  await untilResyncs(stack, 2, AZURE);
  const length = await stack.logLength();
  await stack.cloud.clearRequests();
  await untilResyncs(stack, 2, AZURE);
  const calls = await stack.cloud.requests();
  expect(calls.filter(({ action, errorCode }) => !action.includes('.List') || errorCode)).toEqual([]);
  // VMs, power states and NICs in pages, public IPs and availability sets in one. Three resyncs may have a part in this.
  expect(calls.length).toBeLessThanOrEqual(3 * (3 * (1000 / PAGE_SIZE) + 2));
  expect(await stack.logLength()).toBe(length);
});

it('F5: after a 429 no read goes out until Retry-After is up, and no Machine is harmed', async () => {
  const [{ metadata }] = await stack.list('Machine');
  const length = await stack.logLength();
  const code = 'SubscriptionRequestsThrottled';
  const fault = await stack.cloud.addFault({
    kind: 'error',
    action: AZURE.actions.list,
    code,
    retryAfterSeconds: 6,
    times: 1,
  });
  const existence = async () => conditionOf(await stack.get('Machine', metadata.name), 'InstanceExists');
  await untilHits(stack, fault, 1);
  await until('the throttle to show', async () => (await existence()).message?.includes(code));
  await until('recovery', async () => (await existence()).status === 'True');

  const calls = await stack.cloud.requests();
  const { time } = calls.find(({ faultIds }) => faultIds.includes(fault.id));
  // The other lists of that resync were on their way already.
  const during = calls.filter((call) => call.time >= time && call.time < time + 6000);
  expect(during.length).toBeLessThanOrEqual(5);
  expect(calls.filter((call) => call.errorCode && !during.includes(call))).toEqual([]);
  expect(await stack.logLength()).toBe(length + 2);
  await untilMachines(stack, 1000);
});
