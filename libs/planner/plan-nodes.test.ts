import { expect, it } from 'vitest';
import { Dice } from '../scheduler/dice.fixture.js';
import { addFromTemplate } from '../scheduler/estimate.js';
import { awayFrom, HOSTNAME, near, requesting, spread, ZONE } from '../scheduler/objects.fixture.js';
import { totalRequest } from '../scheduler/resources.js';
import { loadOf, placeAsPlanned } from './loads.js';
import { planNodes } from './plan-nodes.js';
import {
  choicesOf,
  generatedWorkload,
  PaperCluster,
  podsAtPeak,
  replicas,
  TYPES,
  ZONES,
} from './workloads.fixture.js';

const CHOICES = choicesOf();
const sized = (cpu, memory = '1Gi', rest = {}) => ({ ...requesting({ cpu, memory }), ...rest });
const plan = (pods, { choices = CHOICES, cluster = new PaperCluster(), limits = [] } = {}) =>
  planNodes({ simulation: cluster.view().simulation, pods, choices, limits });
const typesOf = ({ nodes }) => nodes.map(({ choice }) => choice.id.split('/')[1]).sort();
const zoneOf = ({ choice }) => choice.template.host.labels[ZONE];
const countsByZone = ({ nodes }) =>
  ZONES.map((zone) => nodes.flatMap((node) => (zoneOf(node) === zone ? node.pods : [])).length);

/** The true optimum, by trying every Node for every remainder of the pods. */
function cheapestByExhaustion(groups, choices) {
  const known = new Map();
  const subsets = ([count, ...rest]) =>
    count === undefined
      ? [[]]
      : subsets(rest).flatMap((tail) => Array.from({ length: count + 1 }, (_, some) => [some, ...tail]));
  const patterns = subsets(groups.map(({ length }) => length)).flatMap((counts) => {
    const pods = groups.flatMap((group, index) => group.slice(0, counts[index]));
    const fitting = choices.filter(({ template }) =>
      ['cpu', 'memory'].every(
        (name) => totalRequest([...pods, ...template.pods], name) <= template.host.allocatable[name],
      ),
    );
    return pods.length > 0 && fitting.length > 0
      ? { counts, price: Math.min(...fitting.map(({ hourly }) => hourly)) }
      : [];
  });
  const cheapest = (left) => {
    if (left.every((count) => count === 0)) return 0;
    if (!known.has(`${left}`)) {
      const usable = patterns.filter(({ counts }) => counts.every((count, index) => count <= left[index]));
      const prices = usable.map(
        ({ counts, price }) => price + cheapest(left.map((count, index) => count - counts[index])),
      );
      known.set(`${left}`, Math.min(...prices));
    }
    return known.get(`${left}`);
  };
  return cheapest(groups.map(({ length }) => length));
}

it.each(['a', 'b', 'c', 'd'])('comes within a hundredth of the true optimum, on random pods %s', (seed) => {
  const dice = new Dice(seed);
  const groups = [0, 1, 2].map((app) =>
    replicas(`app-${app}`, 4 + dice.roll(4), sized(`${700 + dice.roll(14_000)}m`, `${1 + dice.roll(50)}Gi`)),
  );
  const { hourly, left } = plan(groups.flat());
  const best = cheapestByExhaustion(groups, choicesOf(TYPES, undefined, ['zone-a']));
  expect(left).toEqual([]);
  expect(hourly).toBeGreaterThan(best - 1e-9);
  expect(hourly).toBeLessThan(best * 1.01);
});

it('buys two sizes where one would have to be much larger', () => {
  const choices = choicesOf(TYPES.filter(({ name }) => name.startsWith('general')));
  expect(plan(replicas('web', 33, sized('1', '2Gi')), { choices }).hourly).toBeCloseTo(36 * 0.046);
});

it('gives the same answer each time, and loads by which other pods find the same layout', () => {
  const workload = generatedWorkload('mixed', 'loads');
  const [first, second] = [plan(podsAtPeak(workload)), plan(podsAtPeak(workload))];
  expect(typesOf(second)).toEqual(typesOf(first));

  const { simulation } = new PaperCluster().view();
  for (const { choice, name } of first.nodes) addFromTemplate(simulation, choice.template, name);
  const loads = new Map(first.nodes.map(({ name, pods }) => [name, loadOf(pods)]));
  expect(placeAsPlanned(simulation, podsAtPeak(workload).toReversed(), loads)).toEqual([]);
});

it('spreads over every zone on offer, though one Node would be cheaper', () => {
  expect(countsByZone(plan(replicas('web', 7, sized('1', '1Gi', spread('web', ZONE))))).sort()).toEqual([
    2, 2, 3,
  ]);
});

it('evens out a spread that is skewed, and stops at the skew where a zone cannot grow', () => {
  const pods = replicas('web', 12, sized('1', '1Gi', spread('web', ZONE)));
  const cluster = new PaperCluster();
  const smallest = (zone) => CHOICES.find(({ id }) => id === `${zone}/compute-2`);
  for (const zone of ['zone-a', 'zone-a', 'zone-a', 'zone-c']) cluster.add(smallest(zone), pods.splice(0, 1));
  expect(countsByZone(plan(pods, { cluster }))).toEqual([1, 4, 3]);

  const capped = plan(pods, { cluster, choices: CHOICES.filter(({ id }) => !id.startsWith('zone-c')) });
  expect(countsByZone(capped)).toEqual([0, 2, 0]);
  expect(capped.left).toHaveLength(6);
});

it('keeps apart pods that repel each other, or want the same port', () => {
  const ported = { containers: [{ name: 'main', ports: [{ containerPort: 80, hostPort: 80 }] }] };
  const { nodes, left } = plan([
    ...replicas('db', 3, sized('100m', '1Mi', awayFrom('db', HOSTNAME))),
    ...replicas('noisy', 2, sized('100m', '1Mi', awayFrom('db', HOSTNAME))),
    ...replicas('proxy', 4, ported),
  ]);
  expect(left).toEqual([]);
  expect(
    nodes
      .map(({ pods }) =>
        pods
          .map(({ metadata }) => metadata.labels.app)
          .sort()
          .join(),
      )
      .sort(),
  ).toEqual(['db,proxy', 'db,proxy', 'db,proxy', 'noisy,noisy,proxy']);
});

it('leaves room beside a pod for those that must be near it', () => {
  const { placements, left } = plan([
    ...replicas('sidekick', 3, sized('1', '1Gi', near('hero', HOSTNAME))),
    ...replicas('hero', 1, sized('1')),
  ]);
  expect(left).toEqual([]);
  expect(new Set(placements.values()).size).toBe(1);
});

it('counts pod slots', () => {
  const { nodes } = plan(replicas('tiny', 600, sized('1m', '1Mi')));
  expect(typesOf({ nodes })).toEqual(['compute-2', 'compute-2', 'compute-2']);
});

it('buys a dearer type that a pod asks for by label, or for its GPU, and leaves a pod that nothing suits', () => {
  const [plain] = choicesOf([{ name: 'gpu', cores: 8, gib: 32, hourly: 3 }]);
  const { host } = plain.template;
  const gpu = {
    ...plain,
    template: { ...plain.template, host: { ...host, allocatable: { ...host.allocatable, gpu: 2 } } },
  };
  const [huge] = replicas('huge', 1, sized('500'));
  const found = plan(
    [
      ...replicas('train', 3, requesting({ cpu: '1', gpu: '1' })),
      ...replicas(
        'picky',
        1,
        sized('1', '1Gi', { nodeSelector: { 'node.kubernetes.io/instance-type': 'memory-4' } }),
      ),
      huge,
    ],
    { choices: [...CHOICES, gpu] },
  );
  expect(typesOf(found)).toEqual(['gpu', 'gpu', 'memory-4']);
  expect(found.left).toEqual([huge]);
});

it('takes larger Nodes under a limit on their number, and leaves what a limit on cores keeps out', () => {
  const pods = replicas('web', 33, sized('1'));
  expect(typesOf(plan(pods, { limits: [{ room: 1, takes: () => 1 }] }))).toEqual(['compute-48']);
  const cores = { room: 16, takes: ({ template }) => (template.host.allocatable.cpu + 500) / 1000 };
  const limited = plan(pods, { limits: [cores] });
  expect([typesOf(limited), limited.left.length]).toEqual([['compute-16'], 18]);
});

it('goes on to dearer choices as the cheap ones reach their own limits', () => {
  const types = Array.from({ length: 8 }, (_, index) => ({
    name: `pool-${index}`,
    cores: 4,
    gib: 8,
    hourly: 1 + index,
  }));
  const choices = choicesOf(types, undefined, ['zone-a']);
  const limits = choices.map((own) => ({ room: 1, takes: (choice) => Number(choice === own) }));
  expect(plan(replicas('web', 7, sized('3')), { choices, limits }).hourly).toBe(1 + 2 + 3 + 4 + 5 + 6 + 7);
});

it('buys nothing without pods or without choices', () => {
  expect(plan([]).nodes).toEqual([]);
  expect(plan(replicas('web', 2, sized('1')), { choices: [] }).left).toHaveLength(2);
});
