import { describe, expect, test } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { machineAutoscalers } from '../../../libs/model/queries/autoscaler-bounds.js';
import { objectView } from '../../../libs/views/object.js';
import { bounds, MAX_SIZE, machineAutoscaler } from '../../../test/support/autoscaling.js';
import { machineSet } from '../../../test/support/manifests.js';
import { boundsChange, decideBounds } from '../machine-autoscaler/decide.js';
import { createPlanned, decideMachineSet } from '../machine-set/decide.js';
import { Story, types } from '../shell/story.fixture.js';
import { decideResize } from './resize.js';

const OWNER = 'autoscaling.openshift.io/machineautoscaler';

describe('a MachineAutoscaler', () => {
  function settle(story) {
    for (let round = 0; round < 4; round++) {
      for (const autoscaler of machineAutoscalers(story.fleet)) {
        const { events, effects = [] } = decideBounds(autoscaler, story.fleet);
        story.commit(autoscaler.ref, events);
        for (const set of effects) story.commit(set, boundsChange(story.fleet.machineSet(set), story.fleet));
      }
    }
  }
  const boundsOf = (story, set) => {
    settle(story);
    const { 'kubectl.kubernetes.io/last-applied-configuration': _, ...rest } =
      story.fleet.machineSet(set).annotations;
    return rest;
  };
  const statusOf = (story, ref) => objectView(story.fleet, story.fleet.get(ref)).status;

  test('waits for its set, writes its bounds, restores them, and takes them along when it goes', () => {
    const story = new Story();
    const autoscaler = story.apply(machineAutoscaler('a', 1, 5));
    expect(statusOf(story, autoscaler).conditions).toMatchObject([{ reason: 'FailedGetTarget' }]);
    const set = story.apply(machineSet('a'));
    const written = { ...bounds(1, 5), [OWNER]: 'openshift-machine-api/a' };
    expect(boundsOf(story, set)).toEqual(written);
    expect(statusOf(story, autoscaler)).toMatchObject({ lastTargetRef: { name: 'a' } });

    story.apply(machineSet('a', { annotations: { [MAX_SIZE]: '99' } }));
    expect(boundsOf(story, set)).toEqual(written);
    story.delete(autoscaler);
    expect([boundsOf(story, set), story.fleet.get(autoscaler)]).toEqual([{}, undefined]);
  });

  test('cleans its old target, and a second one waits its turn', () => {
    const story = new Story();
    const [a, b] = [story.apply(machineSet('a')), story.apply(machineSet('b'))];
    story.apply(machineAutoscaler('old', 1, 5, 'a'));
    settle(story);
    const second = story.apply(machineAutoscaler('new', 2, 3, 'a'));
    expect(boundsOf(story, a)).toMatchObject(bounds(1, 5));
    expect(statusOf(story, second).conditions).toMatchObject([{ reason: 'FailedSetOwner' }]);
    story.apply(machineAutoscaler('old', 1, 5, 'b'));
    expect([boundsOf(story, a), boundsOf(story, b)]).toMatchObject([bounds(2, 3), bounds(1, 5)]);
  });

  test('leaves alone the annotations that it did not write', () => {
    const story = new Story();
    const annotations = { ...bounds(0, 4), [OWNER]: 'openshift-machine-api/elsewhere' };
    const set = story.apply(machineSet('a', { annotations }));
    story.apply(machineAutoscaler('b', 1, 5));
    expect(boundsOf(story, set)).toEqual(annotations);
  });
});

describe('a resize order', () => {
  function threeMachines() {
    const story = new Story();
    const ref = story.apply(machineSet('a', { replicas: 3, annotations: bounds(0, 3) }));
    const set = () => story.fleet.machineSet(ref);
    story.commit(ref, decideMachineSet(set(), 'seed', story.world).events);
    const machines = set().planned;
    for (const machine of machines) story.commit(machine, createPlanned(set(), machine, story.fleet));
    const order = {
      machineSet: ref,
      generation: 1,
      from: 3,
      to: 2,
      victims: [machines[1]],
      additions: [],
      reason: 'RESIZE_REASON_UNREGISTERED',
    };
    return {
      story,
      ref,
      machines,
      decide: (change = {}) => decideResize(set(), { ...order, ...change }, story.fleet),
    };
  }

  test('commits the count with its victims, once, and keeps earlier victims', () => {
    const { story, ref, machines, decide } = threeMachines();
    expect(types(story.commit(ref, decide().events))).toEqual(['replicasChanged', 'machinesRetired']);
    expect(decide()).toEqual({ refusal: 'it has changed since' });
    const next = { generation: 2, from: 2, to: 1 };
    expect(decide(next).refusal).toMatch(/not one of its members/);
    expect(decide({ ...next, victims: [machines[2]] }).events[1].value.machines).toEqual(machines.slice(1));
  });

  test('is refused if the bounds have moved since', () => {
    const { story, decide } = threeMachines();
    expect(decide({ to: 4, victims: [] }).refusal).toMatch(/its bounds/);
    story.apply(machineSet('a', { replicas: 3, annotations: bounds(3, 3) }));
    expect(decide().refusal).toMatch(/its bounds/);
    story.apply(machineSet('a', { replicas: 3 }));
    expect(decide().refusal).toMatch(/not autoscaled/);
  });

  test('is refused if the set would have to choose, or the victim is not what it was', () => {
    const { story, machines, decide } = threeMachines();
    expect(decide({ to: 1 }).refusal).toMatch(/one for each victim/);
    expect(decide({ to: 1, victims: [machines[1], machines[1]] }).refusal).toMatch(/one for each victim/);
    story.commit(machines[1], [event('nodeLinked', { name: 'node', uid: 'uid' })]);
    expect(decide().refusal).toMatch(/has a Node/);
    story.delete(machines[1]);
    expect(decide({ reason: 'RESIZE_REASON_UNNEEDED' }).refusal).toMatch(/not one of its members/);
  });
});
