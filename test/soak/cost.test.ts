// `drover cost` on a real control plane, with no ClusterAutoscaler and while Drover only observes.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bounds, clusterAutoscaler, podSpec, poolSet, workloadsOn } from '../support/autoscaling.js';
import { untilMachines } from '../support/fleet.js';
import { awsProviderSpec, type Stack, startStack } from '../support/index.js';
import { scrape, sumOf } from '../support/samples.js';
import { cloudWrites } from '../support/writes.js';

const OBSERVE = { DROVER_OBSERVE_ONLY: 'true' };
const POLL = { timeout: 60_000, interval: 500 };

let stack: Stack;
const cost = async (...flags: string[]) =>
  JSON.parse((await stack.cli(['cost', '-o', 'json', ...flags])).stdout);

beforeAll(async () => {
  stack = await startStack({ cluster: true, chartRoles: true, prices: true });
  const providerSpec = awsProviderSpec({ instanceType: 'm6i.2xlarge' });
  await stack.apply(poolSet('web', 'web', { replicas: 3, providerSpec, annotations: bounds(0, 10) }));
  await untilMachines(stack, 3, 'Running', 60_000);
  const workloads = workloadsOn(stack);
  await workloads.deploy('shop', 3, podSpec('web', { cpu: '1', memory: '1Gi' }));
  await workloads.untilRunning('shop', 3);
  await stack.terminate('machine-controller');
  await stack.start('machine-controller', OBSERVE);
});
afterAll(() => stack?.stop());

test("without an autoscaler, the fleet's part is there with the reason for the rest", async () => {
  const { total, cluster, clusterUnknown } = await cost();
  expect([total.hourly, cluster]).toEqual([1.152, undefined]);
  expect(clusterUnknown).toMatch(/^no autoscaler answers/);
});

test('namespaces and idle spend add up to the total, and the saving shows, with nothing written', async () => {
  await stack.start('autoscaler', OBSERVE);
  await stack.cloud.clearRequests();
  const commits = await stack.logLength();
  const { cluster } = await cost();
  const [{ name, pods, hourly }] = cluster.byNamespace;
  expect([name, pods]).toEqual(['default', 3]);
  expect(hourly + cluster.idle.hourly).toBeCloseTo(1.152, 5);
  expect(cluster.idle.hourly / 1.152).toBeGreaterThan(0.85);
  // One of the three Nodes holds every pod.
  expect(cluster.layout).toMatchObject({
    saving: { hourly: 0.768 },
    cost: { hourly: 0.384 },
    enabled: false,
  });

  // They also fit the four cores of a c6i.xlarge, at 0.17.
  const chosen = (await cost('--instance-types', 'm6i.*,c6i.*')).cluster.layout;
  expect(chosen.cost.hourly).toBeCloseTo(0.17);
  expect(chosen.moves.flatMap(({ add }) => add.map(({ instanceType }) => instanceType))).toEqual([
    'c6i.xlarge',
  ]);

  const { stdout } = await stack.cli(['cost', '--instance-types', 'm6i.*,c6i.*']);
  expect(stdout).toMatch(/would save 0\.9820 USD an hour, 716\.86 a month \(85%\)/);
  expect([await stack.logLength(), await cloudWrites(stack)]).toEqual([commits, []]);
});

test.each([
  ['m6i.*|c6i.*', 'cannot have "|"'],
  ['m6x.*', 'no instance type matches m6x.*'],
])('the instance types "%s" are refused', async (patterns, message) => {
  const { code, stderr } = await stack.cli(['cost', '--instance-types', patterns]);
  expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
});

test('with a ClusterAutoscaler, the series of idle and namespace spend add up to the total', async () => {
  await stack.apply(clusterAutoscaler());
  const total = async () => {
    const samples = await scrape(`http://${stack.addresses.autoscaler.http}/metrics`);
    return sumOf(samples, 'drover_cost_idle_hourly') + sumOf(samples, 'drover_cost_namespace_hourly');
  };
  await expect.poll(total, POLL).toBeCloseTo(1.152);
});
