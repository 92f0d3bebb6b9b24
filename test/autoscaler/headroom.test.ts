import { describe, expect, test } from 'vitest';
import { validateObject } from '../../libs/resources/validate.js';
import { objectView } from '../../libs/views/object.js';
import { explainHeadroom } from '../../services/machine-controller/advice/explain/headroom.js';
import { headroom } from '../support/autoscaling.js';
import { MINUTE, ScalingStory } from './story.fixture.js';

const statusOf = (story, ref) => objectView(story.fleet, story.fleet.get(ref)).status;
const rest = (story, minutes) => {
  story.after();
  for (let step = 0; step < 8; step++) story.after((minutes * MINUTE) / 8);
};

/** A Node of the set `a` has 3.5 cores for pods. */
function keeping(pods, cpu, { set = {}, spec = {} } = {}) {
  const story = new ScalingStory();
  story.addSet('a', set);
  const ref = story.apply(headroom('spare', pods, { cpu }, spec));
  story.after();
  return { story, ref };
}

test('room is bought once, counted as it comes, kept, and given back with the Headroom', () => {
  const { story, ref } = keeping(5, 1);
  expect(story.recorded('resizeOrdered')).toMatchObject([{ to: 2, reason: 'RESIZE_REASON_HEADROOM' }]);
  expect(statusOf(story, ref)).toMatchObject({
    readyPods: 0,
    upcomingPods: 5,
    conditions: [{ status: 'False' }],
  });
  expect(story.effects.map(({ type }) => type)).not.toContain('tellPods');
  story.join('a', { count: 1 });
  story.after();
  expect(statusOf(story, ref)).toMatchObject({ readyPods: 3, upcomingPods: 2 });
  const [last] = story.join('a');
  rest(story, 30);
  expect(statusOf(story, ref)).toMatchObject({ readyPods: 5, conditions: [{ status: 'True' }] });
  expect(story.recorded('resizeOrdered')).toHaveLength(1);
  expect(story.verdictOn(last).detail).toBe('Headroom spare needs the room');

  story.delete(ref);
  rest(story, 30);
  expect(story.replicas()).toEqual({ a: 0 });
});

test('what real pods take is made up, and given back when they go', () => {
  const { story } = keeping(3, 1);
  story.addPods(2, 1, { on: story.join('a')[0] });
  story.after();
  expect(story.replicas()).toEqual({ a: 2 });
  story.join('a');
  story.pods = [];
  rest(story, 30);
  expect(story.recorded('resizeOrdered').map(({ to }) => to)).toEqual([1, 2, 1]);
});

test('pending pods come before it in a limit, and its status names the limit', () => {
  const story = new ScalingStory({ resourceLimits: { maxNodesTotal: 2 } });
  story.addSet('a', { machineSpec: { metadata: { labels: { pool: 'a' } } } });
  story.addSet('b', { machineSpec: { metadata: { labels: { pool: 'b' } } } });
  const ref = story.apply(headroom('spare', 2, { cpu: 3 }, { nodeSelector: { pool: 'a' } }));
  story.addPods(1, 3, { spec: { nodeSelector: { pool: 'b' } } });
  story.after();
  expect(story.replicas()).toEqual({ a: 1, b: 1 });
  expect(statusOf(story, ref).conditions).toMatchObject([{ reason: 'CannotGrow' }]);
  expect(explainHeadroom(story.fleet.get(ref).state, story.world)).toMatchObject({
    healthy: false,
    points: expect.arrayContaining([
      expect.objectContaining({ advice: expect.stringContaining('resourceLimits') }),
    ]),
  });
});

test('two Headrooms do not count the same room, and share a new Node', () => {
  const story = new ScalingStory();
  story.addSet('a');
  const refs = [headroom('large', 2, { cpu: 2 }), headroom('small', 3, { cpu: 1 })].map((each) =>
    story.apply(each),
  );
  story.after();
  story.join('a');
  rest(story, 30);
  expect(story.recorded('resizeOrdered').map(({ to }) => to)).toEqual([3]);
  expect(refs.map((ref) => statusOf(story, ref).readyPods)).toEqual([2, 3]);
});

test.each([
  ['a selector', { cpu: 2 }, { nodeSelector: { pool: 'b' } }],
  ['a GPU', { cpu: 2, 'nvidia.com/gpu': 1 }, {}],
])('a Headroom with %s keeps its only room from a larger one that fits anywhere', (_, requests, spec) => {
  const story = new ScalingStory();
  story.addSet('b', { replicas: 1, max: 1, gpus: 1, machineSpec: { metadata: { labels: { pool: 'b' } } } });
  story.addSet('a');
  story.join('b');
  const refs = [headroom('any', 1, { cpu: 3 }), headroom('picky', 1, requests, spec)].map((each) =>
    story.apply(each),
  );
  story.after();
  story.join('a');
  rest(story, 30);
  expect(refs.map((ref) => statusOf(story, ref).readyPods)).toEqual([1, 1]);
  expect(story.recorded('resizeOrdered')).toHaveLength(1);
});

test('a tainted set is grown only for a Headroom that tolerates it', () => {
  const set = { machineSpec: { taints: [{ key: 'team', value: 'x', effect: 'NoSchedule' }] } };
  expect(keeping(1, 1, { set }).story.replicas()).toEqual({ a: 0 });
  const spec = { tolerations: [{ key: 'team', operator: 'Exists' }] };
  expect(keeping(1, 1, { set, spec }).story.replicas()).toEqual({ a: 1 });
});

test('a Node stays if the scheduler would send its pods into the room', () => {
  const { story } = keeping(1, 3, { set: { replicas: 3 } });
  const [busy, quiet] = story.join('a');
  story.addPods(1, 2.5, { on: busy });
  story.addPods(1, 1, { on: quiet });
  rest(story, 30);
  expect([story.replicas(), story.evicted]).toEqual([{ a: 3 }, []]);
  expect(story.verdictOn(quiet).verdict).toBe('NODE_VERDICT_HEADROOM');
});

test('an underused Node goes if the room survives its pods', () => {
  const { story } = keeping(1, 1, { set: { replicas: 2 } });
  for (const on of story.join('a')) story.addPods(1, 1, { on });
  rest(story, 30);
  expect(story.replicas()).toEqual({ a: 1 });
});

test('a removal is called off, and no Node bought, when its room is wanted after all', () => {
  const story = new ScalingStory();
  story.addSet('a', { replicas: 1 });
  story.join('a');
  story.after();
  story.after(10 * MINUTE);
  expect(story.granted).toHaveLength(1);
  const ref = story.apply(headroom('spare', 1, { cpu: 1 }));
  rest(story, 30);
  expect([story.recorded('resizeOrdered'), statusOf(story, ref).readyPods]).toEqual([[], 1]);
});

test('room on a dead Node is made up', () => {
  const { story } = keeping(1, 1, { spec: { tolerations: [{ operator: 'Exists' }] } });
  story.silence(story.join('a')[0]);
  story.after();
  expect(story.replicas()).toEqual({ a: 2 });
});

test('an observer counts the room and buys none', () => {
  const story = new ScalingStory();
  story.observeOnly = true;
  story.addSet('a');
  const ref = story.apply(headroom('spare', 1, { cpu: 1 }));
  story.decide();
  expect(story.state.withheld).toEqual([expect.stringContaining('Headroom/spare')]);
  expect([story.replicas(), statusOf(story, ref).upcomingPods]).toEqual([{ a: 0 }, 0]);
});

test('without a ClusterAutoscaler it claims no room', () => {
  const { story, ref } = keeping(1, 1);
  story.delete(story.configure({}));
  story.after();
  expect(statusOf(story, ref)).toMatchObject({ readyPods: undefined, conditions: [{ status: 'Unknown' }] });
});

describe('on a schedule', () => {
  const OPENS = Date.parse('2026-01-01T07:00:00Z');
  const spec = { schedule: '0 8 * * *', duration: '2h', timeZone: 'Europe/Zurich' };

  test.each([
    [15, {}],
    [40, { 'machine.openshift.io/autoscaling-options-maxnodeprovisiontime': '40m' }],
  ])('it starts %i minutes early, which is how long a Node may take', (minutes, annotations) => {
    const { story, ref } = keeping(1, 1, { spec, set: { annotations } });
    const startsAt = OPENS - minutes * MINUTE;
    expect(story.after(startsAt - story.now - 1).wakeAt).toBe(startsAt);
    expect([story.replicas(), statusOf(story, ref).phase]).toEqual([{ a: 0 }, 'Idle']);
    story.after(1);
    story.join('a');
    rest(story, minutes - 1);
    expect(statusOf(story, ref)).toMatchObject({ phase: 'Preparing', readyPods: 1 });
    rest(story, 120);
    expect([story.replicas(), statusOf(story, ref).phase]).toEqual([{ a: 1 }, 'Active']);
    rest(story, 30);
    expect(story.recorded('resizeOrdered').map(({ to }) => to)).toEqual([1, 0]);
  });
});

test.each([
  [{ pods: -1 }, 'at least 0'],
  [{ pods: 10_001 }, 'at most 10000'],
  [{ pods: 1e9 }, 'at most 10000'],
  [{ requests: { cpu: '1e999' } }, 'must be a quantity'],
  [{ schedule: '0 8 30 2 *', duration: '1h' }, 'cron schedule'],
  [{ schedule: '0 8 * * *', duration: '1h', timeZone: 'CEST' }, 'IANA'],
  [{ requests: undefined }, 'is required'],
  [{ requests: { cpu: '0' } }, 'more than 0'],
  [{ requests: { memory: '4GB' } }, 'must be a quantity'],
  [{ requests: { cpu: -1 } }, 'must be a quantity'],
  [{ requests: { gpu: 1 } }, 'a name with a domain'],
  [{ nodeSelector: { 'a b': 'c' } }, 'nodeSelector'],
  [{ tolerations: [{ value: 'x' }] }, 'must be Exists'],
  [{ schedule: '0 8 * * *' }, 'duration'],
])('%j is refused', (spec, words) => {
  const { errors } = validateObject(JSON.parse(JSON.stringify(headroom('spare', 1, { cpu: 1 }, spec))), {
    strict: true,
  });
  expect(JSON.stringify(errors)).toContain(words);
});
