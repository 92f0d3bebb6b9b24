// What a workload costs on the real scheduler, at its peak and at its trough, and how many evictions that takes.
import { existsSync, readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { planNodes } from '../../libs/planner/plan-nodes.js';
import {
  choicesOf,
  generatedWorkload,
  PaperCluster,
  podsAtPeak,
  TYPES,
} from '../../libs/planner/workloads.fixture.js';
import { offerTypes, runningWorkload } from '../support/cost-workloads.js';
import { startStack, until } from '../support/index.js';
import { sharedPath } from '../support/shared.js';
import { report } from './figures.js';
import { sized, TINY } from './size.js';

const UNNEEDED_SECONDS = sized(15, 3);
/** Long enough for a Node to come due, and for a move to be planned and begun. */
const QUIET_MS = sized(3, 1) * UNNEEDED_SECONDS * 1000;

/** Each pod needs a Node of its own, so the trough frees one. */
const TINY_WORKLOAD = {
  daemonSets: [],
  deployments: [
    { name: 'app', cpu: '500m', memory: '512Mi', peak: 2, trough: 1, spread: 'hostAntiAffinity' },
  ],
};

const shared = (file: string) => readFileSync(sharedPath(`cost/workloads/${file}`), 'utf8');

/** The best packings are those of the workloads' own page, from a mixed-integer solver. */
function sharedCases() {
  const [, ...rows] = shared('catalogue.csv')
    .trim()
    .split('\n')
    .map((row) => row.split(','));
  const types = rows.map(([name, cores, gib, hourly]) => ({
    name,
    cores: +cores,
    gib: +gib,
    hourly: +hourly,
  }));
  const table = /^\| ([\w-]+) \| peak \| ([\d.]+) .*\n\| +\| trough \| ([\d.]+) /gm;
  return [...shared('README.md').matchAll(table)].map(([, name, peak, trough]) => ({
    name,
    types,
    workload: JSON.parse(shared(`${name}.json`)),
    best: () => ({ peak: +peak, trough: +trough }),
  }));
}

/** These have no solver's answer, so they are held against the planner's own packing onto an empty cluster. */
function ownCases() {
  const families = { compute: 'c6i', general: 'm6i', memory: 'r6i' };
  const types = TYPES.map((type) => {
    const size = type.cores === 2 ? 'large' : `${type.cores === 4 ? '' : type.cores / 4}xlarge`;
    return { ...type, name: `${families[type.name.split('-')[0]]}.${size}` };
  });
  return sized(['web', 'mixed', 'batch'], ['web']).map((sort) => {
    const workload = sized(generatedWorkload(sort, process.env.BENCH_SEED ?? '1'), TINY_WORKLOAD);
    const packed = (phase) => {
      const deployments = workload.deployments.map((each) => ({ ...each, peak: each[phase] }));
      const pods = podsAtPeak({ ...workload, deployments });
      return planNodes({ ...new PaperCluster().view(), pods, choices: choicesOf(types) }).hourly;
    };
    return {
      name: `${sort}-generated`,
      types,
      workload,
      best: () => ({ peak: packed('peak'), trough: packed('trough') }),
    };
  });
}

const cases =
  existsSync(sharedPath('cost/workloads')) && !process.env.BENCH_SEED && !TINY ? sharedCases() : ownCases();
const ratios: number[] = [];

it.each(cases)('$name, at its peak and at its trough', async ({ name, types, workload, best: bestOf }) => {
  const stack = await startStack({
    cluster: { nodeGraceMs: 120_000 },
    chartRoles: true,
    prices: true,
    also: ['autoscaler'],
    simulator: {
      bootMs: sized(3000, 100),
      networkMs: Number(process.env.BENCH_NETWORK_MS ?? sized(10_000, 500)),
      leaseMs: 10_000,
    },
    env: {
      DROVER_SCALE_UP_SETTLE: '200ms',
      DROVER_SCAN_INTERVAL: sized('2s', '300ms'),
      DROVER_SCALE_DOWN_GRACE: '1s',
      DROVER_RESYNC: '10s',
    },
  });
  onTestFinished(stack.stop);
  const timers = { unneededTime: `${UNNEEDED_SECONDS}s`, delayAfterAdd: `${UNNEEDED_SECONDS}s` };
  await offerTypes(stack, types, {
    enabled: true,
    ...timers,
    delayAfterDelete: '0s',
    delayAfterFailure: '10s',
  });
  const cost = async () => JSON.parse((await stack.cli(['cost', '-o', 'json'])).stdout);
  await until('the prices and the cluster', async () => (await cost()).cluster, { timeoutMs: 60_000 });

  const running = runningWorkload(stack, workload, types);
  await running.deploy();
  const peak = await running.settled(QUIET_MS);
  await running.scaleToTrough();
  const before = await running.settled(1000);
  const announced = (await cost()).cluster.layout.saving.hourly;
  // On a busy machine, the tiny run's quiet time may pass before the first removal begins.
  if (TINY)
    await until('a Node to go', () => running.nodes().length < peak.bought.length, { timeoutMs: 90_000 });
  const trough = await running.settled(QUIET_MS);

  const best = bestOf();
  for (const [phase, { hourly, bought, evicted, pods }] of Object.entries({ peak, trough })) {
    ratios.push(hourly / best[phase]);
    const beside = `$${hourly.toFixed(3)} an hour against $${best[phase].toFixed(3)}; ${bought.length} Nodes`;
    report({
      measure: `${name}, ${phase}: cost`,
      value: hourly / best[phase],
      unit: 'times the best packing',
      beside,
    });
    const atMost = phase === 'peak' ? Math.floor(pods / 10) : pods;
    report({
      measure: `${name}, ${phase}: pods evicted`,
      value: evicted,
      unit: '',
      atMost,
      beside: `of ${pods}`,
    });
  }
  report({ measure: `${name}, trough: pods evicted twice`, value: trough.evictedAgain, unit: '', atMost: 0 });
  const saved = sized(before, peak).hourly - trough.hourly;
  expect(saved).toBeGreaterThan(0);
  report({
    measure: `${name}, trough: error of the saving that \`drover cost\` announced`,
    value: Number(((100 * Math.abs(announced - saved)) / saved).toFixed(2)),
    unit: '%',
    atMost: 5,
    beside: `$${announced.toFixed(3)} an hour announced, $${saved.toFixed(3)} saved`,
  });
});

it('the workloads together', () => {
  expect(ratios).toHaveLength(2 * cases.length);
  report({
    measure: 'Cost of all workloads at peak and trough, geometric mean',
    value: Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length),
    unit: 'times the best packing',
    atMost: 1.04,
  });
});
