import { describe, expect, test } from 'vitest';
import { AUTOSCALER_REF } from '../../libs/model/autoscaler/state.js';
import { awayFrom, HOSTNAME, spread, ZONE } from '../../libs/scheduler/objects.fixture.js';
import { readPriorities } from '../../services/autoscaler/priorities.js';
import { dropRefused } from '../../services/autoscaler/records.js';
import { MAX_SIZE } from '../support/autoscaling.js';
import { REGION } from '../support/manifests.js';
import { MINUTE, ScalingStory } from './story.fixture.js';

const GPU = { 'nvidia.com/gpu': '1' };

function withSets(spec, sets) {
  const story = new ScalingStory(spec);
  for (const [name, options] of Object.entries(sets)) story.addSet(name, options);
  return story;
}

test('several sets grow in one decision, and their upcoming Nodes count from then on', () => {
  const story = withSets({}, { general: {}, gpu: { gpus: 1, cpus: 8 } });
  story.addPods(7, 1, { spec: { nodeSelector: { 'node.kubernetes.io/instance-type': 'c4g0.large' } } });
  story.addPods(2, 1, { app: 'train', requests: GPU });

  story.decide();
  expect(story.replicas()).toEqual({ general: 3, gpu: 2 });
  story.after(MINUTE);
  story.join('general', { count: 1 });
  story.after(MINUTE);
  expect(
    story
      .recorded('resizeOrdered')
      .map(({ detail }) => detail)
      .sort(),
  ).toEqual(['2 pending pods of shop/ReplicaSet/train', '7 pending pods of shop/ReplicaSet/web']);
});

test('Nodes that a person asked for count, even in a set that is not autoscaled', () => {
  const story = withSets({}, { manual: { max: 0, replicas: 2 }, auto: {} });
  story.addPods(7, 1);
  story.after();
  expect(story.replicas()).toEqual({ manual: 2, auto: 1 });
});

test.each([1, 2, 3, 4, 5, 6, 7, 8])(
  'mixed pods ask for no further Node while theirs are coming (mix %i)',
  (mix) => {
    const story = withSets(
      { balanceSimilarNodeGroups: mix % 2 === 0 },
      { a: { max: 50 }, b: { max: 50, zone: 'b' }, big: { max: 2, cpus: 16 } },
    );
    for (let shape = 1; shape <= 6; shape++) {
      const requests = { memory: `${((mix * shape * 7) % 11) + 1}Gi` };
      story.addPods((mix * shape) % 9, `${((mix + shape * 5) % 13) * 200 + 100}m`, {
        app: `app${shape}`,
        requests,
      });
    }
    story.decide();
    const first = story.replicas();
    story.after(MINUTE);
    expect(story.replicas()).toEqual(first);
    expect(story.state.refusals).toEqual({});
  },
);

test("DaemonSets' pods and the system's reserve are not offered", () => {
  const story = withSets({}, { a: {} });
  story.daemonSets = [
    {
      metadata: story.meta('logs', { namespace: 'shop' }),
      spec: { template: { spec: { containers: [{ resources: { requests: { cpu: '1' } } }] } } },
    },
  ];
  story.addPods(4, 1);
  story.addPods(1, 3, { app: 'large' });
  story.after();
  expect(story.replicas()).toEqual({ a: 2 });
  expect(story.refusal()).toBe('a: Insufficient cpu');
});

test('anti-affinity takes a Node for each pod', () => {
  const story = withSets({}, { a: {} });
  story.addPods(3, '100m', { spec: awayFrom('web', HOSTNAME) });
  story.after();
  expect(story.replicas()).toEqual({ a: 3 });
});

test('pods that spread over zones grow a set in each', () => {
  const story = withSets({}, { a: { replicas: 1 }, b: { replicas: 1, zone: 'b' } });
  for (const on of [...story.join('a'), ...story.join('b')]) story.addPods(1, 3, { on, app: 'busy' });
  story.addPods(12, 1, { spec: spread('web', ZONE) });
  story.after();
  expect(story.replicas()).toEqual({ a: 3, b: 3 });
});

test.each([
  ['expendable', { spec: { priority: -11 } }, 0],
  ['at the threshold', { spec: { priority: -10 } }, 1],
  ["a DaemonSet's", { owner: 'DaemonSet' }, 0],
  ['being deleted', { metadata: { deletionTimestamp: '2030-01-01T00:00:00Z' } }, 0],
])('a pod that is %s', (_, options, nodes) => {
  const story = withSets({}, { a: {} });
  story.addPods(1, 1, options);
  story.after();
  expect(story.replicas()).toEqual({ a: nodes });
});

test('a pod annotation raises newPodScaleUpDelay, and does not lower it', () => {
  const story = withSets({ scaleUp: { newPodScaleUpDelay: '1m' } }, { a: {} });
  const delayed = (delay) => ({
    metadata: { annotations: { 'cluster-autoscaler.kubernetes.io/pod-scale-up-delay': delay } },
  });
  story.addPods(1, 3, delayed('1s'));
  story.addPods(1, 3, delayed('2m'));
  expect(story.after(2000).wakeAt).toBe(story.now - 2000 + MINUTE);
  expect(story.replicas()).toEqual({ a: 0 });
  story.after(MINUTE);
  expect(story.replicas()).toEqual({ a: 1 });
  story.after(MINUTE);
  expect(story.replicas()).toEqual({ a: 2 });
});

describe('limits', () => {
  test.each([
    [{}, 3, 'at its maximum'],
    [{ maxNodesTotal: 2 }, 2, "the cluster's limit on maxNodesTotal is reached"],
    [{ cores: { min: 0, max: 11 } }, 2, "the cluster's limit on cores is reached"],
    [{ memory: { min: 0, max: 16 } }, 1, "the cluster's limit on memory is reached"],
    [{ gpus: [{ type: 'T4', min: 0, max: 2 }] }, 2, "the cluster's limit on gpus of type T4 is reached"],
  ])('%j stops at %i', (resourceLimits, nodes, reason) => {
    const machineSpec = { metadata: { labels: { 'cluster-api/accelerator': 'T4' } } };
    const story = withSets({ resourceLimits }, { a: { max: 3, gpus: 1, machineSpec } });
    story.addPods(5, 3);
    story.after();
    story.join('a', { gpuDriver: false });
    story.after(MINUTE);
    expect(story.replicas()).toEqual({ a: nodes });
    expect(story.refusal()).toBe(`a: ${reason}`);
  });

  test('hold across the sets of one decision', () => {
    const story = withSets({ resourceLimits: { maxNodesTotal: 3 } }, { a: { max: 2 }, b: { max: 2 } });
    story.addPods(9, 3);
    const { skipped } = story.after();
    expect(Object.values(story.replicas()).sort()).toEqual([1, 2]);
    expect(skipped).toEqual([]);
  });
});

describe('expanders', () => {
  test('LeastWaste is the default', () => {
    const story = withSets({}, { large: { cpus: 32 }, small: {} });
    story.addPods(1, 3);
    story.after();
    expect(story.replicas()).toEqual({ large: 0, small: 1 });
  });

  test.each([
    ['10: [".*"]\n50: ["(?i)LARGE$"]', { large: 1, small: 0 }, []],
    ['10: [other]', { large: 0, small: 1 }, []],
    ['10: ["("]', { large: 0, small: 1 }, [expect.stringContaining('has no effect')]],
    ['high: [large]', { large: 0, small: 1 }, [expect.stringContaining('must map whole numbers')]],
  ])('Priority with %j', (text, replicas, problems) => {
    const story = withSets({ expanders: ['Priority', 'LeastWaste'] }, { large: { cpus: 32 }, small: {} });
    story.priorityTable = readPriorities(text);
    story.addPods(1, 3);
    story.after();
    expect([story.replicas(), story.state.problems]).toEqual([replicas, problems]);
  });

  test('Random picks each set sooner or later', () => {
    const story = withSets({ expanders: ['Random'] }, { large: { cpus: 32, max: 50 }, small: { max: 50 } });
    for (let pods = 0; pods < 20; pods++) {
      story.addPods(1, 1, { spec: awayFrom('web', HOSTNAME) });
      story.after();
    }
    expect(Math.min(...Object.values(story.replicas()))).toBeGreaterThan(0);
  });
});

test('balancing fills the smallest similar sets, with Nodes or without', () => {
  const other = {
    zone: 'd',
    max: 10,
    machineSpec: {
      metadata: { labels: { team: 'other' } },
      taints: [{ key: 'other', effect: 'NoSchedule' }],
    },
  };
  const story = withSets(
    { balanceSimilarNodeGroups: true },
    { a: { replicas: 2 }, b: { zone: 'b' }, c: { zone: 'c' }, other },
  );
  for (const on of story.join('a')) story.addPods(1, 3, { on });
  story.addPods(7, 3);
  story.after();
  expect(story.replicas()).toEqual({ a: 3, b: 3, c: 3, other: 0 });
});

describe('from zero', () => {
  test.each([
    ['topology.kubernetes.io/zone', `${REGION}b`],
    ['topology.ebs.csi.aws.com/zone', `${REGION}b`],
    ['node.kubernetes.io/instance-type', 'c8g0.large'],
    ['machine.openshift.io/interruptible-instance', ''],
    ['hinted', 'yes'],
  ])('the template has the label %s', (key, value) => {
    const b = {
      zone: 'b',
      cpus: 8,
      providerSpec: { spotMarketOptions: {} },
      annotations: { 'capacity.cluster-autoscaler.kubernetes.io/labels': 'hinted=yes' },
    };
    const story = withSets({}, { a: {}, b });
    story.addPods(1, 1, {
      spec: {
        nodeSelector: {
          [key]: value,
          'topology.kubernetes.io/region': REGION,
          'kubernetes.io/arch': 'amd64',
        },
      },
    });
    story.after();
    expect(story.replicas()).toEqual({ a: 0, b: 1 });
  });

  test("annotations stand in for a size that is not known, and a stale one loses to the cloud's", () => {
    const annotations = {
      'capacity.cluster-autoscaler.kubernetes.io/cpu': '64',
      'machine.openshift.io/memoryMb': '4096',
    };
    const story = withSets(
      {},
      { stale: { annotations }, unknown: { cpus: 0 }, hinted: { cpus: 0, max: 1, annotations } },
    );
    story.addPods(2, 40);
    story.after();
    expect(story.replicas()).toEqual({ stale: 0, unknown: 0, hinted: 1 });
    expect(story.refusal()).toBe(
      'hinted: at its maximum; stale: Insufficient cpu; unknown: the size of its instance type is not known',
    );
  });

  test('what a real Node offered is remembered in the log', () => {
    const story = withSets({ scaleDown: { enabled: true, unneededTime: '1s' } }, { a: { replicas: 1 } });
    const [name] = story.join('a');
    story.patchNode(name, {
      status: { allocatable: { ...story.node(name).status.allocatable, 'example.com/fpga': '2' } },
    });
    for (const ms of [0, 1000, MINUTE]) story.after(ms);
    expect(story.replicas()).toEqual({ a: 0 });
    story.addPods(3, 1, { requests: { 'example.com/fpga': '1' } });
    story.after();
    expect(story.replicas()).toEqual({ a: 2 });
  });
});

test.each([
  ['with', { 'cluster-api/accelerator': 'T4' }],
  ['without', {}],
])('F9: a ready Node %s the accelerator label is still starting until it shows its GPU', (_, labels) => {
  const scaleDown = { enabled: true, unneededTime: '10s', delayAfterAdd: '0s' };
  const story = withSets({ scaleDown }, { gpu: { gpus: 1, machineSpec: { metadata: { labels } } } });
  story.addPods(1, 1, { requests: GPU });
  story.after();
  story.join('gpu', { gpuDriver: false });
  for (let minute = 0; minute < 4; minute++) story.after(MINUTE);
  expect(story.recorded('resizeOrdered')).toHaveLength(1);
  expect(story.recorded('nodeAssessed')).toEqual([]);
});

test('a Node with a startup taint is upcoming, and the taint is not in the template', () => {
  const story = withSets(
    { startupTaints: ['cni'] },
    { a: { replicas: 1, machineSpec: { taints: [{ key: 'cni', effect: 'NoSchedule' }] } } },
  );
  story.join('a');
  story.addPods(2, 3);
  story.after();
  expect(story.replicas()).toEqual({ a: 2 });
});

test.each([
  ['Disabled', 2, 4],
  ['Disabled', 0, 2],
  ['Enabled', 0, 6],
  ['Enabled', 5, 7],
])(
  'F15: below a minimum of 6, with enforceNodeGroupMinSize %s and %i pods',
  (enforceNodeGroupMinSize, pods, replicas) => {
    const story = withSets({ enforceNodeGroupMinSize }, { a: { replicas: 2, min: 6 } });
    for (const on of story.join('a')) story.addPods(1, 3, { on });
    story.addPods(pods, 3);
    story.after();
    expect(story.replicas()).toEqual({ a: replicas });
  },
);

test('a refusal is recorded once for a workload, told to each pod, and ends with the pods', () => {
  const story = withSets(
    {},
    { a: {}, b: { machineSpec: { taints: [{ key: 'batch', effect: 'NoSchedule' }] }, cpus: 64 } },
  );
  story.addPods(2, 20);
  story.after();
  story.addPods(1, 20);
  const { effects } = story.after(MINUTE);
  expect(story.recorded('scaleUpRefused')).toHaveLength(1);
  expect(effects).toMatchObject([
    {
      reason: 'NotTriggerScaleUp',
      pods: story.pods,
      message: expect.stringMatching(/a: Insufficient cpu; b: .*taint/),
    },
  ]);
  story.pods = [];
  story.after();
  expect(story.state.refusals).toEqual({});
});

test("one set's malformed bound leaves the others autoscaled", () => {
  const story = withSets({}, { bad: { annotations: { [MAX_SIZE]: 'ten' } }, good: {} });
  story.addPods(1, 1);
  story.after();
  expect(story.replicas()).toEqual({ bad: 0, good: 1 });
  expect(story.state.problems).toEqual([
    expect.stringMatching(/^MachineSet bad: .*max-size must be a whole number/),
  ]);
});

test('an order that was committed and not sent is sent again, and nothing else is decided before', () => {
  const story = withSets({}, { a: {} });
  story.addPods(1, 3);
  story.failing = ['resize'];
  story.decide();
  story.addPods(1, 3);
  expect(story.decide().events).toEqual([]);
  story.failing = [];
  story.after();
  expect(story.recorded('resizeOrdered').map(({ from, to }) => [from, to])).toEqual([
    [0, 1],
    [1, 2],
  ]);
});

test('while observing, it only says what it would do', () => {
  const story = withSets({}, { a: {} });
  story.observeOnly = true;
  story.addPods(1, 3);
  story.after();
  expect([story.replicas(), story.effects]).toEqual([{ a: 0 }, []]);
  expect(story.state.withheld).toEqual(['resize a from 0 to 1: 1 pending pod of shop/ReplicaSet/web']);
});

test('while observing, a tie is broken the same way each time', () => {
  const story = withSets({}, { a: {}, b: { zone: 'b' }, c: { zone: 'c' } });
  story.observeOnly = true;
  story.addPods(1, 3);
  for (let scan = 0; scan < 10; scan++) story.decide();
  expect(story.recorded('noticesChanged')).toHaveLength(1);
});

test('a thousand pods, which are compared on a sample, still get exactly their Nodes', () => {
  const story = withSets(
    { balanceSimilarNodeGroups: true },
    { a: { max: 500, cpus: 32 }, b: { max: 500, cpus: 32, zone: 'b' }, gpu: { gpus: 1 } },
  );
  story.addPods(992, 1);
  story.addPods(1, 1, {
    app: 'train',
    requests: GPU,
    spec: { nodeSelector: { 'node.kubernetes.io/instance-type': 'c4g1.large' } },
  });
  story.after();
  expect(story.replicas()).toEqual({ a: 16, b: 16, gpu: 1 });
});

test('drops a refused order, but not one that has taken its place', () => {
  const story = new ScalingStory();
  story.addSet('a');
  story.addPods(1, 3);
  story.failing = ['resize'];
  story.decide();
  const [refused] = story.recorded('resizeOrdered');
  story.commit(AUTOSCALER_REF, dropRefused(refused, story.fleet));
  story.addPods(1, 3);
  story.decide();
  expect(story.recorded('resizeOrdered').map(({ to }) => to)).toEqual([1, 2]);
  expect(dropRefused(refused, story.fleet)).toEqual([]);
});

test('no small Node is bought for pods that fit the large one which others need', () => {
  const story = new ScalingStory();
  story.addSet('small', { cpus: 2 });
  story.addSet('large', { cpus: 16 });
  story.addPods(1, 1.4);
  story.addPods(1, 2, { app: 'big' });
  story.after();
  expect(story.replicas()).toEqual({ small: 0, large: 1 });
});

test('a later pod gets no Node if the earlier ones can make room for it on those that are on their way', () => {
  const story = new ScalingStory();
  const inZone = (zone) => ({ nodeSelector: { 'topology.kubernetes.io/zone': `us-east-2${zone}` } });
  story.addSet('a', { zone: 'a' });
  story.addSet('b', { zone: 'b' });
  story.addPods(1, 0.2, { app: 'first', spec: inZone('a') });
  story.after();
  story.addPods(1, 0.2, { app: 'second', spec: inZone('b') });
  story.addPods(1, 3, { app: 'anywhere' });
  story.after();
  story.addPods(1, 2, { app: 'third', spec: inZone('a') });
  story.after();
  expect(story.replicas()).toEqual({ a: 1, b: 1 });
});
