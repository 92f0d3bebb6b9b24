import { describe, expect, test } from 'vitest';
import { cordonPatch } from '../../libs/kube/marks.js';
import { autoscalerKind } from '../../libs/model/autoscaler/kind.js';
import { AUTOSCALER_REF } from '../../libs/model/autoscaler/state.js';
import { event } from '../../libs/model/common/events.js';
import { scalingEvent } from '../../services/autoscaler/decision.js';
import { decideResize } from '../../services/machine-controller/commands/resize.js';
import { unusedNames } from '../../services/machine-controller/machine-set/decide.js';
import { strayMarks } from '../../services/machine-controller/removal/drain/stages.js';
import { GRACE, MINUTE, ScalingStory } from './story.fixture.js';

const annotated = (name, value) => ({
  metadata: { annotations: { [`cluster-autoscaler.kubernetes.io/${name}`]: value } },
});
const budget = (story, disruptionsAllowed, namespace = 'shop') => ({
  metadata: story.meta('web-budget', { namespace }),
  spec: { selector: { matchLabels: { app: 'web' } } },
  status: { disruptionsAllowed },
});

/** Two Nodes of 3.5 cores: `busy` has 2 of them taken, and `idle` none. */
function twoNodes(spec = {}, options = {}) {
  const story = new ScalingStory(spec);
  story.addSet('a', { replicas: 2, ...options });
  const [busy, idle] = story.join('a');
  story.addPods(1, 2, { on: busy, app: 'busy' });
  return { story, busy, idle };
}

function runToTheEnd(story, unneeded = 10 * MINUTE) {
  for (const ms of [0, unneeded, GRACE]) story.after(ms);
}

const dueIn = (story) => story.recorded('nodeAssessed').filter(({ due }) => due);

const isSchedulable = ({ spec }) => !spec.unschedulable && (spec.taints ?? []).length === 0;

test.each([
  ['before its surge gives up an unneeded Node', false, 1],
  ['with a surge, which it will take away, keeps its Nodes', true, 2],
])('a set whose rollout was paused %s', (_, surging, replicas) => {
  const { story, busy } = twoNodes();
  const roll = (paused) =>
    story.addSet('a', {
      replicas: 2,
      cpus: 8,
      annotations: {
        'drover.dev/rollout-strategy': 'RollingUpdate',
        'drover.dev/rollout-paused': `${paused}`,
      },
    });
  const ref = roll(!surging);
  if (surging)
    story.commit(ref, [
      event('machinesPlanned', { machines: unusedNames(story.set('a'), 1, 'surge', story.fleet) }),
    ]);
  story.follow();
  roll(true);
  story.join('a');
  expect(story.set('a').rollout.pause).toEqual({ surge: Number(surging) });
  runToTheEnd(story);
  expect(story.replicas()).toEqual({ a: replicas });
  expect(story.nodeNames('a')).toContain(busy);
  expect(story.members('a')).toHaveLength(replicas + Number(surging));
});

test('an empty Node goes after unneededTime, cordoned first, in one order that names it', () => {
  const { story, busy, idle } = twoNodes();
  expect(story.after().scanAt).toBe(story.now + 10 * MINUTE);
  story.after(10 * MINUTE - 1);
  expect(isSchedulable(story.node(idle))).toBe(true);
  story.after(1);
  expect(story.node(idle).spec).toMatchObject({
    unschedulable: true,
    taints: [{ key: 'ToBeDeletedByClusterAutoscaler' }],
  });
  story.after(GRACE - 1);
  expect(story.replicas()).toEqual({ a: 2 });
  story.after(1);
  expect(story.recorded('resizeOrdered')).toMatchObject([
    { from: 2, to: 1, victims: [{ name: idle }], detail: `Node ${idle}: it is empty; unneeded for 600s` },
  ]);
  expect([story.nodeNames('a'), story.granted, story.state.verdicts]).toEqual([[busy], [], {}]);
});

test.each([
  ['protected before it is unneeded', 'drover.dev/protect', []],
  ['protected once it is cordoned', 'drover.dev/protect', [0, 10 * MINUTE]],
  ['of the control plane', 'drover.dev/control-plane', []],
])('a Node stays whose Machine is %s', (_, key, earlier) => {
  const { story, idle } = twoNodes();
  for (const ms of earlier) story.after(ms);
  const { ref } = story.members('a').find(({ node }) => node.name === idle);
  story.commit(ref, [event('annotationsChanged', { set: { [key]: 'true' }, removed: [] })]);
  runToTheEnd(story);
  expect([story.recorded('resizeOrdered'), isSchedulable(story.node(idle))]).toEqual([[], true]);
});

test('the timer starts again when the Node was needed in between', () => {
  const { story, idle } = twoNodes();
  story.after();
  story.addPods(1, 3, { on: idle });
  story.after(9 * MINUTE);
  story.pods.pop();
  runToTheEnd(story, 9 * MINUTE);
  expect(story.replicas()).toEqual({ a: 2 });
});

test.each([
  ['at the threshold', {}, '1750m', true],
  ['above it', {}, '1751m', false],
  ["above the cluster's own", { scaleDown: { enabled: true, utilizationThreshold: '0.2' } }, '1', false],
])('a Node %s', (_, spec, cpu, goes) => {
  const { story, idle } = twoNodes(spec);
  story.addSet('spare', { replicas: 1, max: 0 });
  story.join('spare');
  story.addPods(1, cpu, { on: idle });
  runToTheEnd(story);
  expect(story.node(idle) === undefined).toBe(goes);
});

test.each([
  [false, 2],
  [true, 1],
])('ignoreDaemonsetsUtilization: %s leaves %i', (ignoreDaemonsetsUtilization, a) => {
  const { story, idle } = twoNodes({ ignoreDaemonsetsUtilization });
  story.addPods(1, 2, { on: idle, owner: 'DaemonSet' });
  runToTheEnd(story);
  expect(story.replicas()).toEqual({ a });
});

describe('a pod', () => {
  const volume = (source) => ({ spec: { volumes: [{ name: 'data', ...source }] } });
  test.each([
    ['of a ReplicaSet', {}, undefined],
    ['with no controller', { owner: '' }, 'no controller'],
    ['of another kind of controller', { owner: 'Database' }, 'no controller'],
    ['whose controller is gone', { app: 'gone' }, 'no longer exists'],
    [
      'with no controller that is safe to evict',
      { owner: '', ...annotated('safe-to-evict', 'true') },
      undefined,
    ],
    ['that is not safe to evict', annotated('safe-to-evict', 'false'), 'safe-to-evict'],
    ['that must finish', annotated('safe-to-evict', 'on-completion'), 'once it has finished'],
    ['that is expendable', { owner: '', spec: { priority: -100 } }, undefined],
    [
      'that is a mirror',
      { owner: '', metadata: { annotations: { 'kubernetes.io/config.mirror': 'x' } } },
      undefined,
    ],
    [
      'that is long overdue',
      { owner: '', metadata: { deletionTimestamp: '2025-01-01T00:00:00Z' } },
      undefined,
    ],
    ['in kube-system', { metadata: { namespace: 'kube-system' } }, 'kube-system'],
    [
      'in kube-system for a year',
      { metadata: { namespace: 'kube-system', creationTimestamp: '2025-01-01T00:00:00Z' } },
      undefined,
    ],
    ['with a hostPath', volume({ hostPath: {} }), 'volume data'],
    ['with an emptyDir', volume({ emptyDir: {} }), 'volume data'],
    ['with an emptyDir in memory', volume({ emptyDir: { medium: 'Memory' } }), undefined],
    [
      'with an emptyDir that may go',
      { ...volume({ emptyDir: {} }), ...annotated('safe-to-evict-local-volumes', 'tmp, data') },
      undefined,
    ],
    ['whose budget is spent', { app: 'web' }, 'web-budget'],
    [
      'that is safe to evict, and whose budget is spent',
      { app: 'web', ...annotated('safe-to-evict', 'true') },
      'web-budget',
    ],
    [
      'that tolerates the cordon',
      { spec: { tolerations: [{ operator: 'Exists' }] } },
      'tolerates the cordon',
    ],
    ['that fits nowhere else', { requests: { cpu: '1600m' } }, 'no other Node has room'],
  ])('%s', (_, options, reason) => {
    const { story, idle } = twoNodes();
    story.missingControllers = ['gone'];
    story.budgets = [budget(story, 0)];
    story.addPods(1, 1, { on: idle, app: 'other', ...options });
    runToTheEnd(story);
    expect(story.replicas()).toEqual({ a: reason ? 2 : 1 });
    if (reason)
      expect(story.recorded('nodeAssessed')).toMatchObject([
        { node: idle, detail: expect.stringContaining(reason) },
      ]);
  });

  test('with local storage does not block when skipNodesWithLocalStorage is off', () => {
    const { story, idle } = twoNodes({ skipNodesWithLocalStorage: false });
    story.addPods(1, 1, { on: idle, ...volume({ emptyDir: {} }) });
    runToTheEnd(story);
    expect(story.replicas()).toEqual({ a: 1 });
  });

  test('that two budgets select keeps the Node whatever they allow, and both are named', () => {
    const { story, idle } = twoNodes();
    story.addPods(1, 1, { on: idle });
    story.budgets = [budget(story, 0)];
    story.after();
    story.budgets = ['a', 'b'].map((name) => ({
      ...budget(story, 1),
      metadata: { name, namespace: 'shop' },
    }));
    runToTheEnd(story);
    expect([story.replicas(), story.verdictOn(idle).detail]).toEqual([
      { a: 2 },
      expect.stringContaining('budgets a and b'),
    ]);
  });

  test.each([
    ['Ignore', 2],
    ['Honor', 1],
  ])('that is spread hard by hostname, with nodeTaintsPolicy %s, leaves %i', (nodeTaintsPolicy, a) => {
    const { story, busy, idle } = twoNodes();
    const spread = {
      maxSkew: 1,
      topologyKey: 'kubernetes.io/hostname',
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app: 'web' } },
      nodeTaintsPolicy,
    };
    for (const on of [busy, idle])
      story.addPods(1, '100m', { on, spec: { topologySpreadConstraints: [spread] } });
    runToTheEnd(story);
    expect(story.replicas()).toEqual({ a });
  });

  test('that is pending and about to land keeps the Node', () => {
    const { story } = twoNodes();
    story.patience = Number.POSITIVE_INFINITY;
    story.addPods(1, 3);
    runToTheEnd(story);
    expect(story.replicas()).toEqual({ a: 2 });
  });
});

test.each([
  ['scale-down is off', { scaleDown: { enabled: false } }, {}],
  ['the set is at its minimum', {}, { min: 2 }],
  ['the cluster is at its minimum of cores', { resourceLimits: { cores: { min: 5, max: 99 } } }, {}],
  ['the cluster is at its minimum of memory', { resourceLimits: { memory: { min: 17, max: 99 } } }, {}],
  [
    'the set has a longer time of its own',
    {},
    { annotations: { 'machine.openshift.io/autoscaling-options-scaledownunneededtime': '1h' } },
  ],
  ['the set is not autoscaled', {}, { max: 0 }],
])('the Node stays when %s', (_, spec, options) => {
  const { story } = twoNodes(spec, options);
  runToTheEnd(story);
  expect([story.replicas(), dueIn(story)]).toEqual([{ a: 2 }, []]);
});

test('an annotated Node stays', () => {
  const { story, idle } = twoNodes();
  story.patchNode(idle, annotated('scale-down-disabled', 'true'));
  runToTheEnd(story);
  expect(story.verdictOn(idle).verdict).toBe('NODE_VERDICT_ANNOTATED');
});

test('a Node that is not ready has twenty minutes', () => {
  const { story, idle } = twoNodes();
  story.now += 15 * MINUTE;
  story.patchNode(idle, { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } });
  runToTheEnd(story, 19 * MINUTE);
  expect(story.replicas()).toEqual({ a: 2 });
  runToTheEnd(story, MINUTE);
  expect(dueIn(story)).toMatchObject([{ node: idle, due: { kind: 'REMOVAL_KIND_UNREADY' } }]);
});

test('a scale-up pauses only its own set', () => {
  const { story } = twoNodes({ scaleDown: { enabled: true, unneededTime: '1m' } });
  story.addSet('b', { cpus: 16 });
  story.addPods(1, 10);
  story.after();
  story.pods.pop();
  story.join('b');
  runToTheEnd(story, MINUTE);
  expect(story.replicas()).toEqual({ a: 1, b: 1 });
});

test('two Nodes do not both go on the strength of each other', () => {
  const story = new ScalingStory();
  story.addSet('a', { replicas: 2 });
  for (const on of story.join('a')) story.addPods(1, 1, { on });
  story.after();
  expect(
    Object.values(story.state.verdicts)
      .map(({ verdict }) => verdict)
      .sort(),
  ).toEqual(['NODE_VERDICT_NO_ROOM', 'NODE_VERDICT_UNNEEDED']);
});

test('at most ten go at once, one of them with a drain, and delayAfterDelete parts the rounds', () => {
  const story = new ScalingStory({ scaleDown: { enabled: true, delayAfterDelete: '1m' } });
  story.addSet('a', { replicas: 16, max: 20 });
  for (const on of story.join('a').slice(0, 4)) story.addPods(1, '100m', { on });
  const rounds = [10 * MINUTE, MINUTE].map((ms) => {
    story.after();
    story.after(ms);
    const running = story.granted.map(({ ref }) => story.state.verdicts[ref.uid].due);
    story.after(GRACE);
    expect(story.granted).toEqual([]);
    return [running.length, running.filter(({ drains }) => drains).length];
  });
  expect(rounds).toEqual([
    [10, 0],
    [3, 1],
  ]);
});

describe('after the cordon', () => {
  function cordoned(prepare = (_story, _idle) => {}, spec = {}) {
    const { story, idle } = twoNodes(spec);
    prepare(story, idle);
    story.after();
    story.after(10 * MINUTE);
    expect(story.granted).toMatchObject([{ drain: { stage: 'DRAIN_STAGE_CORDONED' } }]);
    return { story, idle };
  }

  test.each([
    [
      'F7: a pod that must not be evicted has landed',
      (story, on) => story.addPods(1, 1, { on, ...annotated('safe-to-evict', 'false') }),
    ],
    ['any pod has landed on a Node that was empty', (story, on) => story.addPods(1, 1, { on })],
    [
      'the Node has been annotated',
      (story, on) => story.patchNode(on, annotated('scale-down-disabled', 'true')),
    ],
    ['the minimum has been raised', (story) => story.addSet('a', { replicas: 2, min: 2 })],
    ['the ClusterAutoscaler has been deleted', (story) => story.delete(story.configure({}))],
  ])('%s, so it is called off', (_, change) => {
    const { story, idle } = cordoned();
    change(story, idle);
    story.after(GRACE);
    expect([story.replicas(), story.granted, isSchedulable(story.node(idle))]).toEqual([{ a: 2 }, [], true]);
    expect(story.evicted).toEqual([]);
  });

  test('a Node whose Machine has been handed back is made schedulable again', () => {
    const { story, idle } = cordoned();
    const { ref } = story.members('a').find(({ node }) => node.name === idle);
    story.commit(ref, [event('objectRemoved', { instanceReleased: true })]);
    story.after();
    expect(isSchedulable(story.node(idle))).toBe(true);
  });

  test("a person's own cordon outlasts a removal that is called off", () => {
    const { story, idle } = cordoned((each, name) => each.patchNode(name, { spec: { unschedulable: true } }));
    story.addPods(1, 1, { on: idle });
    story.after(GRACE);
    expect(story.node(idle).spec).toMatchObject({ unschedulable: true, taints: [] });
  });

  test('cordonNodeBeforeTerminating: Disabled only taints', () => {
    const { story, idle } = cordoned(undefined, {
      scaleDown: { enabled: true, cordonNodeBeforeTerminating: 'Disabled' },
    });
    expect(story.node(idle).spec).toEqual({ providerID: expect.any(String), taints: [expect.anything()] });
  });

  test('pods that cannot be evicted in two minutes keep the Node, and start delayAfterFailure', () => {
    const { story, idle } = cordoned((each, on) => each.addPods(1, 1, { on }), {
      scaleDown: { enabled: true, delayAfterFailure: '30m' },
    });
    story.failing = ['evict'];
    story.after(GRACE);
    story.after(2 * MINUTE);
    expect(isSchedulable(story.node(idle))).toBe(true);
    story.failing = [];
    runToTheEnd(story, 29 * MINUTE);
    expect(story.replicas()).toEqual({ a: 2 });
    runToTheEnd(story, MINUTE);
    expect(story.replicas()).toEqual({ a: 1 });
  });

  test("evictions are capped by maxPodGracePeriod, and last take the DaemonSets' pods that do not opt out", () => {
    const prepare = (story, on) => {
      story.addPods(1, 1, { on });
      story.addPods(1, 0, { on, app: 'logs', owner: 'DaemonSet' });
      story.addPods(1, 0, {
        on,
        app: 'cni',
        owner: 'DaemonSet',
        ...annotated('enable-ds-eviction', 'false'),
      });
    };
    const { story } = cordoned(prepare, { maxPodGracePeriod: 7 });
    story.after(GRACE);
    expect(story.evicted).toEqual([
      ['web', 7],
      ['logs', 7],
    ]);
  });

  test('the controller evicts nothing unconfirmed, and gives up if the autoscaler stays away', () => {
    const { story, idle } = cordoned((each, on) => each.addPods(1, 1, { on }));
    story.inView = false;
    story.after(GRACE + 5 * MINUTE - 1);
    expect([story.evicted, isSchedulable(story.node(idle))]).toEqual([[], false]);
    story.after(1);
    expect([story.evicted, isSchedulable(story.node(idle)), story.granted]).toEqual([[], true, []]);
  });

  test('an order for a Node that has not been emptied is refused', () => {
    const { story } = cordoned();
    const set = story.set('a');
    const order = {
      generation: set.generation,
      from: 2,
      to: 1,
      victims: [story.granted[0].ref],
      additions: [],
    };
    expect(decideResize(set, { ...order, reason: 'RESIZE_REASON_UNNEEDED' }, story.fleet).refusal).toMatch(
      /not been emptied/,
    );
  });

  test('a delay-deletion annotation holds the Node for two minutes at most', () => {
    const { story, idle } = cordoned();
    story.patchNode(idle, {
      metadata: { annotations: { 'delay-deletion.cluster-autoscaler.kubernetes.io/backup': '' } },
    });
    story.after(GRACE);
    story.after(2 * MINUTE - 1);
    expect(story.replicas()).toEqual({ a: 2 });
    story.after(1);
    expect(story.replicas()).toEqual({ a: 1 });
  });
});

describe('a removal that Drover 0.1.0 began', () => {
  function begun() {
    const { story, idle } = twoNodes({ scaleDown: { enabled: true, delayAfterDelete: '1h' } });
    const machine = story.members('a').find(({ node }) => node.name === idle).ref;
    story.addPods(1, 1, { on: idle });
    story.patchNode(idle, cordonPatch(story.node(idle), true, story.now));
    const started = {
      machine,
      node: idle,
      nodeUid: '',
      kind: 'REMOVAL_KIND_UNDERUTILIZED',
      drains: true,
      detail: 'idle',
    };
    story.commit(AUTOSCALER_REF, [
      scalingEvent('removalEnded', { machine: { ...machine, uid: 'earlier' }, removed: true }),
      scalingEvent('removalStarted', started),
      scalingEvent('removalProgressed', {
        machine,
        stage: 'REMOVAL_STAGE_DRAINING',
        detail: '',
        failed: false,
      }),
    ]);
    return { story, idle, started };
  }

  test('carries on, and its Node is never schedulable in between', () => {
    const { story, idle } = begun();
    expect(strayMarks({ ...story.world, cluster: { fresh: true, nodes: () => story.nodes } })).toEqual([]);
    story.after();
    story.after(GRACE);
    expect([story.replicas(), story.node(idle)]).toEqual([{ a: 1 }, undefined]);
  });

  test('is the same from a snapshot as from the log', () => {
    const { story, started } = begun();
    const removal = { ...started, stage: 'REMOVAL_STAGE_DRAINING', stageSince: story.now };
    const reshaped = autoscalerKind.fromVersion1({
      verdicts: {},
      removals: { [started.machine.uid]: removal },
    });
    expect(autoscalerKind.forms[0].readJson(reshaped).verdicts).toEqual(story.state.verdicts);
  });
});
