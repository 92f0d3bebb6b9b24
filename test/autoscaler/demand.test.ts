// Pods that are still bound to a Node that is dead or leaving.
import { describe, expect, test } from 'vitest';
import { event } from '../../libs/model/common/events.js';
import { explainMachineSet } from '../../services/machine-controller/advice/explain/machine-set.js';
import { headroom } from '../support/autoscaling.js';
import { healthCheck } from '../support/manifests.js';
import { MINUTE, ScalingStory } from './story.fixture.js';

function busy(nodes = 1, pods = {}) {
  const story = new ScalingStory();
  story.addSet('a', { replicas: nodes });
  const names = story.join('a');
  for (const on of names) story.addPods(1, 3, { on, ...pods });
  story.after();
  return { story, names };
}

test.each([1, 20])('the pods of a Node that dies at %i minutes of age get one Node, which stays', (age) => {
  const { story, names } = busy();
  story.after(age * MINUTE);
  story.silence(names[0]);
  story.after();
  story.join('a');
  for (let minute = 0; minute < 15; minute++) story.after(MINUTE);
  expect(story.recorded('resizeOrdered')).toMatchObject([
    { to: 2, detail: expect.stringContaining('dead or leaving') },
  ]);
  expect(story.effects.filter(({ pods }) => pods?.length)).toEqual([]);
});

test('an evicted pod and its successor count once', () => {
  const { story, names } = busy(1, { metadata: { deletionTimestamp: '2027-01-01T00:00:00Z' } });
  story.addPods(1, 3);
  story.silence(names[0]);
  story.after();
  expect(story.replicas()).toEqual({ a: 2 });
});

test.each([
  ['has no controller', { owner: null }],
  ["is a DaemonSet's", { owner: 'DaemonSet' }],
  ['is never evicted', { spec: { tolerations: [{ operator: 'Exists' }] } }],
])('a pod that %s gets none', (_, pods) => {
  const { story, names } = busy(1, pods);
  story.silence(names[0]);
  story.after();
  expect(story.replicas()).toEqual({ a: 1 });
});

test('a Node that reports trouble has a minute to recover', () => {
  const { story, names } = busy();
  story.silence(names[0], 'False');
  story.after(MINUTE - 1);
  expect(story.replicas()).toEqual({ a: 1 });
  story.after(1);
  expect(story.replicas()).toEqual({ a: 2 });
});

test('a set whose Nodes have all died is the last choice', () => {
  const { story, names } = busy(2);
  story.addSet('b', { zone: 'b', cpus: 16 });
  for (const name of names) story.silence(name);
  story.after();
  expect(story.replicas()).toEqual({ a: 2, b: 1 });
});

test("a quick health check's replacement is not bought twice, and is made up for if it is refused", () => {
  const { story, names } = busy();
  story.addSet('b', { zone: 'b', cpus: 16 });
  story.apply(
    healthCheck('quick', { unhealthyConditions: [{ type: 'Ready', status: 'Unknown', timeout: '30s' }] }),
  );
  story.silence(names[0]);
  story.after(30_000);
  story.delete(story.members('a')[0].ref, 'REMOVAL_REASON_UNHEALTHY');
  story.follow();
  story.after(MINUTE);
  expect(story.replicas()).toEqual({ a: 1, b: 0 });
  story.refuse('a');
  story.after();
  expect(story.replicas()).toEqual({ a: 0, b: 1 });
});

test('an empty set in a zone whose Nodes have all died is the last choice too', () => {
  const { story, names } = busy(2);
  story.addSet('beside');
  story.addSet('b', { zone: 'b', cpus: 16 });
  for (const name of names) story.silence(name);
  story.after();
  expect(story.replicas()).toEqual({ a: 2, beside: 0, b: 1 });
});

describe('with half of all Nodes silent, or more', () => {
  function outage(others, silent = []) {
    const { story, names } = busy(4);
    for (const [name, options] of Object.entries(others)) {
      story.addSet(name, options);
      for (const on of story.join(name)) story.addPods(1, 3, { on });
    }
    story.after(20 * MINUTE);
    for (const name of [...names, ...silent.flatMap(story.nodeNames)]) story.silence(name);
    story.after();
    expect(story.state.problems).toEqual([expect.stringContaining('45%')]);
    return story;
  }

  test.each([
    ['in another zone', { zone: 'b', replicas: 4 }, 8],
    ['at zero in another zone', { zone: 'b' }, 4],
    ['whose Nodes work in the same zone', { replicas: 2 }, 6],
  ])('a set %s grows, once', (_, options, b) => {
    const story = outage({ b: options });
    story.after(MINUTE);
    story.join('b');
    story.after(MINUTE);
    expect(story.replicas()).toEqual({ a: 4, b });
    expect(story.recorded('resizeOrdered')).toHaveLength(1);
  });

  test('no set grows or shrinks if every zone is hit, and the refusal says why', () => {
    const story = outage({ b: { zone: 'b', replicas: 2 }, beside: { zone: 'b' } }, ['b']);
    for (let hour = 0; hour < 2; hour++) story.after(60 * MINUTE);
    expect(story.recorded('resizeOrdered')).toEqual([]);
    expect(story.refusal()).toContain('beside: too many Nodes in its zone are not ready');
  });

  test('Machines that never join are bought once and kept', () => {
    const story = outage({ b: { zone: 'b' } });
    for (let step = 0; step < 12; step++) {
      for (const machine of story.members('b')) story.giveInstance(machine);
      story.after(20 * MINUTE);
    }
    expect(story.recorded('resizeOrdered').map(({ to }) => to)).toEqual([4]);
  });

  test('a refused launch falls back to a third zone', () => {
    const story = outage({ b: { zone: 'b' }, c: { zone: 'c', cpus: 64 } });
    story.refuse('b');
    story.after();
    expect(story.replicas()).toEqual({ a: 4, b: 0, c: 1 });
  });
});

describe("a slow health check's replacement", () => {
  function replaced(meanwhile) {
    const { story, names } = busy(2);
    story.addSet('b', { zone: 'b' });
    const dead = story.members('a');
    for (const name of names) story.silence(name);
    story.after();
    story.after(5 * MINUTE);
    meanwhile(story);
    for (const { ref } of dead) story.delete(ref, 'REMOVAL_REASON_UNHEALTHY');
    story.follow();
    story.after();
    story.after(MINUTE);
    return story;
  }

  test.each([
    ['is taken back if the added Nodes are ready', (story) => story.join('b'), 0],
    ['is taken back if they are on their way', () => {}, 0],
    ['stays for a pending pod', (story) => story.addPods(1, 3), 1],
    ['stays for a Headroom', (story) => story.apply(headroom('spare', 1, { cpu: 3 })), 1],
    ["stays for its set's minimum", (story) => story.addSet('a', { replicas: 2, min: 1 }), 1],
  ])('%s', (_, meanwhile, a) => {
    const story = replaced(meanwhile);
    expect([story.replicas(), story.members('a').length]).toEqual([{ a, b: 2 }, a]);
    expect(story.recorded('resizeOrdered').map(({ to }) => to)).toEqual([2, a]);
  });

  test('is not mistaken for a Machine that a user adds later', () => {
    const story = replaced(() => {});
    story.addSet('a', { replicas: 1 });
    story.after();
    expect(story.replicas()).toEqual({ a: 1, b: 2 });
  });
});

describe('in a rollout', () => {
  const annotations = { 'drover.dev/rollout-strategy': 'RollingUpdate' };

  /** Two busy Nodes, and the ready surge. */
  function rolling() {
    const story = new ScalingStory();
    story.addSet('a', { replicas: 2, annotations });
    for (const on of story.join('a')) story.addPods(1, 3, { on });
    const [old] = story.members('a');
    const withProviderId = (id) => story.nodes.filter(({ spec }) => spec.providerID === id);
    story.cluster = { ...story.cluster, attached: true, fresh: true, node: story.node, withProviderId };
    story.addSet('a', { replicas: 2, annotations, providerSpec: { ami: { id: 'ami-0123456789abcdef1' } } });
    const [surge] = story.join('a');
    story.addPods(1, 3, { on: surge, app: 'newcomer' });
    story.after();
    expect([story.set('a').rollout !== undefined, story.members('a').length]).toEqual([true, 3]);
    return { story, old };
  }

  test('a drain that lacks room gets one Node', () => {
    const { story, old } = rolling();
    story.delete(old.ref, 'REMOVAL_REASON_ROLLOUT');
    story.commit(old.ref, [
      event('drainBlocked', { stage: 'DRAIN_STAGE_CORDONED', cause: 'DRAIN_CAUSE_NO_ROOM' }),
    ]);
    story.after();
    expect(story.join('a')).toHaveLength(1);
    story.after(MINUTE);
    expect(story.recorded('resizeOrdered')).toMatchObject([
      { to: 3, detail: expect.stringContaining('dead or leaving') },
    ]);
  });

  test('an order is not given again before the set has created its Machine', () => {
    const { story } = rolling();
    story.follow = () => {};
    story.addPods(1, 3);
    story.after();
    expect(story.recorded('resizeOrdered').map(({ to }) => to)).toEqual([3]);
  });
});

test("an order is not given again while an old Machine's successor is in the set", () => {
  const story = new ScalingStory();
  story.addSet('a', { replicas: 1, annotations: { 'drover.dev/max-age': '1h' } });
  story.addPods(1, 3, { on: story.join('a')[0] });
  const withProviderId = (id) => story.nodes.filter(({ spec }) => spec.providerID === id);
  const view = { attached: true, fresh: true, nodes: () => story.nodes, node: story.node, withProviderId };
  story.cluster = { ...story.cluster, ...view };
  story.now += 120 * MINUTE;
  story.grant();
  story.follow();
  expect(story.members('a')).toHaveLength(2);
  story.follow = () => {};
  story.addPods(2, 3);
  for (let decisions = 0; decisions < 3; decisions++) story.decide();
  expect(story.recorded('resizeOrdered').map(({ to }) => to)).toEqual([2]);
});

test('a drain that a spread holds gets the Node that lets it go on', () => {
  const spread = { topologyKey: 'kubernetes.io/hostname', maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' };
  const spec = { topologySpreadConstraints: [{ ...spread, labelSelector: { matchLabels: { app: 'web' } } }] };
  const story = new ScalingStory();
  story.addSet('a', { replicas: 2 });
  for (const on of story.join('a')) story.addPods(1, 1, { on, spec });
  const [{ ref }] = story.members('a');
  story.delete(ref, 'REMOVAL_REASON_ROLLOUT');
  story.commit(story.set('a').ref, [event('replicasChanged', { replicas: 1 })]);
  story.decide();
  expect(story.replicas()).toEqual({ a: 1 });
  story.commit(ref, [event('drainBlocked', { stage: 'DRAIN_STAGE_CORDONED', cause: 'DRAIN_CAUSE_NO_ROOM' })]);
  story.after();
  expect(story.replicas()).toEqual({ a: 2 });
});

test('a dead Node is removed only once its pods have room on a ready one', () => {
  const story = new ScalingStory();
  story.addSet('a', {
    replicas: 1,
    annotations: { 'machine.openshift.io/autoscaling-options-scaledownunreadytime': '1m' },
  });
  const [dead] = story.join('a');
  story.addPods(1, 1, { on: dead });
  story.after(20 * MINUTE);
  story.silence(dead);
  for (let minute = 0; minute < 12; minute++) story.after(MINUTE);
  expect(story.verdictOn(dead).verdict).toBe('NODE_VERDICT_NO_ROOM');
  const fresh = story.join('a');
  for (let minute = 0; minute < 5; minute++) story.after(MINUTE);
  expect(story.nodeNames('a')).toEqual(fresh);
});

test.each([
  [{}, 'enforceNodeGroupMinSize: Enabled'],
  [{ enforceNodeGroupMinSize: 'Enabled' }, 'resourceLimits'],
])('with %j, explain says what to do about a set below its minimum', (settings, advice) => {
  const story = new ScalingStory(settings);
  story.addSet('a', { min: 2 });
  expect(explainMachineSet(story.set('a'), story.world)).toMatchObject({
    healthy: false,
    points: [
      { text: expect.stringContaining('below its minimum of 2'), advice: expect.stringContaining(advice) },
    ],
  });
});
