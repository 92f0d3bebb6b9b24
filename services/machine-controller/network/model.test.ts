// The deciders and their shell, as two replicas that crash, against a cloud that lags and loses.
import { expect, test } from 'vitest';
import { ResourceState } from '../../../libs/gen/drover/v1/network_actuator.js';
import { cloudError } from '../shell/story.fixture.js';
import { runNetworkEffect } from './builder.js';
import { KEYS, LossyCloud } from './cloud.fixture.js';
import { NetworkStory } from './network.fixture.js';

const SEEDS = Number(process.env.NETWORK_SEEDS ?? 40);
const MAX_DELIVERY_MS = 60_000;

/** The Park-Miller generator. */
function randomFrom(seed: number) {
  let state = (seed * 1_103_515_245 + 12_345) % 2_147_483_647;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

function startRun(seed: number) {
  const random = randomFrom(seed);
  const story = new NetworkStory().begin(undefined);
  const cloud = new LossyCloud(random, story);
  const timeline = [];
  const after = (ms, action) => timeline.push({ at: story.now + Math.ceil(ms), action });
  const replicas = [new Set(), new Set()];

  /** A crash ends the wait for the reply, and the request may still arrive. */
  const deliver = (method, request, crash) =>
    new Promise((reply) => {
      const luck = random();
      const trouble = (errorClass, $case) => ({
        $case,
        value: cloudError(errorClass, errorClass),
        sent: true,
      });
      const refusal = method === 'createResource' ? 'refused' : 'error';
      if (luck < 0.15) return after(50, () => reply(trouble('THROTTLED', refusal)));
      if (luck < 0.18) return after(50, () => reply(trouble('TRANSIENT', 'error')));
      const lost = luck < 0.35 && (method !== 'readResource' || luck < 0.2);
      const crashes = lost && random() < 0.5;
      if (lost) after(50, () => (crashes ? crash() : reply(trouble('TRANSIENT', 'error'))));
      // A delete by name that outlives a replacement is beyond any controller.
      const late = method === 'createResource' && random() < 0.3;
      after(late ? random() * MAX_DELIVERY_MS : 20, () => {
        const result = cloud[method](request);
        if (!lost) after(20, () => reply(result));
      });
    });

  function send(busy, effect) {
    const key = effect.key ?? 'plan';
    if (busy.has(key)) return;
    busy.add(key);
    const done = () => busy.delete(key);
    const actuator = new Proxy({}, { get: (_, method) => (request) => deliver(method, request, done) });
    const ports = {
      clock: { now: () => story.now },
      cloud: { call: (_account, _purpose, rpc) => rpc(actuator, {}) },
      store: { change: (ref, _origin, decide) => story.commit(ref, decide(story.world).events) },
    };
    void runNetworkEffect(ports, story.network, effect).then(done);
  }

  /** Until `deadline`, or until nothing is left to happen. */
  async function run(deadline = Number.POSITIVE_INFINITY) {
    for (let steps = 0; steps < 20_000; steps++) {
      const wakeUps = replicas.slice(seed % 2).map((busy) => {
        const { effects = [], wakeAt } = story.next((key) => busy.has(key));
        for (const effect of effects) send(busy, effect);
        return wakeAt ?? Number.POSITIVE_INFINITY;
      });
      timeline.sort((a, b) => a.at - b.at);
      const at = Math.min(timeline[0]?.at ?? Number.POSITIVE_INFINITY, ...wakeUps);
      if (at >= deadline) return;
      story.now = at;
      if (timeline[0]?.at === at) timeline.shift().action();
      await new Promise(setImmediate);
    }
    throw new Error(`seed ${seed} never comes to rest: ${JSON.stringify(story.status)}`);
  }
  return { story, cloud, run, random };
}

const seeds = Array.from({ length: SEEDS }, (_, index) => index + 1);

test('a Network ends with one of each resource, and then with none', async () => {
  const met = { duplicates: 0, failures: 0 };
  for (const seed of seeds) {
    const { story, cloud, run } = startRun(seed);
    await run();
    const { phase, resources, message } = story.status;
    expect({ seed, phase, message }).toEqual({ seed, phase: 'Ready', message: undefined });
    expect(cloud.live.map(({ key }) => key).sort(), `seed ${seed}`).toEqual([...KEYS].sort());
    expect(cloud.live.map(({ id }) => id).sort(), `seed ${seed}`).toEqual(
      resources.map(({ id }) => id).sort(),
    );
    expect(new Set(cloud.live.map((thing) => cloud.stateOf(thing)))).toEqual(new Set([ResourceState.READY]));
    met.duplicates += cloud.things.filter(({ key }) => key === 'vpc').length - 1;
    met.failures += cloud.things.filter(({ fails }) => fails).length;

    story.delete(story.ref);
    await run();
    story.now += 60_000;
    expect([story.network, cloud.live, cloud.outOfOrder], `seed ${seed}`).toEqual([undefined, [], []]);
  }
  expect(Math.min(met.duplicates, met.failures)).toBeGreaterThan(SEEDS / 30);
});

test('a Network that is deleted at any moment leaks nothing', async () => {
  for (const seed of seeds) {
    const { story, cloud, run, random } = startRun(seed + 1_000_000);
    await run(story.now + random() * 600_000);
    story.delete(story.ref);
    await run();
    story.now += 60_000;
    expect([story.network, cloud.live], `seed ${seed}`).toEqual([undefined, []]);
  }
});
