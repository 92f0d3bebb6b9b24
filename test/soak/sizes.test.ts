// Chosen sizes on the real scheduler, on both clouds, through a shortage and a restart. The tests share a stack.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  bounds,
  clusterAutoscaler,
  podSpec,
  poolSet,
  QUICK_AUTOSCALER,
  scalingDown,
  workloadsOn,
} from '../support/autoscaling.js';
import { AWS, AZURE } from '../support/clouds.js';
import { SET_LABEL } from '../support/manifests.js';
import { startStack } from '../support/stack.js';
import { until } from '../support/until.js';

const TYPE_LABEL = 'node.kubernetes.io/instance-type';
/** Holds one pod of this size, and no smaller type does. */
const SEVEN_CORES = { cpu: '7', memory: '8Gi' };
const CLOUDS = [
  { cloud: AWS, patterns: 'M6i.*, c6i.*,', cheapest: 'c6i.2xlarge', nextBest: 'm6i.2xlarge' },
  {
    cloud: AZURE,
    patterns: 'standard_d?s_v5 Standard_E?s_v5',
    cheapest: 'Standard_D8s_v5',
    nextBest: 'Standard_E8s_v5',
  },
];

let stack;
let work;

beforeAll(async () => {
  stack = await startStack({
    metrics: false,
    cluster: { nodeGraceMs: 60_000 },
    clouds: ['aws', 'azure'],
    prices: true,
    chartRoles: true,
    also: ['autoscaler'],
    env: { ...QUICK_AUTOSCALER, DROVER_SCALE_UP_BACKOFF: '1h' },
  });
  work = workloadsOn(stack);
  const autoscaler = clusterAutoscaler(scalingDown('1h'));
  await stack.apply(
    { ...autoscaler, metadata: { name: 'default', annotations: { 'drover.dev/optimize-cost': 'true' } } },
    ...CLOUDS.map(({ cloud, patterns }) =>
      poolSet(cloud.name, cloud.name, {
        providerSpec: cloud.spec(),
        annotations: {
          ...bounds(0, 10),
          'drover.dev/instance-types': patterns,
          'drover.dev/rollout-strategy': 'RollingUpdate',
        },
      }),
    ),
  );
});
afterAll(() => stack?.stop());

const eventually = (what, check) => until(what, check, { timeoutMs: 120_000, intervalMs: 500 });
const machinesOf = async (set) =>
  (await stack.list('Machine', `${SET_LABEL}=${set}`)).filter(({ metadata }) => !metadata.deletionTimestamp);
const typeOf = ({ spec }) => spec.providerSpec.value.instanceType ?? spec.providerSpec.value.vmSize;
const explained = async (set) => (await stack.cli(['explain', 'machineset', set])).stdout;
const summariesOf = async (kind, name, type) =>
  (await stack.history(kind, name)).filter((each) => each.type === type).map(({ summary }) => summary);
async function typesUnder(pods) {
  const nodes = await Promise.all(
    pods.map(({ spec }) => stack.cluster.api.request('GET', `/api/v1/nodes/${spec.nodeName}`)),
  );
  return nodes.map(({ metadata }) => metadata.labels[TYPE_LABEL]).sort();
}

describe.each(CLOUDS)('on $cloud.name', ({ cloud, cheapest, nextBest }) => {
  const { name } = cloud;

  test('a pod gets the cheapest size that holds it', async () => {
    await eventually('the offerings', async () => (await explained(name)).includes('may choose from'));
    await work.deploy(name, 1, podSpec(name, SEVEN_CORES));
    expect(await typesUnder(await work.untilRunning(name, 1))).toEqual([cheapest]);
    expect(await explained(name)).toMatch(new RegExp(`added 1 ${cheapest} for [\\d.]+ USD an hour`));
  });

  test('a shortage of that size gives the next best, and backs off nothing else', async () => {
    await stack.cloud.addFault({
      kind: 'error',
      action: cloud.actions.launch,
      code: cloud.codes.capacity,
      naming: cheapest,
    });
    await work.rescale(name, 2);
    expect(await typesUnder(await work.untilRunning(name, 2))).toEqual([cheapest, nextBest].sort());
    expect(await summariesOf('ClusterAutoscaler', 'default', 'SetBackedOff')).toEqual([]);
    expect(await explained(name)).toContain(`avoids ${cheapest}`);
  });
});

test('after a crash, the shortage is remembered, a replacement keeps its size, and nothing rolls out', async () => {
  const services = ['autoscaler', 'machine-controller'];
  for (const service of services) await stack.kill(service);
  for (const service of services.toReversed()) await stack.start(service);
  for (const { cloud, cheapest, nextBest } of CLOUDS) {
    const { name } = cloud;
    await work.rescale(name, 3);
    await work.untilRunning(name, 3);
    const lost = (await machinesOf(name)).find((each) => typeOf(each) === nextBest);
    await stack.delete('Machine', lost.metadata.name);
    await eventually(
      'the Machine to go',
      async () => !(await stack.list('Machine')).some(({ metadata }) => metadata.uid === lost.metadata.uid),
    );
    const sizes = [cheapest, nextBest, nextBest].sort();
    expect(await typesUnder(await work.untilRunning(name, 3))).toEqual(sizes);
    expect((await machinesOf(name)).map(typeOf).sort()).toEqual(sizes);
    expect(await summariesOf('MachineSet', name, 'RolloutStarted')).toEqual([]);
  }
  expect(await summariesOf('ClusterAutoscaler', 'default', 'SizeBackedOff')).toHaveLength(CLOUDS.length);
});
