import { describe, expect, test } from 'vitest';
import { CLUSTER } from '../../libs/model/cluster/state.js';
import { event } from '../../libs/model/common/events.js';
import { linkingConditions } from '../../libs/views/machine-autoscaler.js';
import { decide } from '../../services/autoscaler/decide.js';
import { readPriorities } from '../../services/autoscaler/priorities.js';
import { MINUTE, ScalingStory } from './story.fixture.js';

function spotThenOnDemand(spot = {}) {
  const story = new ScalingStory({ expanders: ['Priority'] });
  story.priorityTable = readPriorities('50: [spot]\n10: [demand]');
  story.addSet('spot', spot);
  story.addSet('demand');
  story.addPods(3, 3);
  story.after();
  return story;
}

describe('F10', () => {
  test.each(['CAPACITY', 'QUOTA'])('a %s error withdraws and falls back in one decision', (errorClass) => {
    const story = spotThenOnDemand();
    const [kept] = story.join('spot', { count: 1 });
    story.refuse('spot', errorClass);
    story.decide();
    expect(story.replicas()).toEqual({ spot: 1, demand: 2 });
    expect(story.nodeNames('spot')).toEqual([kept]);
  });

  test.each(['THROTTLED', 'TRANSIENT'])('a %s error is waited out', (errorClass) => {
    const story = spotThenOnDemand();
    story.refuse('spot', errorClass);
    story.after(14 * MINUTE);
    expect(story.replicas()).toEqual({ spot: 3, demand: 0 });
    story.after(MINUTE);
    expect(story.replicas()).toEqual({ spot: 0, demand: 3 });
  });

  test('a Machine that fails before it has a Node is withdrawn too', () => {
    const story = spotThenOnDemand();
    story.commit(story.members('spot')[0].ref, [
      event('machineFailed', { reason: 'InvalidConfiguration', message: 'no such image' }),
    ]);
    story.after();
    expect(story.replicas()).toEqual({ spot: 2, demand: 1 });
    expect(story.recorded('setBackedOff')).toMatchObject([
      { code: 'ProvisioningFailed', message: 'no such image' },
    ]);
  });

  test('replicas that the minimum keeps are not counted on', () => {
    const story = spotThenOnDemand({ min: 2 });
    story.refuse('spot');
    story.after();
    expect(story.replicas()).toEqual({ spot: 2, demand: 3 });
  });

  test('the back-off doubles to 30 minutes, and is forgotten after three hours', () => {
    const story = new ScalingStory();
    story.addSet('spot');
    story.addPods(1, 3);
    const lengths = [0, 5, 10, 20, 30, 181].map((minutes) => {
      if (minutes > 0) story.after(Math.min(minutes, 30) * MINUTE - 1);
      expect(story.replicas()).toEqual({ spot: 0 });
      story.after(minutes > 30 ? 151 * MINUTE : 1);
      story.refuse('spot');
      story.after();
      return (story.recorded('setBackedOff').at(-1).until - story.now) / MINUTE;
    });
    expect(lengths).toEqual([5, 10, 20, 30, 30, 5]);
    expect(story.refusal()).toMatch(/^spot: backed off until .* after InsufficientInstanceCapacity$/);
  });

  test('a change to the template ends the back-off', () => {
    const story = new ScalingStory();
    story.addSet('spot');
    story.addPods(1, 3);
    story.after();
    story.refuse('spot');
    story.after();
    story.addSet('spot', { zone: 'b' });
    story.after();
    expect(story.replicas()).toEqual({ spot: 1 });
  });
});

describe('a Machine that never joins', () => {
  function fiveBusyAndOneLate(options = {}) {
    const story = new ScalingStory();
    story.addSet('a', { replicas: 6, ...options });
    const busy = story.join('a', { count: 5 });
    for (const on of busy) story.addPods(1, 3, { on });
    story.giveInstance(story.members('a').find(({ node }) => !node));
    return { story, busy };
  }

  test('F6: goes once, after maxNodeProvisionTime and a new list of the Nodes', () => {
    const { story, busy } = fiveBusyAndOneLate();
    expect(story.after(15 * MINUTE - 1).wakeAt).toBe(story.now + 1);
    story.failing = ['relistNodes'];
    story.after(1);
    expect(story.replicas()).toEqual({ a: 6 });
    story.failing = [];
    for (let minute = 0; minute < 30; minute++) story.after(MINUTE);
    expect(story.recorded('resizeOrdered')).toMatchObject([
      { from: 6, to: 5, reason: 'RESIZE_REASON_UNREGISTERED' },
    ]);
    expect(story.nodeNames('a')).toEqual(busy);
  });

  test("stays for the set's minimum, and for the set's own longer time", () => {
    for (const options of [
      { min: 6 },
      { annotations: { 'machine.openshift.io/autoscaling-options-maxnodeprovisiontime': '2h' } },
    ]) {
      const { story } = fiveBusyAndOneLate(options);
      story.after(60 * MINUTE);
      expect(story.replicas()).toEqual({ a: 6 });
    }
  });

  test('P6: stays while the cluster is out of view, and for five minutes after an outage', () => {
    const { story } = fiveBusyAndOneLate();
    story.inView = false;
    story.after(60 * MINUTE);
    story.inView = true;
    story.commit(CLUSTER, [event('clusterLost', { message: 'down' })]);
    story.after();
    story.commit(CLUSTER, [event('clusterReached', { clusterUid: 'another' })]);
    story.after(60 * MINUTE);
    story.commit(CLUSTER, [event('clusterReached', { clusterUid: 'cluster' })]);
    story.after(4 * MINUTE);
    expect(story.replicas()).toEqual({ a: 6 });
    story.after(MINUTE);
    expect(story.replicas()).toEqual({ a: 5 });
  });

  test('P4: a Node is found by its canonical id, even before the controller has linked it', () => {
    const { story } = fiveBusyAndOneLate();
    const { id } = story.members('a').find(({ node }) => !node).vm.instance;
    story.nodes.push({
      ...story.nodes[0],
      metadata: story.meta('custom-name'),
      spec: { providerID: `aws:///${id}` },
    });
    story.after(60 * MINUTE);
    expect(story.replicas()).toEqual({ a: 6 });
  });

  test('none goes while no Machine of the set links and Nodes are unclaimed', () => {
    const story = new ScalingStory();
    story.addSet('a', { replicas: 2 });
    for (const machine of story.members('a')) story.giveInstance(machine);
    story.nodes.push({ metadata: story.meta('stranger'), spec: { providerID: 'other://1' }, status: {} });
    story.after(60 * MINUTE);
    expect(story.replicas()).toEqual({ a: 2 });
    expect(linkingConditions(story.set('a'))).toMatchObject([
      { status: 'False', message: expect.stringContaining('stranger') },
    ]);

    story.patchNode('stranger', { metadata: { labels: { 'node-role.kubernetes.io/control-plane': '' } } });
    story.after();
    expect([story.replicas(), linkingConditions(story.set('a'))]).toEqual([{ a: 0 }, []]);
  });
});

test('with most Nodes not ready, nothing in their zone grows or shrinks', () => {
  const story = new ScalingStory();
  story.addSet('a', { replicas: 6 });
  for (const name of story.join('a').slice(0, 4))
    story.patchNode(name, { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } });
  story.now += 15 * MINUTE;
  story.addSet('b', { cpus: 16 });
  story.addPods(1, 10);
  for (let hour = 0; hour < 2; hour++) story.after(60 * MINUTE);
  expect(story.replicas()).toEqual({ a: 6, b: 0 });
  expect(story.state.problems).toEqual([expect.stringContaining('45%')]);
});

test('no pod waits for a Machine whose Node has come and gone, and its set is not backed off', () => {
  const story = new ScalingStory();
  story.addSet('a', { replicas: 1 });
  story.join('a');
  story.nodes = [];
  story.commit(story.members('a')[0].ref, [event('nodeLost', {})]);
  story.addPods(1, 3);
  story.after();
  expect(story.replicas()).toEqual({ a: 2 });
  story.join('a');
  story.after(15 * MINUTE);
  expect([story.replicas(), story.recorded('setBackedOff')]).toEqual([{ a: 1 }, []]);
});

test('Nodes that register and never finish starting back their set off', () => {
  const taints = [{ key: 'startup-taint.cluster-autoscaler.kubernetes.io/cni', effect: 'NoSchedule' }];
  const story = spotThenOnDemand({ machineSpec: { taints } });
  story.join('spot');
  story.after(15 * MINUTE - 1);
  expect(story.replicas()).toEqual({ spot: 3, demand: 0 });
  story.after(1);
  expect(story.replicas()).toEqual({ spot: 3, demand: 3 });
});

test("the old template's failures do not back the new one off", () => {
  const story = new ScalingStory();
  story.addSet('a', { replicas: 1, min: 1 });
  story.refuse('a');
  story.after();
  story.addSet('a', { replicas: 1, min: 1, cpus: 8 });
  story.now += 1000;
  story.refuse('a');
  story.addPods(1, 3);
  story.after();
  expect(story.replicas()).toEqual({ a: 1 });
  expect(story.members('a')[0].spec.providerSpec.value.instanceType).toBe('c8g0.large');
});

test('a Node whose driver never loaded does not teach that the set has no GPUs', () => {
  const story = new ScalingStory();
  story.addSet('gpu', { replicas: 1, gpus: 1 });
  story.join('gpu', { gpuDriver: false });
  for (const minutes of [15, 10, 1]) story.after(minutes * MINUTE);
  expect(story.replicas()).toEqual({ gpu: 0 });
  story.addPods(1, 1, { requests: { 'nvidia.com/gpu': '1' } });
  story.after();
  expect(story.replicas()).toEqual({ gpu: 1 });
});

test('a pod that is stuck in Terminating still takes its room', () => {
  const story = new ScalingStory();
  story.addSet('a', { replicas: 1 });
  story.addPods(1, 3, { on: story.join('a')[0], metadata: { deletionTimestamp: '2025-01-01T00:00:00Z' } });
  story.addPods(1, 3);
  story.after();
  expect(story.replicas()).toEqual({ a: 2 });
});

test('no pod waits for a replacement that a rollout holds back', () => {
  const story = new ScalingStory();
  const annotations = {
    'drover.dev/rollout-strategy': 'RollingUpdate',
    'drover.dev/rollout-max-surge': '0',
    'drover.dev/rollout-max-unavailable': '1',
  };
  story.addSet('a', { replicas: 1, annotations });
  story.join('a');
  const [{ ref }] = story.members('a');
  story.delete(ref, 'REMOVAL_REASON_ROLLOUT');
  story.addPods(1, 3);
  expect(decide(story.snapshot()).effects).toContainEqual({
    type: 'resize',
    order: expect.objectContaining({ to: 2 }),
  });
});
