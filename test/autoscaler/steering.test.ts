import { expect, it } from 'vitest';
import { holdAnnotation } from '../../libs/kube/steering.js';
import { spread, ZONE } from '../../libs/scheduler/objects.fixture.js';
import { nodePatch } from '../../services/machine-controller/node/sync.js';
import { MovesStory } from './moves.fixture.js';

function joinHeld(story, set) {
  const names = story.join(set);
  for (const name of names)
    story.patchNode(name, {
      metadata: { annotations: holdAnnotation(story.now) },
      spec: { unschedulable: true },
    });
  return names;
}

const steering = (story) =>
  story.decide().effects.filter(({ type }) => ['nominate', 'openNodes'].includes(type));
const opened = (story) =>
  steering(story).flatMap(({ nodes = [] }) => nodes.map(({ metadata }) => metadata.name));

function nominateAll(story, nominations) {
  story.pods = story.pods.map((pod) => {
    const nominatedNodeName = nominations.find((each) => each.pod === pod)?.node;
    return { ...pod, status: { ...pod.status, nominatedNodeName } };
  });
}

function storyWithPlan() {
  const story = new MovesStory();
  story.addNodes('workers', 4);
  story.addPods(2, 3, { app: 'large' });
  story.addPods(2, 0.5, { app: 'small' });
  story.after();
  return story;
}

it('cordons a planned Node at first sight, and no other', () => {
  const story = storyWithPlan();
  story.addNodes('plain', 8, [0]);
  story.join('workers');
  const patchOf = (set, annotations) => {
    const [machine] = story.members(set);
    const node = story.node(machine.node.name);
    return nodePatch(machine, { ...node, metadata: { ...node.metadata, ...annotations } }, story);
  };
  expect(patchOf('workers', { annotations: {} })).toMatchObject({
    metadata: { annotations: holdAnnotation(story.now) },
    spec: { unschedulable: true },
  });
  expect(patchOf('workers', {})?.spec).toBeUndefined();
  expect(patchOf('plain', { annotations: {} }).spec).toBeUndefined();
});

it('nominates the pods once the scheduler is quiet, then opens the Nodes, and buys no more', () => {
  const story = storyWithPlan();
  const names = joinHeld(story, 'workers');
  story.scheduler = { ...story.scheduler, activeAt: story.now };
  expect(steering(story)).toEqual([]);

  story.now += 300;
  const [{ nominations }] = steering(story);
  const appsOn = (name) =>
    nominations.flatMap(({ pod, node }) => (node === name ? pod.metadata.labels.app : []));
  expect(names.map(appsOn)).toEqual([
    ['large', 'small'],
    ['large', 'small'],
  ]);
  nominateAll(story, nominations);
  expect(opened(story)).toEqual(names);
  expect(story.replicas()).toEqual({ workers: 2 });
});

it('opens the Nodes though no nomination lasts', () => {
  const story = storyWithPlan();
  const names = joinHeld(story, 'workers');
  story.now += 19_000;
  expect(opened(story)).toEqual([]);
  story.now += 1000;
  expect(opened(story)).toEqual(names);
});

it('lets a Node for pods that spread wait for the other zones, but not for long', () => {
  const story = new MovesStory();
  for (const zone of ['a', 'b']) story.addNodes(zone, 4, [], { zone });
  story.addPods(4, 1, { spec: spread('web', ZONE) });
  story.after();
  const first = joinHeld(story, 'a');
  expect(steering(story)).toEqual([]);
  story.now += 15_000;
  expect(opened(story)).toEqual(first);
});

it('buys for a pod whose nominated Node has gone', () => {
  const story = new MovesStory();
  story.addNodes('workers', 4);
  const [pod] = story.addPods(1, 1);
  nominateAll(story, [{ pod, node: 'gone' }]);
  story.after();
  expect(story.replicas()).toEqual({ workers: 1 });
});

it('buys for a pod whose nomination the scheduler neither honours nor clears, unless it may be preempting', () => {
  const story = new MovesStory();
  story.addNodes('workers', 4);
  const [pod] = story.addPods(1, 3, { spec: { preemptionPolicy: 'Never' } });
  story.after();
  const [node] = story.join('workers');
  nominateAll(story, [{ pod, node }]);
  const [rival] = story.addPods(1, 2, { app: 'rival', on: node });
  story.after(59_000);
  expect(story.replicas()).toEqual({ workers: 1 });

  const deletionTimestamp = new Date(story.now + 30_000).toISOString();
  story.pods = story.pods.with(-1, { ...rival, metadata: { ...rival.metadata, deletionTimestamp } });
  story.after(1000);
  expect(story.replicas()).toEqual({ workers: 1 });
  story.pods = story.pods.with(-1, rival);
  story.after();
  expect(story.replicas()).toEqual({ workers: 2 });
});
