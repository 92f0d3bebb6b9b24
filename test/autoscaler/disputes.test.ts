// Pods that the scheduler refuses, though the model has room for them.
import { expect, test } from 'vitest';
import { explainPod } from '../../services/machine-controller/advice/explain/pod.js';
import { MINUTE, PATIENCE, ScalingStory } from './story.fixture.js';

function withRoom(settings = {}, set = {}) {
  const story = new ScalingStory(settings);
  story.addSet('a', { replicas: 1, max: 100, ...set });
  story.join('a');
  return story;
}

/** Each Node that is asked for comes, and no pod is ever placed. */
function stubbornFor(story, minutes, meanwhile = () => {}) {
  for (let minute = 0; minute < minutes; minute++) {
    meanwhile(minute);
    story.after();
    story.after(MINUTE);
    for (const { ref } of story.fleet.machineSets()) story.join(ref.name);
  }
}

const growths = (story) => story.recorded('resizeOrdered').filter(({ from, to }) => to > from);
const bought = (story) => growths(story).reduce((sum, { from, to }) => sum + to - from, 0);
const told = (story, pod) =>
  explainPod(pod, story.world)
    .points.map(({ text }) => text)
    .join('\n');

function bind(story, pod, nodeName) {
  const bound = { ...pod, spec: { ...pod.spec, nodeName }, status: { phase: 'Running' } };
  story.pods = story.pods.with(story.pods.indexOf(pod), bound);
}

test('a pod that is placed in a moment leaves no trace', () => {
  const story = withRoom();
  const [pod] = story.addPods(1, 1);
  story.after();
  story.after(2000);
  bind(story, pod, story.nodeNames('a')[0]);
  story.after(5000);
  expect(story.recorded('schedulerDisputed')).toEqual([]);
});

test('it is explained in seconds, gets three Nodes one by one, and then the fleet rests', () => {
  const story = withRoom();
  const [pod] = story.addPods(1, 1);
  expect(story.after().wakeAt).toBe(story.now + 3000);
  story.after(3000);
  expect(told(story, pod)).toContain('a new Node is tried if that lasts');
  story.after(PATIENCE - 3001);
  expect(bought(story)).toBe(0);
  story.after(1);
  story.after(10 * MINUTE);
  expect(bought(story)).toBe(1);
  story.join('a');
  story.after();
  story.after(PATIENCE - 1);
  expect(bought(story)).toBe(1);

  stubbornFor(story, 20);
  story.sightings = new Map();
  story.now += 48 * 60 * MINUTE;
  stubbornFor(story, 20);
  expect([bought(story), story.replicas()]).toEqual([3, { a: 1 }]);
  expect(told(story, pod)).toContain('did not help');
  expect(story.effects.at(-1)).toMatchObject({
    reason: 'NotTriggerScaleUp',
    message: expect.stringContaining('no Node will do'),
  });
});

test('each try goes to a set that has not had one', () => {
  const story = withRoom();
  story.addSet('b', { cpus: 8 });
  story.addSet('c', { cpus: 16 });
  story.addPods(1, 1);
  stubbornFor(story, 6);
  expect(growths(story).map(({ machineSet }) => machineSet.name)).toEqual(['a', 'b', 'c']);
});

test.each([
  ['alike', () => 1, 3],
  ['all different', (minute) => 1 + minute / 1000, 6],
])('a stream of such pods, %s, buys a bounded number of Nodes', (_, cpuAt, most) => {
  const story = withRoom({}, { min: 1 });
  stubbornFor(story, 25, (minute) => story.addPods(1, cpuAt(minute), { app: `job-${minute}`, owner: 'Job' }));
  expect(bought(story)).toBe(most);
});

test('tries are remembered for a day after the pods have gone', () => {
  const story = withRoom({}, { min: 1 });
  const attempt = (pause) => {
    story.pods = [];
    story.after();
    story.after(pause * MINUTE);
    story.addPods(1, 1);
    stubbornFor(story, 5);
    return bought(story);
  };
  expect([0, 23 * 60, 24 * 60].map(attempt)).toEqual([3, 3, 6]);
});

test('a try that helps is not counted, and its Node is not scaled down under the pod', () => {
  const story = withRoom({}, { min: 1 });
  story.addPods(1, 2, { on: story.nodeNames('a')[0], app: 'other' });
  for (let round = 0; round < 8; round++) {
    const [pod] = story.addPods(1, 0.1);
    story.after();
    story.after(PATIENCE);
    bind(story, pod, story.join('a')[0]);
    story.after();
  }
  stubbornFor(story, 15);
  expect([story.replicas(), story.evicted]).toEqual([{ a: 9 }, []]);
  story.pods = story.pods.slice(0, 1);
  stubbornFor(story, 15);
  expect([story.replicas(), story.state.disputes]).toEqual([{ a: 1 }, {}]);
});

test('a scheduler that is working through a queue is not doubted', () => {
  const story = withRoom();
  for (const pod of story.addPods(10, 0.1)) {
    story.after(PATIENCE / 2);
    bind(story, pod, story.nodeNames('a')[0]);
  }
  expect(bought(story)).toBe(0);
});

test.each([
  ['has refused the pod with the room there', true, 1],
  ['may not have come to the pod again', false, 10],
])('a scheduler that is never quiet, and %s, gets its time', (_, judged, times) => {
  const story = withRoom();
  const [pod] = story.addPods(1, 1);
  const busyFor = (ms, refused = []) => {
    story.scheduler = { activeAt: story.now + ms, refused: new Set(refused) };
    story.after(ms);
    return bought(story);
  };
  busyFor(0, judged ? [pod.metadata.uid] : []);
  expect([busyFor(times * PATIENCE - 1), busyFor(1)]).toEqual([0, 1]);
});

test('where no set can grow, that is the reason given', () => {
  const story = withRoom({}, { max: 1 });
  const [pod] = story.addPods(1, 1);
  stubbornFor(story, 15);
  expect(told(story, pod)).toMatch(/believes the scheduler.*a: at its maximum/s);
  expect(story.recorded('resizeOrdered')).toEqual([]);
});

test('a pod that waits for a startup taint to go, or for its delay, is explained', () => {
  const taints = [{ key: 'startup-taint.cluster-autoscaler.kubernetes.io/cni', effect: 'NoSchedule' }];
  const story = withRoom({}, { machineSpec: { taints } });
  const [pod] = story.addPods(1, 1);
  const annotations = { 'cluster-autoscaler.kubernetes.io/pod-scale-up-delay': '1h' };
  const [delayed] = story.addPods(1, 1, { app: 'late', metadata: { annotations } });
  story.after(3000);
  expect(told(story, pod)).toContain('startup taints');
  expect(told(story, delayed)).toContain('too new');
  story.after(5 * MINUTE);
  expect(bought(story)).toBe(0);
  story.pods = [];
  story.after();
  expect(story.state.expectations).toEqual({});
});
