// How long the planner takes, and whether it leaves a settled fleet alone.

import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';
import { expect, it, onTestFinished } from 'vitest';
import { ListedOfferings } from '../../libs/gen/drover/v1/offerings.js';
import { catalogRef, OFFERING_PARTS } from '../../libs/model/catalog/state.js';
import { event } from '../../libs/model/common/events.js';
import { offeringsFrom, sold } from '../../libs/model/queries/prices.fixture.js';
import { accountOfSet, catalogOf } from '../../libs/model/queries/prices.js';
import { manyTypes } from '../../libs/planner/workloads.fixture.js';
import { Dice } from '../../libs/scheduler/dice.fixture.js';
import { onListed } from '../../services/machine-controller/catalog/decide.js';
import { instance } from '../../services/machine-controller/shell/story.fixture.js';
import { MovesStory } from '../autoscaler/moves.fixture.js';
import { offerTypes } from '../support/cost-workloads.js';
import { startStack, until } from '../support/index.js';
import { median, REAL_CLOUD, REAL_DELAYS, report, secondsFor } from './figures.js';
import { sized } from './size.js';

const HOUR = 3_600_000;
const ROUNDS = sized(10, 1);
const TYPES = sized(800, 30);
const NODES = sized(1000, 20);

/** As shipped: the test runner's own modules make each call between files slower. */
async function bundledPlanner() {
  const dir = mkdtempSync(join(tmpdir(), 'drover-planner-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const source = (name) => fileURLToPath(new URL(`../../libs/planner/${name}.ts`, import.meta.url));
  const input = { planner: source('plan-moves'), fixture: source('workloads.fixture') };
  const names = { entryFileNames: '[name].mjs', chunkFileNames: '[name]-[hash].mjs' };
  await build({ input, platform: 'node', output: { dir, ...names } });
  const load = createRequire(import.meta.url);
  return { ...load(join(dir, 'planner.mjs')), ...load(join(dir, 'fixture.mjs')) };
}

it('one plan for 1,000 Nodes, 30,000 pods and 800 types takes 5 s', async () => {
  const { planMoves, choicesOf, halfUsedCluster } = await bundledPlanner();
  const choices = choicesOf(manyTypes(TYPES));
  const cluster = halfUsedCluster(choices, NODES, 30 * NODES);
  const before = process.cpuUsage();
  let moves = [];
  const seconds = await secondsFor(async () => {
    ({ moves } = planMoves({ ...cluster.view(), choices }));
  });
  const cpu = process.cpuUsage(before);
  const removed = moves.flatMap(({ remove }) => remove).length;
  expect(removed).toBeGreaterThan(sized(900, 0));
  report({
    measure: 'One plan for 1,000 Nodes, 30,000 pods and 800 types, the first of a process',
    value: seconds,
    unit: 's',
    atMost: 5,
    beside: `${((cpu.user + cpu.system) / 1e6).toFixed(1)} s of CPU in all threads; ${moves.length} moves remove ${removed} Nodes`,
  });
});

class SpotStory extends MovesStory {
  provision(ref, id) {
    const launched = { ...instance(id, 'RUNNING'), interruptible: true };
    this.commit(ref, [
      event('instanceLaunched', { region: 'us-east-2', instance: launched }),
      event('instanceObserved', { instance: launched }),
    ]);
  }
}

it('a settled fleet makes no move in 30 days of wandering spot prices', () => {
  const story = new SpotStory();
  const spot = { providerSpec: { spotMarketOptions: {} } };
  // The other sizes cost so little less that the wander alone would often pay for a move.
  const middles = { 4: 0.1, 8: 0.2, 16: 0.372, 32: 0.76 };
  for (const [cpus, price] of Object.entries(middles))
    story.addNodes(`spot-${cpus}`, +cpus, cpus === '8' ? Array(12).fill(7) : [], { ...spot, spot: price });
  expect(story.hourly).toBeCloseTo(12 * middles[8]);
  const account = accountOfSet(story.set('spot-8'));
  const list = (factorOf) => {
    const types = Object.entries(middles).map(([cpus, price]) => [
      `c${cpus}g0.large`,
      sold(+cpus, cpus * 4, cpus * 0.1, { spot: price * factorOf(+cpus) }),
    ]);
    const offerings = offeringsFrom(account, Object.fromEntries(types));
    const listed = ListedOfferings.create({ offerings, read: [...OFFERING_PARTS], currency: 'USD' });
    for (const events of onListed(catalogOf(story.fleet, account), listed, account))
      story.commit(catalogRef(account), events);
  };
  const live = (hours, factorOf) => {
    const before = story.recorded('movePlanned').length;
    for (let hour = 0; hour < hours; hour += 6) {
      list(factorOf);
      story.after(6 * HOUR);
      story.carryOut();
    }
    return story.recorded('movePlanned').length - before;
  };
  const dice = new Dice('wander');
  const wandering = () => 0.95 + dice.roll(1001) / 10_000;

  live(24, wandering);
  const moves = live(sized(30, 1) * 24, wandering);
  const afterFall = live(18, (cpus) => (cpus === 16 ? 0.6 : 1));
  expect(afterFall).toBeGreaterThan(0);
  report({
    measure: 'Moves in 30 virtual days, with spot prices that wander by 5%, drawn every six hours',
    value: moves,
    unit: '',
    atMost: 0,
    beside: `${afterFall} once one price had fallen by 40%`,
  });
});

it('a pod gets its launch call in 1 s, with its Node chosen by price', async () => {
  const stack = await startStack({
    cluster: { nodeGraceMs: 120_000 },
    prices: true,
    also: ['autoscaler'],
    simulator: { ...REAL_CLOUD, leaseMs: 10_000 },
    env: REAL_DELAYS,
  });
  onTestFinished(stack.stop);
  const types = manyTypes(TYPES).map((type) => ({
    ...type,
    name: type.name.replace(/family-(\d+)-(\d+)/, 'm$1z.$2xlarge'),
  }));
  await offerTypes(stack, types, { enabled: false });
  const cost = async () => JSON.parse((await stack.cli(['cost', '-o', 'json'])).stdout);
  await until(
    'the prices and the cluster',
    async () => {
      const { cluster, sources } = await cost();
      return (
        cluster && sources.length > 0 && sources.every(({ parts }) => parts.every(({ readAt }) => readAt))
      );
    },
    { timeoutMs: 120_000, intervalMs: 1000 },
  );

  const pods = '/api/v1/namespaces/default/pods';
  const reactions = [];
  for (let round = 0; round < ROUNDS; round++) {
    const createdAt = Date.now();
    // The port keeps it off the earlier Nodes.
    const container = {
      name: 'app',
      image: 'app.invalid/app',
      resources: { requests: { cpu: `${1 + round}` } },
      ports: [{ containerPort: 80, hostPort: 80 }],
    };
    await stack.cluster.api.request('POST', pods, {
      body: { metadata: { name: `pod-${round}` }, spec: { containers: [container] } },
    });
    await until(
      'the pod to run',
      async () => (await stack.cluster.api.request('GET', `${pods}/pod-${round}`)).status.phase === 'Running',
      { intervalMs: 250, timeoutMs: 60_000 },
    );
    const launch = (await stack.callEvents()).find(
      ({ action, startedAt }) => action === 'RunInstances' && startedAt >= createdAt,
    );
    reactions.push(launch.startedAt - createdAt);
  }
  const decided = await stack.history('ClusterAutoscaler', 'default');
  expect(decided.filter(({ summary }) => summary.includes('chosen by price'))).toHaveLength(ROUNDS);
  report({
    measure: "A pod's creation to its launch call, choosing by price among 800 types in three zones, slowest",
    value: Math.max(...reactions),
    unit: 'ms',
    atMost: 1000,
    beside: `median ${median(reactions).toFixed(0)} ms, of ${ROUNDS}`,
  });
});
