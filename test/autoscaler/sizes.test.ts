import { describe, expect, test } from 'vitest';
import { Commit } from '../../libs/gen/drover/v1/log.js';
import { RemovalReason } from '../../libs/gen/drover/v1/removal_log.js';
import { event } from '../../libs/model/common/events.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { writeImage } from '../../libs/model/fleet/image.js';
import { MODE, oversightEvent } from '../../libs/model/oversight/state.js';
import { sold } from '../../libs/model/queries/prices.fixture.js';
import { readPriorities } from '../../services/autoscaler/priorities.js';
import { choicesOf } from '../../services/autoscaler/state/choices.js';
import { requestDeletion } from '../../services/machine-controller/removal/request.js';
import { headroom } from '../support/autoscaling.js';
import { NAMESPACE } from '../support/manifests.js';
import { SizesStory, TYPES } from './sizes.fixture.js';
import { GRACE, MINUTE } from './story.fixture.js';

const GIB = 2 ** 30;
const GPU = 'nvidia.com/gpu';
const ZONES = ['a', 'b', 'c'];
const spread = {
  topologySpreadConstraints: [
    {
      maxSkew: 1,
      topologyKey: 'topology.kubernetes.io/zone',
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app: 'web' } },
    },
  ],
};

/** One set that may choose any size, and pods that have had their scale-up. */
function grown(
  count,
  cpu,
  { spec = {}, optimizes = true, pod = {}, types = TYPES, patterns = '*', ...pool } = {},
) {
  const story = new SizesStory(spec, optimizes);
  story.types = types;
  story.addPool('pool', patterns, pool);
  story.addPods(count, cpu, pod);
  story.after();
  return story;
}

const unpriced = Object.fromEntries(
  Object.entries(TYPES).map(([name, each]) => [name, { ...each, hourly: undefined, spot: undefined }]),
);

describe.each([true, false])('a set that chooses its sizes, with optimize-cost %s', (optimizes) => {
  test.each([
    [7, '1Gi', ['c.8']],
    [7, '4Gi', ['m.8']],
    [18, '1Gi', ['c.16', 'c.4']],
  ])('buys the cheapest layout for %i pods of one core and %s, once', (count, memory, sizes) => {
    const story = grown(count, 1, { optimizes, pod: { requests: { memory } } });
    expect(story.sizes('pool')).toEqual(sizes);
    story.arrive();
    expect([story.pending, story.recorded('resizeOrdered').length]).toEqual([[], 1]);
  });

  test('plans pods that spread over all its zones together', () => {
    const story = new SizesStory({}, optimizes);
    for (const zone of ZONES) story.addPool(zone, '*', { zone });
    story.addPods(21, 1, { spec: spread });
    story.after();
    expect(ZONES.map(story.sizes)).toEqual([['c.8'], ['c.8'], ['c.8']]);
  });

  test('takes the next best size at once after a shortage, and not a dearer set', () => {
    const story = new SizesStory({ expanders: ['Priority'] }, optimizes);
    story.priorityTable = readPriorities('{2: [pool], 1: [other]}');
    story.addPool('pool', '*');
    story.addPool('other', '', { type: 'm.16' });
    story.addPods(1, 7);
    story.after();
    story.refuseType('c.8');
    story.after();
    expect([story.sizes('pool'), story.sizes('other'), story.recorded('setBackedOff')]).toEqual([
      ['m.8'],
      [],
      [],
    ]);
    story.arrive();
    story.after(5 * MINUTE);
    story.addPods(1, 7);
    story.after();
    expect(story.sizes('pool')).toEqual(['c.8', 'm.8']);
  });

  test('balances similar sets by their cores', () => {
    const story = new SizesStory({ balanceSimilarNodeGroups: true }, optimizes);
    for (const zone of ['a', 'b']) story.addPool(zone, '*', { zone });
    for (const cpu of [15, 3, 3, 3]) {
      story.addPods(1, cpu);
      story.after();
      story.arrive();
    }
    expect(['a', 'b'].map(story.cores).sort()).toEqual([12, 16]);
  });

  test("has the template's size while no price is known, unless a pod needs another", () => {
    const story = grown(6, 1, { optimizes, types: unpriced });
    expect(story.sizes('pool')).toEqual(['m.4', 'm.4']);
    story.addPods(1, 7);
    story.after();
    expect(story.sizes('pool')).toEqual(['c.8', 'm.4', 'm.4']);
    expect(story.recorded('resizeOrdered')[1].rationale).toContain('since the price is unknown');
  });
});

describe('a scale-up by price', () => {
  function twoSets(spec, optimizes, types = TYPES) {
    const story = new SizesStory(spec, optimizes);
    story.types = { ...types, 'x.4': sold(4, 16, types === TYPES ? 0.9 : undefined) };
    story.addPool('dear', '', { type: 'x.4', max: 1 });
    story.addPool('cheap', '', { type: 'm.8' });
    return story;
  }

  test.each([
    ['with the switch', true, TYPES, { dear: 0, cheap: 1 }],
    ['without it', false, TYPES, { dear: 1, cheap: 0 }],
    ['with no price', true, unpriced, { dear: 1, cheap: 0 }],
  ])('chooses among sets of one size %s', (_, optimizes, types, replicas) => {
    const story = twoSets({}, optimizes, types);
    story.addPods(3, 1);
    story.after();
    expect(story.replicas()).toEqual(replicas);
  });

  test('fills a set of a higher priority first, whatever it costs', () => {
    const story = twoSets({ expanders: ['Priority'] }, true);
    story.priorityTable = readPriorities('{2: [dear], 1: [cheap]}');
    story.addPods(10, 1);
    story.after();
    expect(story.replicas()).toEqual({ dear: 1, cheap: 1 });
  });

  test('keeps a zone spread across priorities, without many small Nodes', () => {
    const story = new SizesStory({ expanders: ['Priority'] });
    story.priorityTable = readPriorities('{2: [/a$], 1: [.*]}');
    for (const zone of ZONES) story.addPool(zone, '*', { zone, replicas: 1 });
    story.arrive();
    story.addPods(30, 1, { spec: spread });
    story.after();
    expect(ZONES.map(story.cores)).toEqual([12, 12, 12]);
    story.arrive();
    expect(story.pending).toEqual([]);
  });

  test('balances similar sets of one size', () => {
    const story = new SizesStory({ balanceSimilarNodeGroups: true });
    for (const zone of ZONES) story.addPool(zone, '', { zone });
    story.addPods(6, 3);
    story.after();
    expect(story.replicas()).toEqual({ a: 2, b: 2, c: 2 });
  });

  test('does not buy again for a layout that a first fit would miss', () => {
    const story = new SizesStory();
    story.addPool('pool', 'c.8');
    for (const [count, cpu] of [
      [2, 3.5],
      [4, 2],
    ])
      story.addPods(count, cpu, { app: `app-${cpu}` });
    story.after();
    story.after(MINUTE);
    expect(story.sizes('pool')).toEqual(['c.8', 'c.8']);
  });

  test('says what it chose and why', async () => {
    const story = grown(1, 7);
    story.refuseType('c.8');
    story.after();
    const why =
      '1 m.8 for 0.4 USD an hour, chosen by price among 5 offerings, passing over c.8 (InsufficientInstanceCapacity)';
    expect(await story.told('Pod', story.pods[0].metadata.name, 'shop')).toContain(why);
    const ofSet = await story.told('MachineSet', 'pool', NAMESPACE);
    for (const words of [why, 'Its Machines are 1 m.8', 'may choose from 6 sizes', 'avoids c.8 until'])
      expect(ofSet).toContain(words);
  });
});

describe('limits', () => {
  test("a set's maximum is met with larger Nodes", () => {
    expect(grown(18, 1, { max: 1, types: { ...TYPES, 'c.32': sold(32, 64, 1.28) } }).sizes('pool')).toEqual([
      'c.32',
    ]);
  });

  test.each([
    ['cores', { cores: { min: 0, max: 20 } }],
    ['memory', { memory: { min: 0, max: 40 } }],
  ])('the limit on %s counts upcoming Nodes at their own size', (name, resourceLimits) => {
    const story = grown(1, 15, { spec: { resourceLimits } });
    story.addPods(1, 7, { app: 'late' });
    story.after();
    expect([story.sizes('pool'), story.refusal()]).toEqual([
      ['c.16'],
      `pool: the cluster's limit on ${name} is reached`,
    ]);
    story.addPods(1, 3, { app: 'small' });
    story.after();
    expect(story.sizes('pool')).toEqual(['c.16', 'c.4']);
  });

  test('so does the limit on GPUs', () => {
    const story = grown(6, 1, {
      spec: { resourceLimits: { gpus: [{ type: 't4', min: 0, max: 5 }] } },
      types: { ...TYPES, 'g.4': sold(4, 16, 1, { gpus: 1 }), 'g.16': sold(16, 64, 3, { gpus: 4 }) },
      type: 'g.4',
      machineSpec: { metadata: { labels: { 'cluster-api/accelerator': 't4' } } },
      pod: { requests: { [GPU]: '1' } },
    });
    expect([story.sizes('pool'), story.refusal()]).toEqual([
      ['g.16', 'g.4'],
      expect.stringContaining('gpus of type t4'),
    ]);
  });

  test('a pod that no size holds is told so', () => {
    expect(grown(1, 40).refusal()).toMatch(/^pool: no size will do \(m\.16: .*cpu/i);
  });

  test('a Headroom gets a size that the template could not give, once', () => {
    const story = grown(0, 1);
    story.apply(headroom('spare', 2, { cpu: '7' }));
    story.after();
    story.arrive();
    expect([story.cores('pool'), story.recorded('resizeOrdered').length]).toEqual([16, 1]);
  });
});

describe('back-offs', () => {
  test('a quota rules out the larger sizes of the series, in every zone', () => {
    const story = grown(1, 7);
    story.addPool('other', 'c.*', { zone: 'b' });
    story.refuseType('c.8', 'QUOTA', 'VcpuLimitExceeded');
    const left = choicesOf(story.after().clusterState).map(
      ({ group, instanceType }) => `${group.set.ref.name} ${instanceType}`,
    );
    expect(left.sort()).toEqual(['other c.4', 'pool c.4', 'pool m.16', 'pool m.4', 'pool m.8']);
  });

  test('a shortage leaves the same size in another zone', () => {
    const story = grown(1, 7);
    story.addPool('other', '*', { zone: 'b' });
    story.refuseType('c.8');
    story.after();
    expect([story.sizes('pool'), story.sizes('other')]).toEqual([[], ['c.8']]);
  });

  test('when every size that fits is short, the pod waits for the first to come back', () => {
    const story = grown(1, 15);
    for (const type of ['c.16', 'm.16']) {
      story.refuseType(type);
      story.after(1000);
    }
    expect([story.sizes('pool'), story.refusal()]).toEqual([
      [],
      expect.stringContaining('every size that would do is backed off'),
    ]);
    story.now = story.after().wakeAt;
    story.after();
    expect(story.sizes('pool')).toEqual(['c.16']);
  });

  test('a template that fails with three sizes backs the set off', () => {
    const story = grown(1, 1);
    for (let tries = 0; story.members('pool').length > 0 && tries < 6; tries++) {
      story.commit(story.members('pool')[0].ref, [
        event('machineFailed', { reason: 'InvalidConfiguration', message: 'no such image' }),
      ]);
      story.after(1000);
    }
    expect(['sizeBackedOff', 'setBackedOff'].map((type) => story.recorded(type).length)).toEqual([3, 1]);
  });
});

describe('spot', () => {
  test('spreads a burst over pools of about the same price', () => {
    const sizes = grown(6, 3, { spot: true, patterns: '?.4' }).sizes('pool');
    expect(sizes).toEqual(['c.4', 'c.4', 'c.4', 'm.4', 'm.4', 'm.4']);
  });

  test('spreads Nodes that come one by one', () => {
    const story = grown(1, 3, { spot: true, patterns: '?.4' });
    story.addPods(1, 3);
    story.after();
    expect(story.sizes('pool')).toEqual(['c.4', 'm.4']);
  });

  test('stays in one pool if the others cost much more', () => {
    const types = { ...TYPES, 'm.4': sold(4, 16, 0.2, { spot: 0.19 }) };
    expect(grown(4, 3, { spot: true, patterns: '?.4', types }).sizes('pool')).toEqual(Array(4).fill('c.4'));
  });

  test.each([
    ['?.8', ['m.8', 'm.8']],
    ['c.8', ['c.8', 'c.8']],
  ])('with the sizes %s, a reclaimed pool is the last choice', (patterns, sizes) => {
    const story = grown(1, 7, { spot: true, patterns });
    story.arrive();
    const [{ ref, vm }] = story.members('pool');
    story.commit(ref, [
      event('instanceObserved', { instance: { ...vm.instance, instanceType: 'c.8', interruptible: true } }),
    ]);
    story.commit(ref, requestDeletion(story.machine(ref), RemovalReason.INTERRUPTION, story.fleet));
    story.after();
    story.addPods(1, 7, { app: 'more' });
    story.after(MINUTE);
    expect([story.sizes('pool'), story.recorded('sizeBackedOff').length]).toEqual([sizes, 1]);
  });
});

describe('a snapshot', () => {
  function throughSnapshot(story) {
    const commit = Commit.create({ object: { kind: 'Snapshot' }, time: story.now });
    const [image, sequence] = [writeImage(story.fleet.image(story.now)), story.fleet.position];
    story.fleet = new Fleet();
    story.fleet.apply({ commit, sequence, image });
  }

  /** An m.16 that is being replaced by a c.4, which has no Node yet. */
  function inMidMove() {
    const story = grown(15, 1, {
      pod: { requests: { memory: '4Gi' } },
      spec: { scaleDown: { enabled: true } },
    });
    story.arrive();
    story.pods = [];
    story.addPods(3, 1, { on: story.nodeNames('pool')[0] });
    story.ripen();
    expect(story.sizes('pool')).toEqual(['c.4', 'm.16']);
    throughSnapshot(story);
    return story;
  }

  test('keeps the back-off of a size, and the pods that each Machine was bought for', () => {
    const story = grown(7, 1);
    story.refuseType('c.8');
    story.after();
    const kept = () => [story.sizes('pool'), story.set('pool').sizes, story.state];
    const before = kept();
    throughSnapshot(story);
    story.after();
    expect(kept()).toEqual(before);
    expect(story.sizes('pool')).toEqual(['m.8']);
  });

  test('lets a move go on with the replacement that it has', () => {
    const story = inMidMove();
    story.carryOut();
    expect([story.sizes('pool'), story.evicted.length]).toEqual([['c.4'], 3]);
  });

  test('that is restored ends the move, and its replacement is taken back', () => {
    const story = inMidMove();
    for (const $case of ['logRestored', 'restoreConfirmed']) {
      story.commit(MODE, [oversightEvent({ $case, value: { backupTakenAt: story.now, epoch: 1 } })]);
      story.after(1000);
    }
    expect([story.sizes('pool'), story.moves, story.evicted]).toEqual([['m.16'], [], []]);
  });
});

describe('estimates', () => {
  const offered = (story, set, type) =>
    choicesOf(story.after().clusterState).find(
      ({ group, instanceType }) => group.set.ref.name === set && instanceType === type,
    ).template.host;

  test('a real Node corrects every size, also in a set that has had none', () => {
    const story = grown(1, 3);
    story.addPool('other', '*', { zone: 'b' });
    story.arrive({ reservedCores: 1, lost: 0.125 });
    for (const set of ['pool', 'other'])
      expect(offered(story, set, 'm.16').allocatable).toMatchObject({ cpu: 15_000, memory: 55 * GIB });
    expect(offered(story, 'pool', 'm.16').labels['node.kubernetes.io/instance-type']).toBe('m.16');
  });

  test('are kept between decisions, until a Node, a DaemonSet or the set tells otherwise', () => {
    const story = grown(1, 3);
    const estimate = () => offered(story, 'pool', 'm.16');
    const first = estimate();
    expect(estimate()).toBe(first);
    story.arrive({ reservedCores: 1 });
    expect([first.allocatable.cpu, estimate().allocatable.cpu]).toEqual([15_500, 15_000]);
    story.daemonSets = [
      {
        metadata: story.meta('logs', { namespace: 'shop' }),
        spec: { template: { spec: { containers: [] } } },
      },
    ];
    expect(
      choicesOf(story.after().clusterState).filter(({ template }) => template.pods.length !== 1),
    ).toEqual([]);
    const set = { 'capacity.cluster-autoscaler.kubernetes.io/labels': 'tier=gold' };
    story.commit(story.set('pool').ref, [event('annotationsChanged', { set, removed: [] })]);
    expect(estimate().labels.tier).toBe('gold');
  });

  test('a wrong one costs one Node, and is remembered when that has gone', () => {
    const story = grown(1, 1, {
      pod: { requests: { memory: '14.5Gi' } },
      spec: { scaleDown: { enabled: true } },
    });
    expect(story.sizes('pool')).toEqual(['m.4']);
    for (const wait of [11 * MINUTE, 11 * MINUTE]) {
      story.arrive({ lost: 0.1 });
      for (const ms of [wait, GRACE]) story.after(ms);
    }
    expect([story.sizes('pool'), story.pending]).toEqual([['m.8'], []]);
    story.addPods(1, 1, { requests: { memory: '14.5Gi' } });
    story.after();
    const bought = story
      .recorded('resizeOrdered')
      .flatMap(({ additions }) => additions.map((each) => each.instanceType));
    expect(bought).toEqual(['m.4', 'm.8', 'm.8']);
  });

  const gpus = {
    ...TYPES,
    ...Object.fromEntries([4, 8, 16, 32].map((n) => [`g.${n}`, sold(n, n * 4, n / 100, { gpus: 1 })])),
  };

  test('GPUs are bought only for pods that ask for them, however cheap', () => {
    const story = grown(1, 3, { types: gpus });
    story.addPods(1, 3, { app: 'train', requests: { [GPU]: '1' } });
    story.after();
    expect(story.sizes('pool')).toEqual(['c.4', 'g.4']);
  });

  test('GPUs that never appear are not sought in one size after another', () => {
    const story = grown(1, 1, { types: gpus, pod: { requests: { [GPU]: '1' } } });
    for (let minutes = 0; minutes < 55; minutes += 5) {
      story.arrive({ gpuDriver: false });
      story.after(5 * MINUTE);
    }
    expect(story.sizes('pool')).toHaveLength(2);
  });
});
