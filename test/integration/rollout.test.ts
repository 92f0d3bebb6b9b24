// Rolling replacement on a real control plane.
import { expect, it } from 'vitest';
import { readCommits } from '../../libs/eventlog/commits.js';
import { Fleet } from '../../libs/model/fleet.js';
import { conditionOf, metric, sharedStack, untilMachines } from '../support/fleet.js';
import { awsProviderSpec, machineSet, NAMESPACE, until } from '../support/index.js';
import { workloads } from '../support/workloads.js';

const stack = sharedStack({ cluster: true });

const REPLICAS = 3;
const pool = (change = {}) =>
  machineSet('pool', {
    replicas: REPLICAS,
    annotations: { 'drover.dev/rollout-strategy': 'RollingUpdate' },
    providerSpec: awsProviderSpec(change),
  });
const names = (machines) => machines.map(({ metadata }) => metadata.name);
const untilSet = (type, status) =>
  until(
    `${type} to be ${status}`,
    async () => {
      const found = conditionOf(await stack.get('MachineSet', 'pool'), type);
      return found?.status === status && found;
    },
    { timeoutMs: 90_000 },
  );

/** Every commit on these Machines, in the log's order. */
async function commitsOn(machineNames) {
  const read = (name) => readCommits(stack.bus, { kind: 'Machine', namespace: NAMESPACE, name });
  return (await Promise.all(machineNames.map(read))).flat().sort((a, b) => a.sequence - b.sequence);
}

/** Samples what Kubernetes and the cloud have, until the result is called. */
function watchFromOutside(apps) {
  const seen = { nodes: [], pods: [], vms: [] };
  let watching = true;
  const loop = (async () => {
    while (watching) {
      const { items } = await stack.cluster.api.request('GET', '/api/v1/nodes');
      const isReady = ({ status }) =>
        status.conditions?.some((c) => c.type === 'Ready' && c.status === 'True');
      seen.nodes.push(items.filter((node) => isReady(node) && !node.spec.unschedulable).length);
      seen.pods.push(
        (await apps.pods('web')).filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp).length,
      );
      seen.vms.push((await stack.cloud.liveInstances()).length);
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  })();
  return async () => {
    watching = false;
    await loop;
    return seen;
  };
}

it('stops at a bad image, recovers on a revert, and keeps its limits under pods across a kill -9', async () => {
  await stack.apply(pool());
  const old = names(await untilMachines(stack, REPLICAS, 'Running'));
  const apps = await workloads(stack);
  await apps.deployment('web', 2);
  await apps.budget('web');

  await stack.apply(pool({ ami: { id: 'ami-bad' } }));
  expect(await untilSet('RolloutStalled', 'True')).toMatchObject({
    reason: 'MachineFailed',
    message: expect.stringContaining('ami-bad'),
  });
  await until('the series', () => metric(stack, 'drover_machineset_rollout_stalled', { name: 'pool' }));
  await stack.apply(pool());
  await untilSet('RolledOut', 'True');
  expect(names(await stack.list('Machine'))).toEqual(old);

  const stopWatching = watchFromOutside(apps);
  await stack.apply(pool({ instanceType: 'm6i.xlarge' }));
  await until(
    'a first deletion',
    async () =>
      (await stack.get('MachineSet', 'pool')).status.updatedReplicas > 0 &&
      (await stack.list('Machine')).filter(
        ({ metadata }) => old.includes(metadata.name) && !metadata.deletionTimestamp,
      ).length < REPLICAS,
  );
  await stack.kill('machine-controller');
  await stack.start('machine-controller');
  await untilSet('RolledOut', 'True');
  const seen = await stopWatching();
  expect(Math.min(...seen.nodes)).toBe(REPLICAS);
  expect(Math.min(...seen.pods)).toBeGreaterThanOrEqual(1);
  expect(Math.max(...seen.vms)).toBe(REPLICAS + 1);

  const replacements = await untilMachines(stack, REPLICAS, 'Running');
  for (const { metadata } of replacements)
    expect(metadata.labels['machine.openshift.io/instance-type']).toBe('m6i.xlarge');
  await apps.untilRunning('web', 2);

  // Samples can miss a dip, and the log cannot.
  const fleet = new Fleet();
  const deletions = [];
  for (const stored of await commitsOn([...old, ...names(replacements)])) {
    fleet.apply(stored);
    if (!stored.commit.events.some(({ kind }) => kind.$case === 'deletionRequested')) continue;
    const ready = fleet.machines().filter(({ node, deletion }) => node?.ready && !deletion).length;
    deletions.push({ reason: stored.commit.cause.reason, ready, all: fleet.machines().length });
  }
  expect(deletions).toEqual(old.map(() => ({ reason: 'rollout', ready: REPLICAS, all: REPLICAS + 1 })));
}, 180_000);
