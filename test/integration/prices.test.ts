import { afterAll, beforeAll, expect, test } from 'vitest';
import { replayLog } from '../../libs/eventlog/replay.js';
import { Purpose } from '../../libs/gen/drover/v1/cloud.js';
import {
  awsProviderSpec,
  azureProviderSpec,
  machineSet,
  priceList,
  type Stack,
  startStack,
  until,
} from '../support/index.js';
import { sumOf } from '../support/samples.js';

const OFTEN = { DROVER_PRICE_REFRESH: '500ms' };
const AWS_TYPES = [
  { name: 'm6i.large', spot: 0.03 },
  { name: 'm6i.xlarge' },
  { name: 'c6i.large', zones: ['us-east-2b'] },
];

let stack: Stack;
const ofType = (instanceType, rest = {}) => awsProviderSpec({ instanceType, ...rest });
const cost = async () => JSON.parse((await stack.cli(['cost', '-o', 'json'])).stdout);
const hourlyBySet = async () =>
  Object.fromEntries((await cost()).bySet.map(({ name, hourly }) => [name.split('/')[1], hourly]));
const untilCost = (expected) => expect.poll(hourlyBySet, { timeout: 60_000 }).toMatchObject(expected);
const withInput = (args, ...objects) =>
  stack.cli([...args, '-f', '-'], { stdin: objects.map((each) => JSON.stringify(each)).join('\n---\n') });
const priceCalls = async () =>
  (await stack.callEvents()).filter(({ purpose }) => purpose === Purpose.OFFERINGS);
async function catalogCommits() {
  let count = 0;
  for await (const { commit } of replayLog(stack.bus)) if (commit.object.kind === 'Catalog') count++;
  return count;
}
async function restartController(env = {}) {
  await stack.kill('machine-controller');
  await stack.start('machine-controller', env);
}

beforeAll(async () => {
  stack = await startStack({ prices: true, clouds: ['aws', 'azure'] });
  await stack.cloud.setPrices({ types: AWS_TYPES, only: true });
  await stack.cloud.setPrices({ types: [{ name: 'Standard_D4s_v3' }], only: true }, 'azure');
  // Azure's prices then take several pages.
  await stack.cloud.configure({ maxPageSize: 3 });
});
afterAll(() => stack?.stop());

test('a plan tells the cost in an account that is new, and finds a size that its zone lacks', async () => {
  const before = await stack.logLength();
  const { stdout, stderr } = await withInput(
    ['plan'],
    machineSet('web', { replicas: 2, providerSpec: ofType('m6i.large') }),
    machineSet('misplaced', { replicas: 0, providerSpec: ofType('c6i.large') }),
  );
  expect(stdout).toContain('  cost: up by 0.1920 USD an hour, 140.16 a month\n');
  expect(stdout).toContain('Cost: up by 0.1920 USD an hour, 140.16 a month.');
  expect(stderr).toContain('c6i.large is not offered to this account in us-east-2a, only in us-east-2b');
  expect(await stack.logLength()).toBe(before);
});

test("both clouds' Machines are priced, with one event for each request", async () => {
  await stack.apply(machineSet('web', { replicas: 2, providerSpec: ofType('m6i.large') }));
  await stack.apply(machineSet('spot', { providerSpec: ofType('m6i.large', { spotMarketOptions: {} }) }));
  await stack.apply(machineSet('blue', { providerSpec: azureProviderSpec({ vmSize: 'Standard_D4s_V3' }) }));
  await untilCost({ web: 0.192, spot: 0.03, blue: 0.192 });

  const { stdout } = await stack.cli(['cost']);
  expect(stdout).toContain('4 Machines cost 0.4140 USD an hour, 302.22 a month.');
  expect(stdout).toMatch(/^spot +1 +0\.0300 +21\.90$/m);
  expect(stdout).toContain('savings are unknown: no cluster is attached.');
  expect(stdout).toMatch(/spot prices read \w+ ago/);

  const [requests, events] = [await stack.cloud.requests(), await priceCalls()];
  for (const action of [
    'GetProducts',
    'DescribeSpotPriceHistory',
    'DescribeInstanceTypeOfferings',
    'RetailPrices.List',
  ]) {
    const count = (all) => all.filter((each) => each.action === action).length;
    expect([action, count(events)]).toEqual([action, count(requests) || 'some']);
  }
  const samples = await stack.scrape();
  expect(sumOf(samples, 'drover_cost_hourly')).toBeCloseTo(0.414);
  expect(sumOf(samples, 'drover_cost_below_on_demand_hourly', { market: 'spot' })).toBeCloseTo(0.066);
});

test('a restart keeps the prices, and an idle fleet then reads and commits none', async () => {
  const [calls, commits] = [(await priceCalls()).length, await catalogCommits()];
  await restartController();
  expect(await hourlyBySet()).toEqual({ web: 0.192, spot: 0.03, blue: 0.192 });
  const lists = async () =>
    (await stack.callEvents()).filter(
      ({ purpose, action }) => purpose === Purpose.RESYNC && action === 'DescribeInstances',
    ).length;
  const listed = await lists();
  await until('two more resyncs', async () => (await lists()) >= listed + 2);
  expect([(await priceCalls()).length, await catalogCommits()]).toEqual([calls, commits]);
});

test('a PriceList shows in a plan, wins once applied, and is explained', async () => {
  const deal = priceList('deal', { discounts: [{ provider: 'aws', instanceTypes: 'm6i.*', percent: 50 }] });
  expect((await withInput(['plan'], deal)).stdout).toContain('cost: down by 0.0960 USD an hour');
  await withInput(['apply'], deal);
  expect(await hourlyBySet()).toEqual({ web: 0.096, spot: 0.03, blue: 0.192 });
  expect((await stack.cli(['explain', 'pricelist/deal'])).stdout).toContain('a discount on 2.');
  await stack.delete('PriceList', 'deal');
});

test('an outage and a missing right keep the last prices, hold no launch up, and raise no alarm', async () => {
  await stack.cloud.configure({ deniedActions: ['pricing:*'] });
  await stack.cloud.addFault({
    action: 'RetailPrices.List',
    kind: 'error',
    code: 'TooManyRequests',
    status: 429,
    retryAfterSeconds: 600,
  });
  await stack.cloud.setPrices({ types: [{ name: 'm6i.large', onDemand: 0.5, spot: 0.06 }] });
  await restartController(OFTEN);
  await until('the throttled read', async () =>
    (await priceCalls()).some(({ error }) => error?.code === 'TooManyRequests'),
  );
  await stack.apply(
    machineSet('blue', { replicas: 2, providerSpec: azureProviderSpec({ vmSize: 'Standard_D4s_V3' }) }),
  );
  await untilCost({ web: 0.192, spot: 0.06, blue: 0.384 });

  const samples = await stack.scrape();
  expect(
    sumOf(samples, 'drover_cloud_calls_total', { action: 'GetProducts', outcome: 'failure' }),
  ).toBeGreaterThan(0);
  expect([
    sumOf(samples, 'drover_cloud_call_failures_total'),
    sumOf(samples, 'mapi_instance_create_failed'),
  ]).toEqual([0, 0]);
  const { stdout } = await stack.cli(['doctor']);
  expect(stdout).toMatch(/warn\w* +prices.* on-demand prices are \w+ old: .*AccessDeniedException/i);

  await stack.cloud.configure({ deniedActions: [] });
  await untilCost({ web: 1 });
});
