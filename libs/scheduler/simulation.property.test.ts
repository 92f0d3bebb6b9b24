import fc from 'fast-check';
import { expect, test } from 'vitest';
import { attachmentsOf } from './attachments.js';
import { Dice } from './dice.fixture.js';
import { estimate } from './estimate.js';
import { clash, footprintOf } from './footprint.js';
import { hostOf } from './host.js';
import { isChosen, nodeChoiceOf, untoleratedTaint, whyNotNode } from './node-rules.js';
import { HOSTNAME, surroundingsOf } from './objects.fixture.js';
import { selects, spreadsOf, termsOf } from './pod-terms.js';
import { randomWorld } from './random-world.fixture.js';
import { requestsOf } from './resources.js';
import { shapeOf } from './shape.js';
import { Simulation } from './simulation.js';
import { volumeNeedsOf, whyNotVolumes } from './volumes.js';

/** Looks at every pod for every question, and remembers nothing. `places` is a list of `{ host, pods }`. */
function naivelyFits(places, surroundings, pod, { host, pods }) {
  const everyone = places.flatMap((place) => place.pods.map((other) => ({ other, on: place.host })));
  const picks = (filter, other) => selects(filter, other, surroundings.namespaceLabels);
  const beside = (on, key) => key in on.labels && on.labels[key] === host.labels[key];
  const volumes = volumeNeedsOf(pod, surroundings);
  const claimed = everyone.flatMap(({ other }) => footprintOf(other).claims);
  const ports = pods.flatMap((other) => footprintOf(other).ports);

  const spreadHolds = ({ scope, filter, maxSkew, minDomains, selectsItself }) => {
    const counts = new Map();
    for (const { host: on, pods: there } of places) {
      if (!scope.requiredKeys.every((key) => key in on.labels)) continue;
      if (scope.choice && !isChosen(scope.choice, on)) continue;
      if (scope.tolerations && untoleratedTaint(scope.tolerations, on)) continue;
      const count = there.filter((other) => !other.metadata.deletionTimestamp && picks(filter, other)).length;
      counts.set(on.labels[scope.topologyKey], (counts.get(on.labels[scope.topologyKey]) ?? 0) + count);
    }
    const floor = counts.size < minDomains ? 0 : Math.min(...counts.values());
    const here = counts.get(host.labels[scope.topologyKey]) ?? 0;
    return scope.topologyKey in host.labels && here + Number(selectsItself) - floor <= maxSkew;
  };
  const wanted = termsOf(pod, 'podAffinity');
  const isCompanion = (other) => wanted.every(({ filter }) => picks(filter, other));
  const companions = everyone.filter(
    ({ other, on }) => isCompanion(other) && wanted.some(({ topologyKey }) => topologyKey in on.labels),
  );
  const repels = (holder, target, on) =>
    termsOf(holder, 'podAntiAffinity').some(
      (term) => beside(on, term.topologyKey) && picks(term.filter, target),
    );

  const attached = pods.flatMap((other) => attachmentsOf(other, surroundings));
  const wantedVolumes = attachmentsOf(pod, surroundings);
  const staysWithin = ([driver, limit]) => {
    const count = (all) => new Set(all.filter((each) => each.driver === driver).map(({ id }) => id)).size;
    return count([...attached, ...wantedVolumes]) <= Math.max(limit, count(attached));
  };

  return (
    Object.entries(host.volumeLimits).every(staysWithin) &&
    !whyNotNode(nodeChoiceOf(pod.spec), pod.spec.tolerations ?? [], host) &&
    Object.entries(requestsOf(pod)).every(
      ([name, amount]) =>
        amount === 0 ||
        pods.reduce((sum, other) => sum + (requestsOf(other)[name] ?? 0), amount) <=
          (host.allocatable[name] ?? 0),
    ) &&
    !footprintOf(pod).ports.some((a) => ports.some((b) => clash(a, b))) &&
    !(volumes && (volumes.impossible || whyNotVolumes(volumes, host))) &&
    !volumes?.exclusiveClaims.some((claim) => claimed.includes(claim)) &&
    spreadsOf(pod).every(spreadHolds) &&
    wanted.every(({ topologyKey }) => topologyKey in host.labels) &&
    (wanted.every(({ topologyKey }) => companions.some(({ on }) => beside(on, topologyKey))) ||
      (companions.length === 0 && isCompanion(pod))) &&
    !everyone.some(({ other, on }) => repels(pod, other, on) || repels(other, pod, on))
  );
}

function setUp(seed) {
  // With the real hostname label, so that hosts made from a template are domains of their own.
  const world = JSON.parse(
    JSON.stringify(randomWorld(`s${seed}`, 30)).replaceAll(`s${seed}.example.com/host`, HOSTNAME),
  );
  const dice = new Dice(`moves-${seed}`);
  const surroundings = surroundingsOf(world);
  const simulation = new Simulation(surroundings);
  const places = world.nodes.map((node) => ({
    host: { ...hostOf(node), volumeLimits: surroundings.volumeLimits(node.metadata.name) },
    pods: world.residents.filter(
      ({ spec, status }) => spec.nodeName === node.metadata.name && status.phase === 'Running',
    ),
  }));
  for (const { host, pods } of places) simulation.addHost(host, pods);
  // Few kinds, most with rules about other pods, so that memos are used again. Twins differ only in labels.
  const social = world.probes.filter(({ focus }) => /spread|ffinity|repelled/.test(focus));
  const attaching = world.probes.filter(({ focus }) => focus === 'volumeLimit');
  const kinds = [...social.slice(0, 5), ...attaching.slice(0, 2), ...world.probes.slice(0, 3)].map(
    ({ pod }) => pod,
  );
  const nextPod = () => {
    const kind = dice.pick(kinds);
    const labels = dice.chance(20) ? dice.pick(kinds).metadata.labels : kind.metadata.labels;
    return { ...kind, metadata: { ...kind.metadata, labels } };
  };
  return { dice, surroundings, simulation, places, nextPod };
}

test('whyNot and findHost agree with a naive check through placements, removals and nested attempts', () => {
  const seen = { found: 0, nowhere: 0, undone: 0 };
  fc.assert(
    fc.property(fc.nat(), (seed) => {
      let { dice, surroundings, simulation, places, nextPod } = setUp(seed);
      const models = places;
      const shapes = new Map();
      let added = 0;

      const tryPod = () => {
        const pod = nextPod();
        const fitting = places
          .filter((place) => naivelyFits(places, surroundings, pod, place))
          .map(({ host }) => host.name);
        const names = places.map(({ host }) => host.name);
        expect(names.filter((name) => !simulation.whyNot(pod, name))).toEqual(fitting);
        const twin = shapes.get(shapeOf(pod)) ?? pod;
        shapes.set(shapeOf(pod), pod);
        expect(names.filter((name) => !simulation.whyNot(twin, name))).toEqual(fitting);

        const shunned = dice.maybe(30, dice.pick(names));
        const found = simulation.findHost(pod, ({ name }) => name !== shunned);
        expect(found).toBe(fitting.find((name) => name !== shunned));
        seen[found ? 'found' : 'nowhere']++;
        if (!found) return;
        simulation.place(pod, found);
        places = places.map((place) =>
          place.host.name === found ? { ...place, pods: [...place.pods, pod] } : place,
        );
      };
      const addHost = () => {
        const { host, pods } = dice.pick(models);
        const name = `new-${added++}`;
        const place = {
          host: { ...host, name, labels: { ...host.labels, [HOSTNAME]: name } },
          pods: pods.slice(0, dice.roll(2)),
        };
        simulation.addHost(place.host, place.pods);
        places = [...places, place];
      };
      const removeHost = () => {
        const gone = dice.pick(places);
        if (places.length < 3) return;
        simulation.removeHost(gone.host.name);
        places = places.filter((place) => place !== gone);
      };
      const attempt = (depth) => {
        const before = places;
        const keep = dice.chance(30);
        simulation.attempt(
          () => play(8, depth + 1),
          () => keep,
        );
        if (keep) return;
        seen.undone++;
        places = before;
        for (const { host, pods } of places) expect(simulation.podsOn(host.name)).toEqual(pods);
      };
      const play = (moves, depth) => {
        for (let move = 0; move < moves; move++) {
          const roll = dice.roll(100);
          if (roll < 8) addHost();
          else if (roll < 14) removeHost();
          else if (roll < 22 && depth < 2) attempt(depth);
          else tryPod();
        }
      };
      play(50, 0);
    }),
    { numRuns: 30 },
  );
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(50);
});

test('an estimate places pods only where they fit, leaves no host empty, and leaves out no pod that fits', () => {
  const seen = { placed: 0, refused: 0, keptOut: 0 };
  fc.assert(
    fc.property(fc.nat(), fc.integer({ min: 0, max: 12 }), (seed, maxHosts) => {
      const { dice, surroundings, simulation, places, nextPod } = setUp(seed);
      const pods = Array.from({ length: 30 }, nextPod);
      const model = dice.pick(places);
      const template = { host: model.host, pods: model.pods.slice(0, 1) };
      const fresh = (name) => ({
        host: { ...model.host, name, labels: { ...model.host.labels, [HOSTNAME]: name } },
        pods: [...template.pods],
      });

      const { hosts, placed, refused } = estimate(simulation, pods, template, {
        maxHosts,
        namePrefix: 'new',
      });

      expect(hosts.length).toBeLessThanOrEqual(maxHosts);
      expect([...new Set(placed.values())]).toEqual(hosts);
      const made = new Map();
      for (const [pod, name] of placed) {
        if (!made.has(name)) made.set(name, fresh(name));
        expect(naivelyFits([...places, ...made.values()], surroundings, pod, made.get(name))).toBe(true);
        made.get(name).pods.push(pod);
        seen.placed++;
      }
      for (const [name, place] of made) expect(simulation.podsOn(name)).toEqual(place.pods);
      const all = [...places, ...made.values()];
      for (const pod of pods.filter((each) => !placed.has(each))) {
        expect([...made.values()].some((place) => naivelyFits(all, surroundings, pod, place))).toBe(false);
        const spare = fresh('spare');
        expect(naivelyFits([...all, spare], surroundings, pod, spare)).toBe(!refused.has(pod));
        if (!refused.has(pod)) expect(hosts).toHaveLength(maxHosts);
        seen[refused.has(pod) ? 'refused' : 'keptOut']++;
      }
    }),
    { numRuns: 100 },
  );
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(20);
});
