import { expect, it } from 'vitest';
import { Dice } from '../scheduler/dice.fixture.js';
import { awayFrom, HOSTNAME, near, requesting, spread, ZONE } from '../scheduler/objects.fixture.js';
import { planMoves } from './plan-moves.js';
import { planNodes } from './plan-nodes.js';
import {
  choicesOf,
  generatedWorkload,
  PaperCluster,
  podsAtPeak,
  replicas,
  ZONES,
} from './workloads.fixture.js';

const CHOICES = choicesOf();
const sized = (cpu, rest = {}) => ({ ...requesting({ cpu, memory: '1Gi' }), ...rest });
const choice = (type, zone = 'zone-a') => CHOICES.find(({ id }) => id === `${zone}/${type}`);
const plan = (cluster, more = {}) => planMoves({ ...cluster.view(), choices: CHOICES, ...more });
const outline = ({ moves }) =>
  moves.map(({ remove, add }) => [remove.sort(), add.map((node) => node.choice.id.split('/')[1]).sort()]);

function clusterOf(...nodes) {
  const cluster = new PaperCluster();
  for (const [type, pods, zone] of nodes) cluster.add(choice(type, zone), pods);
  return cluster;
}

it('deletes a Node whose pods fit on another, and says how many that one is to hold', () => {
  const pods = replicas('web', 7, sized('1'));
  const cluster = clusterOf(['compute-8', pods.slice(0, 5)], ['compute-8', pods.slice(5)]);
  const view = cluster.view();
  const { moves, stays } = planMoves({ ...view, choices: CHOICES });
  expect(moves).toMatchObject([{ remove: ['node-1'], add: [], hourlySaving: 0.32 }]);
  expect([...moves[0].loads].map(([name, load]) => [name, Object.values(load)])).toEqual([['node-0', [7]]]);
  expect([...stays]).toEqual([['node-0', { reason: 'takesPods' }]]);
  expect(view.simulation.podsOn('node-1')).toHaveLength(3);
});

it('shrinks a Node, splits one, and swaps several for fewer', () => {
  const web = (count) => replicas('web', count, sized('1'));
  expect(outline(plan(clusterOf(['compute-16', web(3)])))).toEqual([[['node-0'], ['compute-4']]]);
  expect(outline(plan(clusterOf(['compute-48', web(34)])))).toEqual([
    [['node-0'], ['compute-32', 'compute-4']],
  ]);
  const singles = clusterOf(...web(3).map((pod) => ['compute-2', [pod]]));
  expect(outline(plan(singles))).toEqual([[['node-0', 'node-1', 'node-2'], ['compute-4']]]);
});

it('makes no move for a saving that does not pay for it', () => {
  const cluster = clusterOf(['compute-32', replicas('web', 31, sized('1'))]);
  const cheaperBy = (share, market = 'on-demand') => ({
    choices: [{ ...choice('compute-32'), market, hourly: 1.28 * (1 - share) }],
  });
  expect(plan(cluster, cheaperBy(0.02))).toEqual({
    moves: [],
    stays: new Map([['node-0', { reason: 'noSaving' }]]),
  });
  expect(plan(cluster, cheaperBy(0.04)).moves).toHaveLength(1);
  expect(plan(cluster, cheaperBy(0.08, 'spot')).moves).toEqual([]);
});

it('judges by steady prices, and reports the saving at the present ones', () => {
  const cluster = clusterOf(['compute-32', replicas('web', 31, sized('1'))]);
  const at = (hourly, steadyHourly) => ({ choices: [{ ...choice('compute-32'), hourly, steadyHourly }] });
  expect(plan(cluster, at(1.15, 1.28)).moves).toEqual([]);
  expect(plan(cluster, at(1.08, 1)).moves[0].hourlySaving).toBeCloseTo(0.2);
});

it('keeps a Node that may not go, and one whose pod has no other place', () => {
  const [pinned] = replicas('pinned', 1, sized('1', { nodeSelector: { [HOSTNAME]: 'node-1' } }));
  const view = clusterOf(['compute-16', []], ['compute-16', [pinned]]).view();
  view.nodes[0].stays = 'it is protected';
  expect(planMoves({ ...view, choices: CHOICES })).toEqual({
    moves: [],
    stays: new Map([
      ['node-0', { reason: 'blocked', detail: 'it is protected' }],
      ['node-1', { reason: 'noPlace', pod: pinned }],
    ]),
  });
});

it('keeps every zone for pods that spread, and a Node each for pods that repel', () => {
  const web = replicas('web', 3, sized('100m', spread('web', ZONE)));
  const db = replicas('db', 4, sized('100m', awayFrom('db', HOSTNAME)));
  const cluster = clusterOf(...ZONES.map((zone, index) => ['compute-8', [web[index], db[index]], zone]), [
    'compute-8',
    [db[3]],
  ]);
  for (const move of plan(cluster).moves) cluster.carryOut(move);
  expect(cluster.hourly).toBeCloseTo(4 * 0.08);
  const zones = cluster.nodes
    .filter(({ pods }) => pods.some((pod) => web.includes(pod)))
    .map((node) => node.choice.id);
  expect(zones.sort()).toEqual(ZONES.map((zone) => `${zone}/compute-2`));
});

it('moves pods that must be together, together', () => {
  const pair = [
    ...replicas('hero', 1, sized('1')),
    ...replicas('sidekick', 1, sized('500m', near('hero', HOSTNAME))),
  ];
  const view = clusterOf(['compute-8', pair], ['compute-8', []]).view();
  view.nodes[1].stays = 'it is protected';
  expect(outline(planMoves({ ...view, choices: CHOICES }))).toEqual([[['node-0'], []]]);
});

it('keeps a minimum of Nodes, and a maximum', () => {
  const three = clusterOf(...replicas('web', 3, sized('100m')).map((pod) => ['compute-2', [pod]]));
  const aboveMinimum = { room: 1, takes: () => -1, frees: () => -1 };
  expect(plan(three, { limits: [aboveMinimum] }).moves.flatMap(({ remove }) => remove)).toHaveLength(1);
  const atMaximum = { room: 0, takes: () => 1, frees: () => 1 };
  expect(
    plan(clusterOf(['compute-48', replicas('web', 34, sized('1'))]), { limits: [atMaximum] }).moves,
  ).toEqual([]);
});

it('cuts a large fleet into moves of which none removes a Node that another fills', () => {
  const dice = new Dice('large');
  const cluster = clusterOf(
    ...Array.from({ length: 70 }, (_, index) => [
      'compute-8',
      replicas(`app-${index}`, 1 + dice.roll(5), sized('1')),
    ]),
  );
  const { moves } = plan(cluster);
  const filled = moves.flatMap(({ loads }) => [...loads.keys()]);
  expect(moves.flatMap(({ remove }) => remove).filter((name) => filled.includes(name))).toEqual([]);
  expect(Math.max(...moves.map(({ remove }) => remove.length))).toBeLessThanOrEqual(32);
  for (const move of moves) cluster.carryOut(move);
  expect(cluster.hourly).toBeLessThan(cluster.nodes.flatMap(({ pods }) => pods).length * 0.04 * 1.06);
});

it.each(['mixed', 'batch'])(
  'leaves a %s workload alone at its peak, and settles its trough in one plan',
  (sort) => {
    const workload = generatedWorkload(sort, '2');
    const cluster = new PaperCluster();
    const bought = planNodes({ ...cluster.view(), pods: podsAtPeak(workload), choices: CHOICES });
    for (const node of bought.nodes) cluster.add(node.choice, node.pods);
    expect(plan(cluster).moves).toEqual([]);

    cluster.scaleToTrough(workload);
    const { moves } = plan(cluster);
    const promised = moves.reduce((hourly, { hourlySaving }) => hourly - hourlySaving, cluster.hourly);
    for (const move of moves) cluster.carryOut(move);
    const pods = cluster.nodes.flatMap((node) => node.pods);
    expect(pods).toHaveLength(workload.deployments.reduce((sum, { trough }) => sum + trough, 0));
    expect(cluster.hourly).toBeCloseTo(promised);
    expect(cluster.hourly).toBeLessThan(
      1.02 * planNodes({ ...new PaperCluster().view(), pods, choices: CHOICES }).hourly,
    );
    expect(plan(cluster).moves).toEqual([]);
  },
);
