// Pods that are still bound to a Node that is dead or leaving.
import { expect, test } from 'vitest';
import { event } from '../../libs/model/common/events.js';
import { explainMachineSet } from '../../services/machine-controller/advice/explain/machine-set.js';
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
