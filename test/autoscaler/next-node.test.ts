// What a set's Nodes teach about its next one, and what they must not.
import { describe, expect, test } from 'vitest';
import { event } from '../../libs/model/common/events.js';
import { MINUTE, ScalingStory } from './story.fixture.js';

const HINT = 'capacity.cluster-autoscaler.kubernetes.io/';
const NO_SCALE_DOWN = { scaleDown: { enabled: false } };
const labelled = (type) => ({ machineSpec: { metadata: { labels: { 'cluster-api/accelerator': type } } } });
const total = (story) => Object.values(story.replicas()).reduce((a, b) => a + b);

function offer(story, name, devices) {
  const { capacity, allocatable } = story.node(name).status;
  story.patchNode(name, {
    status: { capacity: { ...capacity, ...devices }, allocatable: { ...allocatable, ...devices } },
  });
}

function joinOffering(story, set, devices) {
  const names = story.join(set, { gpuDriver: false });
  for (const name of names) offer(story, name, devices);
  return names;
}

function taint(story, name, key, { registered = false } = {}) {
  const annotations = registered ? { 'drover.dev/registered-taints': key } : {};
  story.patchNode(name, { metadata: { annotations }, spec: { taints: [{ key, effect: 'NoSchedule' }] } });
}

function label(story, name, labels) {
  story.patchNode(name, { metadata: { labels: { ...story.node(name).metadata.labels, ...labels } } });
}

const DEVICES = ['nvidia.com/gpu.shared', 'nvidia.com/mig-1g.5gb', 'amd.com/gpu', 'example.com/widget'];

describe.each(DEVICES)('the accelerator %s', (device) => {
  const requests = { [device]: '1' };

  test.each([
    ['a GPU type', { gpus: 1 }],
    ['the accelerator label', labelled('T4')],
    ['neither', {}],
  ])('on Nodes with %s makes them ready, and the set grows for it', (_, set) => {
    const story = new ScalingStory(NO_SCALE_DOWN);
    story.addSet('a', { replicas: 4, ...set });
    for (const on of joinOffering(story, 'a', { [device]: '2' })) story.addPods(2, 0.1, { on, requests });
    story.addPods(3, 0.1, { requests });
    story.after();
    expect(story.replicas()).toEqual({ a: 6 });

    const late = story.join('a', { gpuDriver: false });
    story.after(2 * MINUTE);
    for (const name of late) offer(story, name, { [device]: '2' });
    story.after(20 * MINUTE);
    expect([story.replicas(), story.state.problems]).toEqual([{ a: 6 }, []]);
  });

  test('is known from zero by the annotations, and counts against its limit', () => {
    const story = new ScalingStory({ resourceLimits: { gpus: [{ type: 'T4', min: 0, max: 8 }] } });
    const annotations = { [`${HINT}gpu-type`]: device, [`${HINT}gpu-count`]: '4' };
    story.addSet('a', { gpus: 1, annotations, ...labelled('T4') });
    story.addPods(20, 0.1, { requests });
    story.after();
    joinOffering(story, 'a', { [device]: '4' });
    story.after();
    expect([story.replicas(), story.refusal()]).toEqual([
      { a: 2 },
      "a: the cluster's limit on gpus of type T4 is reached",
    ]);
  });

  test('keeps a Node on which it is well used, however idle the CPU', () => {
    const story = new ScalingStory();
    story.addSet('a', { replicas: 2 });
    const [busy, idle] = joinOffering(story, 'a', { [device]: '8' });
    story.addPods(1, 0.1, { on: busy, requests: { [device]: '5' } });
    story.addPods(2, 0.1, { on: idle, requests });
    story.after();
    expect([story.verdictOn(busy), story.verdictOn(idle).detail]).toEqual([
      undefined,
      `pods request 25% of its ${device}`,
    ]);
  });
});

test('a device that every Node has does not hide a busy CPU, or stand in for a GPU that is late', () => {
  const story = new ScalingStory();
  story.addSet('plain', { replicas: 1 });
  story.addSet('gpu', { replicas: 1, gpus: 1 });
  const [on] = joinOffering(story, 'plain', { 'example.com/slots': '9' });
  joinOffering(story, 'gpu', { 'devices.kubevirt.io/kvm': '1k' });
  story.addPods(1, 3, { on });
  story.addPods(1, 1, { requests: { 'nvidia.com/gpu': '1' } });
  story.after();
  expect([story.replicas(), story.state.verdicts]).toEqual([{ plain: 1, gpu: 1 }, {}]);
});

test('Nodes that only lack their accelerator stop their set, and not the others', () => {
  const story = new ScalingStory(NO_SCALE_DOWN);
  story.addSet('gpu', { replicas: 4, gpus: 1, cpus: 2, ...labelled('T4') });
  story.addSet('plain');
  story.join('gpu', { gpuDriver: false });
  story.after(60 * MINUTE);
  story.addPods(1, 3);
  story.addPods(1, 1, { app: 'train', requests: { 'nvidia.com/gpu': '1' } });
  story.after();
  expect(story.replicas()).toEqual({ gpu: 4, plain: 1 });
});

test('Nodes whose devices are offered to resource claims are ready without an extended resource', () => {
  const story = new ScalingStory();
  const annotations = { [`${HINT}dra-driver`]: 'gpu.nvidia.com' };
  story.addSet('a', { replicas: 1, gpus: 1, annotations, ...labelled('T4') });
  story.join('a', { gpuDriver: false });
  story.addPods(1, 1, { requests: { 'nvidia.com/gpu': '1' } });
  expect([...story.after().clusterState.nodeStates.values()]).toEqual(['ready']);
  expect(story.replicas()).toEqual({ a: 1 });
});

describe('something that new Nodes never get', () => {
  const GPU = { requests: { 'nvidia.com/gpu': '1' } };
  const AGENTS_LABEL = { 'example.com/ready': 'yes' };

  /** The minutes at which the set grew, while each new Node joins with no GPU and no agent's label. */
  function purchasesOver(story, hours) {
    const minutes = [];
    for (let minute = 0; minute < hours * 60; minute += 5) {
      story.after(minute && 5 * MINUTE);
      if (story.join('a', { gpuDriver: false }).length > 0) minutes.push(minute);
    }
    return minutes;
  }

  function withWorkingGpus(spec, set = {}) {
    const story = new ScalingStory(spec);
    story.addSet('a', { gpus: 1, replicas: 2, ...set });
    for (const on of story.join('a')) story.addPods(1, 1, { on, ...GPU });
    story.after(60 * MINUTE);
    story.addPods(1, 1, GPU);
    return story;
  }

  describe.each([
    ['off', NO_SCALE_DOWN],
    ['on', {}],
  ])('with scale-down %s', (_, spec) => {
    test('a GPU driver that has broken for good is tried again at once, and then ever more rarely', () => {
      const story = withWorkingGpus(spec);
      expect(purchasesOver(story, 8)).toEqual([0, 15, 60, 255, 450]);
      expect(story.state.problems).toEqual([
        expect.stringMatching(
          /^MachineSet a: the Node of Machine .* never got nvidia.com\/gpu, so the set does not grow/,
        ),
      ]);
    });

    test('so is one on Nodes that are labelled as having an accelerator', () => {
      expect(purchasesOver(withWorkingGpus(spec, labelled('T4')), 5)).toEqual([0, 20, 65, 260]);
    });

    test('so is a GPU type whose Nodes have never offered one', () => {
      const story = new ScalingStory(spec);
      story.addSet('a', { gpus: 1 });
      story.addPods(1, 1, GPU);
      expect(purchasesOver(story, 8)).toEqual([0, 15, 60, 255, 450]);
    });

    test('so is a label that an agent has stopped adding', () => {
      const story = new ScalingStory(spec);
      story.addSet('a', { replicas: 6, max: 20 });
      for (const on of story.join('a')) {
        label(story, on, AGENTS_LABEL);
        story.addPods(1, 3, { on });
      }
      story.after(60 * MINUTE);
      story.addPods(1, 3, { spec: { nodeSelector: AGENTS_LABEL } });
      expect(purchasesOver(story, 4)).toEqual([0, 5, 40, 225]);
    });
  });

  test('is noticed though the tries for two pods overlap, so that a Node is always starting', () => {
    const story = withWorkingGpus(NO_SCALE_DOWN, { max: 30 });
    purchasesOver(story, 1 / 12);
    story.now += 5 * MINUTE;
    story.addPods(1, 1, GPU);
    expect(purchasesOver(story, 0.75)).toEqual([0, 10, 15]);
  });

  test('does not keep the set from growing for other pods', () => {
    const story = withWorkingGpus(NO_SCALE_DOWN);
    purchasesOver(story, 2);
    story.addPods(4, 3, { app: 'other' });
    story.after();
    expect(story.replicas()).toEqual({ a: 6 });
  });

  test('is counted on again as soon as the last Node gets it', () => {
    const story = withWorkingGpus(NO_SCALE_DOWN);
    purchasesOver(story, 2);
    offer(story, story.nodes.at(-1).metadata.name, GPU.requests);
    story.addPods(1, 1, GPU);
    story.after();
    expect([story.replicas(), story.state.problems]).toEqual([{ a: 6 }, []]);
  });
});

describe('GPUs that are sliced', () => {
  const SLICE = 'nvidia.com/mig-1g.5gb';

  test('after their Node has offered them whole are waited for', () => {
    const story = new ScalingStory(NO_SCALE_DOWN);
    const annotations = { [`${HINT}gpu-type`]: SLICE, [`${HINT}gpu-count`]: '7' };
    story.addSet('a', { gpus: 1, annotations });
    story.addSet('b', { gpus: 1, cpus: 8, annotations });
    story.addPods(1, 1, { requests: { [SLICE]: '1' } });
    story.after();
    story.join('a');
    for (const minutes of [0, 2, 2]) story.after(minutes * MINUTE);
    expect(story.replicas()).toEqual({ a: 1, b: 0 });
  });

  test('by hand, on the newest Node, do not stand for the set', () => {
    const story = new ScalingStory(NO_SCALE_DOWN);
    const requests = { 'nvidia.com/gpu': '1' };
    story.addSet('a', { gpus: 1, replicas: 2 });
    for (const on of story.join('a')) story.addPods(1, 1, { on, requests });
    story.addPods(1, 1, { requests });
    story.after(MINUTE);
    joinOffering(story, 'a', { [SLICE]: '7' });
    story.after(6 * MINUTE);
    expect(story.replicas()).toEqual({ a: 4 });
  });
});

describe("an accelerator's parts", () => {
  const NEURON = {
    'aws.amazon.com/neuron': '1',
    'aws.amazon.com/neurondevice': '1',
    'aws.amazon.com/neuroncore': '2',
  };

  test('make their Node busy, and do not count against a limit', () => {
    const story = new ScalingStory({ resourceLimits: { gpus: [{ type: 'inf2', min: 0, max: 3 }] } });
    story.addSet('a', { replicas: 2, ...labelled('inf2') });
    const requests = { 'aws.amazon.com/neuroncore': '2' };
    for (const on of joinOffering(story, 'a', NEURON)) story.addPods(1, 0.1, { on, requests });
    story.after();
    expect(story.state.verdicts).toEqual({});
    story.addPods(5, 0.1, { requests });
    story.after();
    expect(story.replicas()).toEqual({ a: 3 });
  });

  test('make a Node ready that offers nothing else', () => {
    const story = new ScalingStory(NO_SCALE_DOWN);
    story.addSet('a', { replicas: 1, gpus: 1, ...labelled('T4') });
    joinOffering(story, 'a', { 'aliyun.com/gpu-mem': '16' });
    expect([...story.after(20 * MINUTE).clusterState.nodeStates.values()]).toEqual(['ready']);
  });
});

describe('taints', () => {
  function oneNodeForOnePod(spec = NO_SCALE_DOWN) {
    const story = new ScalingStory(spec);
    story.addSet('a');
    story.addSet('b', { cpus: 8 });
    story.addPods(1, 1);
    story.after();
    return [story, story.join('a')[0]];
  }

  test.each([
    ['node.cilium.io/agent-not-ready', false],
    ['ebs.csi.aws.com/agent-not-ready', false],
    ['example.com/warming', true],
    ['example.com/warming', false],
  ])('a pod waits for a new Node to lose %s', (key, registered) => {
    const [story, name] = oneNodeForOnePod();
    taint(story, name, key, { registered });
    for (let minute = 0; minute < 4; minute++) story.after(MINUTE);
    story.patchNode(name, { spec: { taints: [] } });
    story.after(10 * MINUTE);
    expect(story.replicas()).toEqual({ a: 1, b: 0 });
  });

  test('one that the kubelet gives and nothing lifts stands for the set, for hours after its last Node', () => {
    const [story, name] = oneNodeForOnePod({});
    taint(story, name, 'own', { registered: true });
    story.after(5 * MINUTE);
    expect(story.replicas()).toEqual({ a: 1, b: 1 });
    story.pods = [];
    story.addPods(1, 7, { on: story.join('b')[0] });
    for (const minutes of [0, 10, 1]) story.after(minutes * MINUTE);
    story.addPods(1, 1);
    story.after();
    expect(story.replicas()).toEqual({ a: 0, b: 2 });

    story.addPods(1, 1, { spec: { nodeSelector: { 'node.kubernetes.io/instance-type': 'c4g0.large' } } });
    story.join('b');
    story.after();
    expect(story.refusal()).toContain('a: node(s) had untolerated taint {own: }');
    story.after(180 * MINUTE);
    expect(story.replicas().a).toBe(1);
  });

  test.each([1, 3])('one that is put by hand on all %i Nodes does not stand for the set', (replicas) => {
    const story = new ScalingStory(NO_SCALE_DOWN);
    story.addSet('a', { replicas });
    for (const name of story.join('a')) taint(story, name, 'maintenance');
    story.addPods(1, 1);
    story.after();
    expect(story.replicas()).toEqual({ a: replicas + 1 });
  });

  test.each(['nvidia.com/gpu', 'dedicated', 'example.com/pool'])(
    'no pod waits for %s to be lifted',
    (key) => {
      const [story, name] = oneNodeForOnePod();
      label(story, name, { 'example.com/pool': '' });
      taint(story, name, key, { registered: true });
      story.after();
      expect(story.replicas()).toEqual({ a: 1, b: 1 });
    },
  );

  test('an agent that has lifted one before gets more than five minutes', () => {
    const [story, first] = oneNodeForOnePod();
    taint(story, first, 'example.com/driver', { registered: true });
    story.patchNode(first, { spec: { taints: [] } });
    story.pods = [];
    story.addPods(1, 3, { on: first });
    story.addPods(1, 3);
    story.after(MINUTE);
    taint(story, story.join('a')[0], 'example.com/driver', { registered: true });
    story.after(9 * MINUTE);
    expect(story.replicas()).toEqual({ a: 2, b: 0 });
  });

  test("one of the manifest's that an agent lifts does not stand for the set, even at zero", () => {
    const story = new ScalingStory();
    const key = 'example.com/warming';
    story.addSet('a', { replicas: 1, machineSpec: { taints: [{ key, effect: 'NoSchedule' }] } });
    const annotations = { 'drover.dev/lifted-taints': key };
    story.patchNode(story.join('a')[0], { metadata: { annotations }, spec: { taints: [] } });
    for (const minutes of [0, 10, 1]) story.after(minutes * MINUTE);
    expect(story.replicas()).toEqual({ a: 0 });
    story.addPods(1, 1);
    story.after();
    story.join('a');
    for (const minutes of [0, 2, 2]) story.after(minutes * MINUTE);
    expect([story.replicas(), story.refusal()]).toEqual([{ a: 1 }, undefined]);
    expect(story.recorded('nodeShapeLearned')).toHaveLength(1);
  });

  function evictFrom(story, name) {
    story.pods = [];
    story.now += 1000;
    taint(story, name, 'reserved');
    story.addPods(1, 1);
  }

  test('one that is put by hand on a new Node, whose pod then has to move, gets it another', () => {
    const [story, name] = oneNodeForOnePod();
    evictFrom(story, name);
    story.after();
    expect(story.replicas()).toEqual({ a: 2, b: 0 });
  });

  test('one that something puts on each Node after it has taken pods costs one Node more, and no further', () => {
    const [story, first] = oneNodeForOnePod();
    evictFrom(story, first);
    for (let minute = 0; minute < 30; minute++) {
      story.after(MINUTE);
      for (const name of story.join('a')) evictFrom(story, name);
    }
    expect(story.replicas()).toEqual({ a: 2, b: 1 });
  });

  test('one Node whose agent is stuck does not teach that the set is tainted', () => {
    const [story, first] = oneNodeForOnePod();
    story.pods = [];
    story.addPods(1, 3, { on: first });
    story.addPods(1, 3);
    story.after();
    taint(story, story.join('a')[0], 'example.com/warming', { registered: true });
    story.after(5 * MINUTE);
    expect(story.replicas()).toEqual({ a: 3, b: 0 });
  });

  test.each([
    ['drover.dev/registered-taints', []],
    ['drover.dev/lifted-taints', [{ key: 'own', effect: 'NoSchedule' }]],
  ])('one that only an old Node has lost, by %s, does not buy Nodes round after round', (noted, taints) => {
    const story = new ScalingStory();
    story.addSet('a', { replicas: 1, machineSpec: { taints } });
    const [on] = story.join('a');
    story.patchNode(on, { metadata: { annotations: { [noted]: 'own' } }, spec: { taints: [] } });
    story.addPods(1, 3, { on });
    story.addPods(1, 3);
    let bought = 0;
    for (let step = 0; step < 24; step++) {
      story.after(5 * MINUTE);
      for (const name of story.join('a')) {
        taint(story, name, 'own', { registered: taints.length === 0 });
        bought++;
      }
    }
    expect([bought, story.replicas()]).toEqual([2, { a: 1 }]);
  });

  test("the manifest's stand for the set while they are off its Node", () => {
    const story = new ScalingStory(NO_SCALE_DOWN);
    story.addSet('a', { replicas: 1, machineSpec: { taints: [{ key: 'batch', effect: 'NoSchedule' }] } });
    const [on] = story.join('a');
    story.patchNode(on, { spec: { taints: [] } });
    story.addPods(1, 3, { on });
    story.addPods(1, 3);
    story.after();
    expect(story.refusal()).toContain('untolerated taint {batch: }');
  });
});

describe('labels', () => {
  const wanting = { spec: { nodeSelector: { fast: 'yes' } } };

  test('one that is put on one Node of two buys no third', () => {
    const story = new ScalingStory(NO_SCALE_DOWN);
    story.addSet('a', { replicas: 2 });
    for (const on of story.join('a')) story.addPods(1, 3, { on });
    label(story, story.nodeNames('a')[0], { fast: 'yes' });
    story.addPods(1, 3, wanting);
    story.after();
    expect(story.replicas()).toEqual({ a: 2 });
  });

  test("the annotation's is waited for on a set's first Node, so no other set grows", () => {
    const story = new ScalingStory(NO_SCALE_DOWN);
    const annotations = { [`${HINT}labels`]: 'fast=yes' };
    story.addSet('a', { annotations });
    story.addSet('b', { annotations, cpus: 8 });
    story.addPods(1, 1, wanting);
    story.after();
    story.join('a');
    for (const minutes of [0, 2, 2]) story.after(minutes * MINUTE);
    expect(story.replicas()).toEqual({ a: 1, b: 0 });
  });

  test("an agent's is waited for, and the shape is logged once however many Nodes come", () => {
    const story = new ScalingStory(NO_SCALE_DOWN);
    story.addSet('a', { replicas: 1 });
    for (let nodes = 1; nodes <= 5; nodes++) {
      const [on] = story.join('a');
      if (nodes > 1) story.after(10_000);
      expect(story.replicas()).toEqual({ a: nodes });
      label(story, on, { fast: 'yes', id: on });
      offer(story, on, { memory: `${15 * 2 ** 30 - nodes * 4096}` });
      story.pods = story.pods.filter(({ spec }) => spec.nodeName);
      story.addPods(1, 3, { on });
      story.addPods(1, 3, wanting);
      story.after(2 * MINUTE);
    }
    expect(story.recorded('nodeShapeLearned')).toHaveLength(1);
  });
});

test.each([
  [
    "OpenShift's label",
    { machineSpec: { metadata: { labels: { 'machine.openshift.io/os-id': 'Windows' } } } },
  ],
  ['the annotation', { annotations: { [`${HINT}labels`]: 'kubernetes.io/os=windows' } }],
])('a set at zero that is Windows by %s grows for Windows pods only', (_, set) => {
  const story = new ScalingStory();
  story.addSet('win', set);
  story.addPods(1, 1, { spec: { nodeSelector: { 'kubernetes.io/os': 'linux' } } });
  story.after();
  expect(total(story)).toBe(0);
  story.addPods(1, 1, { spec: { nodeSelector: { 'beta.kubernetes.io/os': 'windows' } } });
  story.after();
  expect(total(story)).toBe(1);
});

describe('a Node that has broken down', () => {
  const stop = (story, { ref, vm }) =>
    story.commit(ref, [
      event('instanceObserved', { instance: { ...vm.instance, lifecycle: 'LIFECYCLE_STOPPED' } }),
    ]);
  function setReady(story, { ref, node }, status) {
    const taints = [{ key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' }];
    story.patchNode(node.name, { spec: { taints }, status: { conditions: [{ type: 'Ready', status }] } });
    story.commit(ref, [event('nodeReadinessChanged', { ready: false, since: story.now })]);
  }

  test.each(['Unknown', 'False'])('with Ready=%s is not waited for, however new', (status) => {
    const story = new ScalingStory();
    story.addSet('a', { replicas: 1 });
    story.join('a');
    setReady(story, story.members('a')[0], status);
    story.addPods(1, 1);
    story.after();
    expect(story.replicas()).toEqual({ a: 2 });
  });

  test('before it registered, because its VM was stopped, is not waited for', () => {
    const story = new ScalingStory();
    story.addSet('a', { replicas: 1 });
    stop(story, story.giveInstance(story.members('a')[0]));
    story.addPods(1, 1);
    story.after();
    expect(story.replicas()).toEqual({ a: 2 });
  });

  test.each([
    [true, 6],
    [false, 5],
  ])('counts toward stopping the autoscaler unless its VM is stopped: %s', (stopped, a) => {
    const story = new ScalingStory(NO_SCALE_DOWN);
    story.addSet('a', { replicas: 5 });
    story.join('a');
    story.after(20 * MINUTE);
    for (const machine of story.members('a')) {
      if (stopped) stop(story, machine);
      setReady(story, machine, 'Unknown');
    }
    story.addPods(1, 1);
    expect([story.after().clusterState.healthy, story.replicas()]).toEqual([stopped, { a }]);
  });
});
