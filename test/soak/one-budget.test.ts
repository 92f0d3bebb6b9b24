// Every reason for removal at once, under one budget, with two controllers that are killed in turn.
import { afterAll, beforeAll, expect, it } from 'vitest';
import { replayLog } from '../../libs/eventlog/replay.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { removalsOf } from '../../libs/model/queries/removals.js';
import { nameOfReason } from '../../libs/model/removal/reasons.js';
import { untilCloudsMatch } from '../support/agreement.js';
import {
  bounds,
  clusterAutoscaler,
  podSpec,
  poolSet,
  QUICK_AUTOSCALER,
  scalingDown,
  workloadsOn,
} from '../support/autoscaling.js';
import { instanceIdOf } from '../support/fleet.js';
import { awsProviderSpec, healthCheck, NAMESPACE, SET_LABEL } from '../support/manifests.js';
import { obtainNatsClusterServer } from '../support/nats-cluster.js';
import { startReplicatedStack } from '../support/replicated-stack.js';
import { until } from '../support/until.js';

const ALLOWED = 2;
const PATIENT = { timeoutMs: 300_000, intervalMs: 500 };
const ROLLING = {
  'drover.dev/rollout-strategy': 'RollingUpdate',
  'drover.dev/rollout-max-surge': '100%',
  'drover.dev/rollout-max-unavailable': '50%',
};

let stack;

beforeAll(() => obtainNatsClusterServer().then(() => {}), 600_000);
beforeAll(async () => {
  stack = await startReplicatedStack({ cluster: true, env: QUICK_AUTOSCALER });
}, 240_000);
afterAll(() => stack?.stop());

const budget = (maxDisrupted) => ({
  apiVersion: 'drover.dev/v1alpha1',
  kind: 'MachineDisruptionBudget',
  metadata: { name: 'all', namespace: NAMESPACE },
  spec: { selector: {}, limits: [{ maxDisrupted }] },
});

/** The most Machines that any commit left cordoned or deleting, and the reasons of the deletions. */
async function readLog() {
  const fleet = new Fleet();
  const reasons = new Set();
  let most = 0;
  for await (const stored of replayLog(stack.bus)) {
    fleet.apply(stored);
    const disrupted = fleet.machines().filter(({ deletion, drain }) => deletion || drain);
    for (const { deletion, removalReason } of disrupted)
      if (deletion) reasons.add(nameOfReason(removalReason));
    most = Math.max(most, disrupted.length);
  }
  return { most, reasons: [...reasons].sort(), held: Object.values(removalsOf(fleet).held) };
}

it('a rollout, expiry, a health check and the autoscaler never exceed it', async () => {
  const aging = (annotations) => poolSet('aging', 'aging', { replicas: 3, annotations });
  const rolling = (instanceType) =>
    poolSet('rolling', 'rolling', {
      replicas: 4,
      annotations: ROLLING,
      providerSpec: awsProviderSpec({ instanceType }),
    });
  await stack.apply(
    budget(0),
    aging({ 'drover.dev/max-age': '1m' }),
    rolling('m6i.large'),
    poolSet('scaled', 'scaled', { replicas: 5, annotations: bounds(2, 5) }),
  );
  const running = async () =>
    (await stack.list('Machine')).filter(({ status }) => status.phase === 'Running');
  await until('12 Nodes', async () => (await running()).length === 12, PATIENT);
  const work = workloadsOn(stack);
  for (const pool of ['aging', 'rolling']) await work.deploy(pool, 3, podSpec(pool, { cpu: '100m' }));
  await Promise.all(['aging', 'rolling'].map((pool) => work.untilRunning(pool, 3)));

  const first = await running();
  const inSet = (machines, set) => machines.filter(({ metadata }) => metadata.labels[SET_LABEL] === set);
  const [dead] = inSet(first, 'scaled');
  await stack.cloud.silenceKubelet(instanceIdOf(dead));
  await stack.apply(
    rolling('m6i.xlarge'),
    healthCheck('check', { unhealthyConditions: [{ type: 'Ready', status: 'Unknown', timeout: '15s' }] }),
    clusterAutoscaler(scalingDown('1s')),
  );
  await until(
    'every reason to be held',
    async () => new Set((await readLog()).held.map(({ reason }) => reason)).size === 4,
    PATIENT,
  );
  expect((await readLog()).most).toBe(0);
  expect((await stack.cli(['explain', 'machine', dead.metadata.name])).stdout).toContain(
    'MachineDisruptionBudget all allows none',
  );

  await stack.apply(budget(ALLOWED));
  const old = new Set(
    [dead, ...inSet(first, 'aging'), ...inSet(first, 'rolling')].map(({ metadata }) => metadata.uid),
  );
  let mostCordoned = 0;
  const untilLeft = (count) =>
    until(
      `at most ${count} old Machines`,
      async () => {
        const { items } = await stack.cluster.api.request('GET', '/api/v1/nodes');
        mostCordoned = Math.max(mostCordoned, items.filter(({ spec }) => spec.unschedulable).length);
        return (await stack.list('Machine')).filter(({ metadata }) => old.has(metadata.uid)).length <= count;
      },
      { ...PATIENT, intervalMs: 100 },
    );
  for (const [index, controller] of stack.replicasOf('machine-controller').entries()) {
    await untilLeft(old.size - 1 - 3 * index);
    await controller.kill();
    await controller.start();
  }
  await untilLeft(0);

  await stack.apply(aging({}));
  await untilCloudsMatch(stack, { aging: 3, rolling: 4, scaled: 2 }, PATIENT.timeoutMs);
  await Promise.all(['aging', 'rolling'].map((pool) => work.untilRunning(pool, 3)));
  expect(await readLog()).toEqual({
    most: ALLOWED,
    reasons: ['Expiry', 'Rollout', 'Unhealthy', 'Unneeded'],
    held: [],
  });
  expect(mostCordoned).toBeGreaterThan(0);
  expect(mostCordoned).toBeLessThanOrEqual(ALLOWED);
}, 900_000);
