// Moves on the real scheduler, through a capacity error and crashes.
import { expect, onTestFinished, test } from 'vitest';
import { Informer } from '../../libs/kube/informer.js';
import { isPodReady } from '../../libs/kube/pods.js';
import {
  bounds,
  clusterAutoscaler,
  podSpec,
  poolSet,
  QUICK_AUTOSCALER,
  scalingDown,
  workloadsOn,
} from '../support/autoscaling.js';
import { untilHeld, untilMachines } from '../support/fleet.js';
import { awsProviderSpec } from '../support/manifests.js';
import { startStack } from '../support/stack.js';
import { until } from '../support/until.js';

const PODS = 9;
const eventually = (what, check) => until(what, check, { timeoutMs: 180_000, intervalMs: 300 });

/** Three Nodes of four cores hold nine pods of 800m, which two could not. All nine fit one of eight cores. */
const SIZES = {
  old: { name: 'm6i.xlarge', onDemand: 0.2 },
  scarce: { name: 'c6a.2xlarge', onDemand: 0.25 },
  next: { name: 'c6i.2xlarge', onDemand: 0.3 },
};

function autoscaler(optimizes: boolean) {
  const manifest = clusterAutoscaler({
    scaleDown: { ...scalingDown('1s').scaleDown, utilizationThreshold: '0.1' },
  });
  return {
    ...manifest,
    metadata: { name: 'default', annotations: { 'drover.dev/optimize-cost': `${optimizes}` } },
  };
}

/** Every change to the pods is seen, however short. */
async function watchPods(api) {
  const seen = { evicted: new Set(), refused: new Set(), fewestReady: PODS };
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const pods = new Informer(api, {
    path: '/api/v1/namespaces/default/pods',
    onChange(_, pod) {
      for (const { type, reason } of pod?.status.conditions ?? []) {
        // A crash before the deletion would leave the budget spent for two minutes, as if the pod had gone.
        if (type === 'DisruptionTarget' && pod.metadata.deletionTimestamp) seen.evicted.add(pod.metadata.uid);
        if (reason === 'Unschedulable') seen.refused.add(pod.metadata.uid);
      }
      const ready = pods.all().filter((each) => isPodReady(each) && !each.metadata.deletionTimestamp);
      if (seen.evicted.size > 0) seen.fewestReady = Math.min(seen.fewestReady, ready.length);
    },
  });
  void pods.run(stop.signal);
  await until('the list of pods', () => pods.fresh);
  return seen;
}

test('three Nodes give way to one, and no pod is pending, moves twice or breaks its budget', {
  timeout: 420_000,
}, async () => {
  const stack = await startStack({
    metrics: false,
    cluster: true,
    chartRoles: true,
    prices: true,
    also: ['autoscaler'],
    env: QUICK_AUTOSCALER,
  });
  onTestFinished(stack.stop);
  const { api } = stack.cluster;
  const work = workloadsOn(stack);
  const decided = async () =>
    (await stack.history('ClusterAutoscaler', 'default')).map(({ summary }) => summary);
  const untilDecided = (pattern) =>
    eventually(`a decision like ${pattern}`, async () =>
      (await decided()).some((each) => pattern.test(each)),
    );
  const crash = async (name) => {
    await stack.kill(name);
    await stack.start(name);
  };

  await stack.cloud.setPrices({ types: Object.values(SIZES), only: true });
  for (const [name, { name: instanceType }] of Object.entries(SIZES)) {
    const options = { replicas: name === 'old' ? 3 : 0, annotations: bounds(0, 3) };
    await stack.apply(poolSet(name, 'web', { ...options, providerSpec: awsProviderSpec({ instanceType }) }));
  }
  await eventually(
    'three ready Nodes',
    async () => (await stack.get('MachineSet', 'old')).status.readyReplicas === 3,
  );
  await work.deploy('web', PODS, podSpec('web', { cpu: '800m' }));
  await api.request('POST', '/apis/policy/v1/namespaces/default/poddisruptionbudgets', {
    body: {
      metadata: { name: 'web' },
      spec: { maxUnavailable: 1, selector: { matchLabels: { app: 'web' } } },
    },
  });
  await work.untilRunning('web', PODS);
  const seen = await watchPods(api);

  await stack.cloud.addFault({
    kind: 'error',
    action: 'RunInstances',
    naming: SIZES.scarce.name,
    code: 'InsufficientInstanceCapacity',
    status: 500,
  });
  const launch = await stack.cloud.addFault({
    kind: 'hold',
    action: 'RunInstances',
    naming: SIZES.next.name,
  });
  await stack.apply(autoscaler(true));
  await untilDecided(/is given up: its new c6a.2xlarge.*InsufficientInstanceCapacity/);
  expect(seen.evicted.size).toBe(0);

  await untilHeld(stack, launch);
  const { stdout } = await stack.cli(['get', 'removals']);
  expect(stdout.match(/Consolidation +AwaitingSuccessor/g)).toHaveLength(3);
  expect((await stack.cli(['explain', 'clusterautoscaler', 'default'])).stdout).toMatch(
    /saves 0\.300 USD an hour/,
  );
  await crash('autoscaler');
  await stack.cloud.release(launch);

  await eventually('the first eviction', () => seen.evicted.size > 0);
  await Promise.all([crash('machine-controller'), crash('autoscaler')]);
  await untilDecided(/is done, and saves 0\.300 USD/);

  await untilMachines(stack, 1, 'Running', 120_000);
  await eventually('one VM', async () => (await stack.cloud.liveInstances()).length === 1);
  await work.untilRunning('web', PODS);
  expect({ evicted: seen.evicted.size, refused: seen.refused.size, fewestReady: seen.fewestReady }).toEqual({
    evicted: PODS,
    refused: 0,
    fewestReady: PODS - 1,
  });
  expect((await decided()).filter((each) => /is given up/.test(each))).toHaveLength(1);
});
