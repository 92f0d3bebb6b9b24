import { expect, test } from 'vitest';
import { largeCluster } from './cluster.fixture.js';
import { addFromTemplate, estimate } from './estimate.js';
import {
  awayFrom,
  HOSTNAME,
  host,
  near,
  pod,
  requesting,
  spread,
  surroundingsOf,
  ZONE,
} from './objects.fixture.js';
import { Simulation } from './simulation.js';

const replicas = (count, app, cpu, rules = {}) =>
  Array.from({ length: count }, () => pod({ ...requesting({ cpu }), ...rules }, { labels: { app } }));

/** New hosts have four cores and are in zone a. */
function pack(pods, { existing = [], daemons = [], maxHosts = 100 } = {}) {
  const simulation = new Simulation(surroundingsOf());
  for (const [each, residents = []] of existing) simulation.addHost(each, residents);
  const template = { host: host('template', { [ZONE]: 'a' }), pods: daemons };
  const result = estimate(simulation, pods, template, { maxHosts, namePrefix: 'new' });
  const apps = (name) => simulation.podsOn(name).map(({ metadata }) => metadata.labels.app);
  return {
    ...result,
    layout: result.hosts.map((name) => apps(name).join(' ')),
    reasons: [...result.refused.values()],
  };
}

test('the largest pods go first, and the small ones fill the gaps', () => {
  expect(pack([...replicas(3, 's', '1'), ...replicas(3, 'L', '3')]).layout).toEqual(['L s', 'L s', 'L s']);
});

test('daemon pods take their share of each host', () => {
  expect(pack(replicas(3, 'web', '2'), { daemons: replicas(1, 'logs', '100m') }).layout).toEqual(
    Array(3).fill('logs web'),
  );
});

test('existing hosts are not used, and their names are not taken', () => {
  const { hosts } = pack(replicas(1, 'web', '1'), { existing: [[host('new-0')]] });
  expect(hosts).toEqual(['new-1']);
});

test('a pod that no fresh host can take is refused, and adds no host', () => {
  expect(pack(replicas(2, 'huge', '5'))).toMatchObject({
    hosts: [],
    reasons: ['Insufficient cpu', 'Insufficient cpu'],
  });
});

test.each([0, 2])('pods that a limit of %i hosts keeps out are neither placed nor refused', (maxHosts) => {
  const { hosts, placed, reasons } = pack([...replicas(5, 'web', '3'), ...replicas(1, 'huge', '5')], {
    maxHosts,
  });
  expect([hosts.length, placed.size, reasons]).toEqual([maxHosts, maxHosts, ['Insufficient cpu']]);
});

test.each([
  ['anti-affinity', awayFrom('web', HOSTNAME), []],
  ['a spread beside a host that has none', spread('web', HOSTNAME), [[host('full')]]],
  ['a spread with minDomains', spread('web', HOSTNAME, { minDomains: 3 }), []],
])('%s by hostname takes a host for each pod', (_, rules, existing) => {
  expect(pack(replicas(3, 'web', '1', rules), { existing }).layout).toEqual(['web', 'web', 'web']);
});

test('of pods spread over zones, a group takes only what keeps the skew', () => {
  const existing = [[host('b', { [ZONE]: 'b' }), replicas(2, 'web', '2')]];
  const { layout, reasons } = pack(replicas(5, 'web', '2', spread('web', ZONE)), { existing });
  expect(layout).toEqual(['web web', 'web']);
  expect(reasons).toEqual(Array(2).fill("node(s) didn't match pod topology spread constraints"));
});

test('a pod follows a smaller pending pod that it wants, before others take the room', () => {
  const pods = [
    ...replicas(1, 'web', '2', near('cache', HOSTNAME)),
    ...replicas(1, 'cache', '1'),
    ...replicas(4, 's', '750m'),
  ];
  expect(pack(pods).layout).toEqual(['cache web s', 's s s']);
});

test('pods that want each other on one host get one host', () => {
  const { layout, reasons } = pack(replicas(3, 'ring', '2', near('ring', HOSTNAME)));
  expect([layout, reasons]).toEqual([['ring ring'], ["node(s) didn't match pod affinity rules"]]);
});

test('a host from a template has its own name and hostname label', () => {
  const simulation = new Simulation(surroundingsOf());
  const template = { host: host('template'), pods: [] };
  for (const name of ['one', 'two']) addFromTemplate(simulation, template, name);
  expect(simulation.findHost(pod({ nodeSelector: { [HOSTNAME]: 'two' } }))).toBe('two');
  expect(template.host).toEqual(host('template'));
});

test('an estimate that is undone leaves nothing behind for the next', () => {
  const { pending, templates, surroundings } = largeCluster({ nodes: 0, running: 0, pending: 200 });
  const simulation = new Simulation(surroundings);
  const run = (template) =>
    simulation.attempt(
      () => estimate(simulation, pending, template, { maxHosts: 100, namePrefix: 'new' }),
      () => false,
    );
  const first = run(templates[0]);
  run(templates[1]);
  expect(first.placed.size).toBeGreaterThan(150);
  expect(run(templates[0])).toEqual(first);
});
