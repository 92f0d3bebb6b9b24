// How soon the autoscaler's work reaches the cloud, and how long one large decision takes.

import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { catalogCommit, sold } from '../../libs/model/queries/prices.fixture.js';
import { accountOfSet } from '../../libs/model/queries/prices.js';
import { GROUP_LABEL, largeCluster } from '../../libs/scheduler/cluster.fixture.js';
import { MovesStory } from '../autoscaler/moves.fixture.js';
import { MINUTE, ScalingStory } from '../autoscaler/story.fixture.js';
import { bounds, clusterAutoscaler, podSpec, poolSet, workloadsOn } from '../support/autoscaling.js';
import { awsProviderSpec, startStack, until } from '../support/index.js';
import { DIST } from '../support/processes.js';
import { median, REAL_CLOUD, REAL_DELAYS, report } from './figures.js';
import { sized } from './size.js';

// As shipped: the test runner's own modules make each call between files slower.
const { decide } = await import(join(DIST, 'services/autoscaler/decide.js'));
const { prepared } = await import(join(DIST, 'services/autoscaler/cluster/watch.js'));

const ROUNDS = sized(10, 1);
const BURST = sized(50, 3);
const NODES = sized(1000, 40);

it('a pod gets its launch call in 0.1 s, a fallback in 2 s, and a burst needs few calls', {
  timeout: 300_000,
}, async () => {
  const stack = await startStack({
    cluster: true,
    also: ['autoscaler'],
    simulator: REAL_CLOUD,
    env: REAL_DELAYS,
  });
  onTestFinished(stack.stop);
  const rounds = Array.from({ length: ROUNDS }, (_, round) => `pool-${round}`);
  const set = (pool, instanceType, max = 1) =>
    poolSet(`${pool}-${instanceType.split('.')[1]}`, pool, {
      annotations: bounds(0, max),
      providerSpec: awsProviderSpec({ instanceType }),
    });
  // LeastWaste takes the smaller size first, and the cloud has none of it.
  await stack.apply(
    clusterAutoscaler(),
    ...['deployment', 'bare'].map((pool) => set(pool, 'm6i.xlarge', BURST)),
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

  const createPod = (name, spec) =>
    stack.cluster.api.request('POST', '/api/v1/namespaces/default/pods', {
      body: { metadata: { name }, spec },
    });
  const launchCallsSince = async (time) =>
    (await stack.callEvents()).filter(
      ({ action, startedAt }) => action === 'RunInstances' && startedAt >= time,
    );

  const [reactions, fallbacks] = [[], []];
  for (const pool of rounds) {
    const createdAt = Date.now();
    await createPod(pool, podSpec(pool, { cpu: '1' }));
    await until(
      'the pod to run',
      async () =>
        (await stack.cluster.api.request('GET', `/api/v1/namespaces/default/pods/${pool}`)).status.phase ===
        'Running',
      { intervalMs: 250 },
    );
    const calls = await launchCallsSince(createdAt);
    const [refused, launched] = [calls.find(({ error }) => error), calls.find(({ error }) => !error)];
    reactions.push(refused.startedAt - createdAt);
    fallbacks.push(launched.startedAt - refused.startedAt - refused.durationMs);
  }
  const slowest = (measure, times, atMost) =>
    report({
      measure,
      value: Math.max(...times),
      unit: 'ms',
      atMost,
      beside: `median ${median(times).toFixed(0)} ms, of ${ROUNDS}`,
    });
  report({
    measure: "A lone pod's creation to its launch call, median",
    value: median(reactions),
    unit: 'ms',
    atMost: 100,
    beside: `of ${ROUNDS}`,
  });
  slowest("A pod's creation to its launch call, slowest", reactions, 1000);
  slowest("A capacity error to the fallback's launch call, slowest", fallbacks, 2000);

  const burst = async (pool, what, create) => {
    const createdAt = Date.now();
    // Each needs a Node of its own.
    await create(podSpec(pool, { cpu: '3' }));
    const launched = async () =>
      (await stack.list('Machine')).filter(
        ({ metadata, spec }) => metadata.name.startsWith(pool) && spec.providerID,
      );
    await until('their VMs', async () => (await launched()).length === BURST, {
      timeoutMs: 90_000,
      intervalMs: 250,
    });
    const calls = await launchCallsSince(createdAt);
    report({
      measure: `Launch calls for ${BURST} ${what}`,
      value: calls.length,
      unit: '',
      atMost: 5,
      beside: `the last after ${calls.at(-1).startedAt - createdAt} ms`,
    });
  };
  await burst('bare', 'pods that are created one after another', async (spec) => {
    for (let count = 0; count < BURST; count++) await createPod(`bare-${count}`, spec);
  });
  await burst('deployment', 'pods of one Deployment', (spec) =>
    workloadsOn(stack).deploy('burst', BURST, spec),
  );
});

/** `options` are for the first three sets. */
function withLargeCluster(story, options = {}) {
  const groups = 20;
  const cluster = largeCluster({ groups, nodes: NODES, running: 30 * NODES, pending: sized(5000, 20) });
  for (let group = 0; group < groups; group++) {
    const nodes = cluster.nodes.filter(({ metadata }) => metadata.labels[GROUP_LABEL] === `group-${group}`);
    story.addSet(`group-${group}`, {
      replicas: nodes.length,
      max: 1000,
      ...(group < 3 && options),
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
  return story;
}

it('one decision for 5,000 pending pods, 1,000 Nodes and 30,000 running pods takes 1 s', {
  timeout: 300_000,
}, () => {
  const story = withLargeCluster(new ScalingStory({ balanceSimilarNodeGroups: true }));
  const times = Array.from({ length: sized(6, 2) }, () => {
    const snapshot = story.snapshot();
    const began = performance.now();
    const { effects } = decide(snapshot);
    const took = performance.now() - began;
    const helped = effects.filter(({ reason }) => reason === 'TriggeredScaleUp').flatMap(({ pods }) => pods);
    expect(helped.length).toBeGreaterThan(sized(3000, 0));
    return took;
  });
  const [first, ...later] = times;
  report({
    measure: 'One decision for 5,000 pending pods, 1,000 Nodes and 30,000 running pods, slowest of five',
    value: Math.max(...later),
    unit: 'ms',
    atMost: 1000,
    beside: `median ${median(later).toFixed(0)} ms; the first of a process took ${first.toFixed(0)} ms`,
  });
});

it('a scan that asks for moves on that cluster leaves a pending pod most of its second', {
  timeout: 300_000,
}, () => {
  const story = withLargeCluster(new MovesStory(), { annotations: { 'drover.dev/instance-types': 't*' } });
  story.pods = story.pods.filter(({ spec }) => spec.nodeName);
  const size = (cores, factor) => sold(cores, cores * 4, cores * 0.05 * factor);
  const types = Object.fromEntries([
    ...Array.from({ length: sized(800, 30) }, (_, index) => [
      `t${index}.any`,
      size(2 ** (1 + (index % 6)), 1 + index / 800),
    ]),
    ...story.fleet
      .machineSets()
      .map(({ size: { capacity } }) => [`c${capacity.vcpus}g0.large`, size(capacity.vcpus, 1)]),
  ]);
  story.commit(...catalogCommit(accountOfSet(story.fleet.machineSets()[0]), types));
  story.now += 20 * MINUTE;

  const [first, ...later] = Array.from({ length: sized(4, 2) }, () => {
    const snapshot = story.snapshot();
    const began = process.cpuUsage();
    const { effects } = decide(snapshot);
    const { user, system } = process.cpuUsage(began);
    expect(effects.find(({ type }) => type === 'plan').problem.sites).toHaveLength(NODES);
    return (user + system) / 1000;
  });
  report({
    measure: 'Processor time of a scan that asks for moves: 1,000 Nodes, 30,000 pods, 3 sets of 800 types',
    value: median(later),
    unit: 'ms',
    atMost: 500,
    beside: `the first of a process took ${first.toFixed(0)} ms`,
  });
});
