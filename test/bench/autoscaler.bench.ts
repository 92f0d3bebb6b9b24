// How soon the autoscaler's work reaches the cloud, and how long one large decision takes.

import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { GROUP_LABEL, largeCluster } from '../../services/autoscaler/fit/cluster.fixture.js';
import { ScalingStory } from '../autoscaler/story.fixture.js';
import { bounds, clusterAutoscaler, podSpec, poolSet } from '../support/autoscaling.js';
import { awsProviderSpec, startStack, until } from '../support/index.js';
import { DIST } from '../support/processes.js';

// As shipped: the test runner's own modules make each call between files slower.
const { decide } = await import(join(DIST, 'services/autoscaler/decide.js'));
const { prepared } = await import(join(DIST, 'services/autoscaler/cluster/watch.js'));

const ROUNDS = 10;

const report = (what, times) => {
  const sorted = times.toSorted((a, b) => a - b);
  console.log(
    `${what}: median ${sorted[sorted.length >> 1].toFixed(0)} ms, slowest ${sorted.at(-1).toFixed(0)} ms, of ${times.length}`,
  );
  return sorted.at(-1);
};

it('a pod gets its launch call in 1 s, and a fallback in 2 s', { timeout: 300_000 }, async () => {
  const env = {
    DROVER_RESYNC: '60s',
    DROVER_PENDING_REQUEUE: '20s',
    DROVER_RETRY_MIN: '1s',
    DROVER_RETRY_MAX: '2m',
  };
  const stack = await startStack({
    cluster: true,
    also: ['autoscaler'],
    simulator: { latencyMs: 50, rateLimits: true },
    env,
  });
  onTestFinished(stack.stop);
  const rounds = Array.from({ length: ROUNDS }, (_, round) => `pool-${round}`);
  const set = (pool, instanceType) =>
    poolSet(`${pool}-${instanceType.split('.')[1]}`, pool, {
      annotations: bounds(0, 1),
      providerSpec: awsProviderSpec({ instanceType }),
    });
  // LeastWaste takes the smaller size first, and the cloud has none of it.
  await stack.apply(
    clusterAutoscaler(),
    ...rounds.flatMap((pool) => [set(pool, 'm6i.large'), set(pool, 'm6i.xlarge')]),
  );
  await stack.cloud.addFault({
    kind: 'error',
    action: 'RunInstances',
    naming: 'm6i.large',
    code: 'InsufficientInstanceCapacity',
    status: 500,
  });
  await until('their sizes', async () =>
    (await stack.list('MachineSet')).every(
      ({ metadata }) => metadata.annotations['machine.openshift.io/vCPU'],
    ),
  );
  await until('a view of the cluster', async () =>
    /cluster_safe_to_autoscale 1/.test(
      await (await fetch(`http://${stack.addresses.autoscaler.http}/metrics`)).text(),
    ),
  );

  const [reactions, fallbacks] = [[], []];
  for (const pool of rounds) {
    const createdAt = Date.now();
    await stack.cluster.api.request('POST', '/api/v1/namespaces/default/pods', {
      body: { metadata: { name: pool }, spec: podSpec(pool, { cpu: '1' }) },
    });
    await until(
      'the pod to run',
      async () =>
        (await stack.cluster.api.request('GET', `/api/v1/namespaces/default/pods/${pool}`)).status.phase ===
        'Running',
      { intervalMs: 250 },
    );
    const calls = (await stack.callEvents()).filter(
      ({ action, startedAt }) => action === 'RunInstances' && startedAt >= createdAt,
    );
    const [refused, launched] = [calls.find(({ error }) => error), calls.find(({ error }) => !error)];
    reactions.push(refused.startedAt - createdAt);
    fallbacks.push(launched.startedAt - refused.startedAt - refused.durationMs);
  }
  const slowest = [
    report("a pod's creation to its launch call", reactions),
    report("a capacity error to the fallback's launch call", fallbacks),
  ];
  expect(slowest[0]).toBeLessThan(1000);
  expect(slowest[1]).toBeLessThan(2000);
});

it('one decision for 5,000 pending pods, 1,000 Nodes and 30,000 running pods takes 1 s', {
  timeout: 300_000,
}, () => {
  const groups = 20;
  const cluster = largeCluster({ groups });
  const story = new ScalingStory({ balanceSimilarNodeGroups: true });
  for (let group = 0; group < groups; group++) {
    const nodes = cluster.nodes.filter(({ metadata }) => metadata.labels[GROUP_LABEL] === `group-${group}`);
    story.addSet(`group-${group}`, {
      replicas: nodes.length,
      max: 1000,
      cpus: Number(nodes[0].status.capacity.cpu),
    });
    story.join(`group-${group}`).forEach((name, index) => {
      const { metadata, spec, status } = nodes[index];
      const joined = story.node(name);
      story.nodes[story.nodes.indexOf(joined)] = {
        metadata: { ...joined.metadata, name: metadata.name, labels: metadata.labels },
        spec: { ...joined.spec, ...spec },
        status,
      };
    });
  }
  Object.assign(story, {
    pods: [...cluster.running, ...cluster.pending].map(prepared),
    daemonSets: cluster.daemonSets,
  });

  const times = Array.from({ length: 6 }, () => {
    const snapshot = story.snapshot();
    const began = performance.now();
    const { effects } = decide(snapshot);
    const took = performance.now() - began;
    const helped = effects.filter(({ reason }) => reason === 'TriggeredScaleUp').flatMap(({ pods }) => pods);
    const added = effects
      .filter(({ type }) => type === 'resize')
      .reduce((sum, { order }) => sum + order.to - order.from, 0);
    expect(helped.length).toBeGreaterThan(3000);
    console.log(`${took.toFixed(0)} ms: ${added} Nodes for ${helped.length} pods`);
    return took;
  });
  const [first, ...later] = times;
  console.log(`the first decision, before the code is compiled: ${first.toFixed(0)} ms`);
  expect(report('a later decision', later)).toBeLessThan(1000);
});
