import { describe, expect, test } from 'vitest';
import { removalsOf } from '../../libs/model/queries/removals.js';
import { reachableLayout } from '../../services/autoscaler/consolidation/reachable.js';
import { solve } from '../../services/autoscaler/solver/solve.js';
import { autoscalerPoints } from '../../services/machine-controller/advice/explain/machine-outlook.js';
import { consolidationPoints } from '../../services/machine-controller/advice/explain/moves.js';
import { listRemovals } from '../../services/machine-controller/advice/removals.js';
import { NAMESPACE } from '../support/manifests.js';
import { MovesStory, WAIT } from './moves.fixture.js';
import { GRACE, MINUTE } from './story.fixture.js';

const HOUR = 60 * MINUTE;
const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';

/** A large Node whose three pods fit a small one. */
function oversized({ spec = {}, on = true, big = {}, small = {} } = {}) {
  const story = new MovesStory(spec, on);
  const [node] = story.addNodes('big', 16, [3], big);
  story.addNodes('small', 4, [], small);
  return { story, node };
}

const budget = (limits) => ({
  apiVersion: 'drover.dev/v1alpha1',
  kind: 'MachineDisruptionBudget',
  metadata: { name: 'calm', namespace: NAMESPACE },
  spec: { limits },
});

const headroom = (pods, cpu) => ({
  apiVersion: 'drover.dev/v1alpha1',
  kind: 'Headroom',
  metadata: { name: 'spare', namespace: NAMESPACE },
  spec: { pods, requests: { cpu } },
});

const podBudget = (disruptionsAllowed) => ({
  metadata: { name: 'web', namespace: 'shop', generation: 1 },
  spec: { selector: { matchLabels: { app: 'web' } } },
  status: { disruptionsAllowed, observedGeneration: 1 },
});

const causes = (story) => story.recorded('moveAbandoned').map(({ cause }) => cause);
const restOf = ({ state: { rest } }) => rest.until - rest.at;

describe('a move', () => {
  test('waits for unneededTime, buys first, and touches the old Node only once the new one is ready', () => {
    const { story, node } = oversized();
    story.after(2 * MINUTE);
    expect(story.verdictOn(node)).toMatchObject({
      verdict: 'NODE_VERDICT_REPLACEABLE',
      detail: expect.stringContaining(
        'replace 1 c16g0.large with 1 c4g0.large, which moves 3 pods and saves 0.600',
      ),
    });
    story.after(WAIT - 1);
    expect(story.replicas()).toEqual({ big: 1, small: 0 });
    story.after(1);
    story.after(5 * MINUTE);
    expect([story.replicas(), story.granted]).toEqual([{ big: 1, small: 1 }, []]);

    story.join('small');
    story.after();
    expect(Object.values(removalsOf(story.fleet).grants)).toMatchObject([
      { reason: 'REMOVAL_REASON_CONSOLIDATION' },
    ]);
    story.carryOut();
    expect([story.replicas(), story.evicted.length]).toEqual([{ big: 0, small: 1 }, 3]);
    expect(story.state.savings).toMatchObject([
      { instanceType: 'c16g0.large', market: 'on-demand', hourly: 0.6 },
    ]);
  });

  test('is explained with its saving at each stage, and listed among the removals', () => {
    const { story } = oversized();
    const said = (set) =>
      autoscalerPoints(story.members(set)[0], story.world)
        .map(({ text }) => text)
        .join();
    const SAVING = 'saves 0.600 USD an hour (438.00 a month)';
    story.after(2 * MINUTE);
    expect(said('big')).toMatch(/^A cheaper layout has done without its Node since/);
    story.after(WAIT);
    expect([said('big'), said('small')]).toEqual(Array(2).fill(expect.stringContaining(SAVING)));
    expect(listRemovals('', story.world)).toMatchObject([
      { reason: 'Consolidation', state: 'AwaitingSuccessor', waitsFor: story.members('small')[0].ref.name },
    ]);
    story.carryOut();
    expect(said('small')).toMatch(/^Consolidation keeps its Node: it has taken the pods of a move/);
    expect(consolidationPoints(story.world)).toMatchObject([
      { text: expect.stringContaining('add up to 0.600 USD') },
    ]);
  });

  test('splits a Node, where no scale-down would touch it', () => {
    const story = new MovesStory();
    story.addNodes('big', 16, [9]);
    story.addNodes('middle', 8);
    story.addNodes('small', 4);
    story.ripen();
    story.carryOut();
    expect(story.hourly).toBe(0.6);
  });

  test('of more Nodes than may go at once ends a tenth at a time, and moves no pod twice', () => {
    const story = new MovesStory();
    story.addNodes('small', 2, Array(15).fill(1));
    story.addNodes('big', 16);
    story.ripen();
    let most = 0;
    story.carryOut(() => {
      most = Math.max(most, story.granted.length);
    });
    expect([story.replicas(), story.evicted.length, most]).toEqual([{ small: 0, big: 1 }, 15, 2]);
  });

  test('buys chosen sizes, and gives the cheapest spot pool no more than its share', () => {
    const story = new MovesStory();
    const batch = {
      providerSpec: { spotMarketOptions: {} },
      annotations: { 'drover.dev/instance-types': '*' },
    };
    story.addNodes('batch', 4, Array(10).fill(3), { ...batch, spot: 0.15 });
    story.addNodes('cheapest', 16, [], { max: 0, spot: 0.2 });
    story.addNodes('next', 8, [], { max: 0, spot: 0.12 });
    story.ripen();
    const planned = story.moves.flatMap(({ add }) => add.map(({ instanceType }) => instanceType));
    const made = story.members('batch').map(({ spec }) => spec.providerSpec.value.instanceType);
    expect(planned.filter((type) => type === 'c16g0.large')).toHaveLength(1);
    expect(made).toContain(planned[0]);
  });

  test('deletes Nodes whose pods fit elsewhere, in place of a scale-down', () => {
    const story = new MovesStory();
    story.addNodes('a', 8, [2, 2, 2]);
    story.ripen();
    story.carryOut();
    expect([story.replicas(), story.evicted.length]).toEqual([{ a: 1 }, 4]);
    expect(story.recorded('resizeOrdered').map(({ reason }) => reason)).not.toContain(
      'RESIZE_REASON_UNNEEDED',
    );
  });

  test('keeps its empty replacement from a scale-down while it waits for another', () => {
    const story = new MovesStory({ scaleDown: { enabled: true, unneededTime: '1m', delayAfterAdd: '0s' } });
    story.addNodes('big', 16, [6]);
    story.addNodes('small', 4);
    story.ripen();
    story.join('small', { count: 1 });
    for (let minutes = 0; minutes < 5; minutes++) story.after(MINUTE);
    expect([story.replicas(), story.granted]).toEqual([{ big: 1, small: 2 }, []]);
  });

  test('waits for delayAfterAdd, and keeps its timer through a restart', () => {
    const story = new MovesStory({ scaleDown: { enabled: true, delayAfterAdd: '30m' } });
    story.addNodes('big', 16);
    const pods = story.addPods(3, 1);
    story.after();
    const [on] = story.join('big');
    story.pods = story.pods.filter((pod) => !pods.includes(pod));
    story.addPods(3, 1, { on });
    story.addNodes('small', 4);
    story.after(2 * MINUTE);
    const { since } = story.verdictOn(on);
    story.plans = {};
    story.after(27 * MINUTE);
    expect([story.verdictOn(on).since, story.moves]).toEqual([since, []]);
    story.after(MINUTE);
    expect(story.moves).toHaveLength(1);
  });

  test('takes only the Nodes whose time has come', () => {
    const story = new MovesStory();
    const [early, late] = story.addNodes('big', 16, [15, 15]);
    story.addNodes('small', 4);
    const shrink = (on) => {
      story.pods = story.pods.filter(({ spec }) => spec.nodeName !== on);
      story.addPods(1, 3, { on });
    };
    shrink(early);
    story.after(2 * MINUTE);
    shrink(late);
    story.addPods(1, 11, { on: late, metadata: { annotations: { [DO_NOT_DISRUPT]: 'true' } } });
    story.after(5 * MINUTE);
    story.pods = story.pods.slice(0, -1);
    story.after();
    story.after(5 * MINUTE);
    expect(story.moves.flatMap(({ remove }) => remove.map(({ node }) => node))).toEqual([early]);
  });

  test('is not recorded from a plan that the cluster has outgrown', () => {
    const { story, node } = oversized();
    story.after(2 * MINUTE);
    story.now += WAIT;
    story.addPods(1, 1, { on: node });
    story.plans.all.isNew = true;
    story.decide();
    expect(story.moves).toEqual([]);
  });

  test('is only reported while Drover observes', () => {
    const { story, node } = oversized();
    story.observeOnly = true;
    story.ripen();
    expect([story.moves, story.replicas()]).toEqual([[], { big: 1, small: 0 }]);
    expect(story.state.withheld).toEqual([
      expect.stringContaining(`consolidate ${node}: replace 1 c16g0.large`),
    ]);
  });

  test('is announced with the switch off, at the saving that it then gives', async () => {
    const story = new MovesStory({}, false);
    story.addNodes('big', 16, [9, 2, 0]);
    story.addNodes('small', 4);
    const before = story.hourly;
    const { clusterState } = story.after(2 * MINUTE);
    const { hourlySaving } = await reachableLayout(clusterState, async (problem) => solve(problem));
    story.optimize(true);
    story.ripen();
    story.carryOut();
    story.after(GRACE);
    expect(hourlySaving).toBeGreaterThan(1);
    expect(before - story.hourly).toBeCloseTo(hourlySaving);
  });
});

describe('a Node stays', () => {
  const annotated = (annotations) => ({ big: { pod: { metadata: { annotations } } } });
  const spot = { providerSpec: { spotMarketOptions: {} }, spot: 0.05 };
  const annotate = (key) => (story, node) =>
    story.patchNode(node, { metadata: { annotations: { [key]: 'true' } } });

  test.each([
    ['for a pod that is not to be disrupted', annotated({ [DO_NOT_DISRUPT]: 'true' }), DO_NOT_DISRUPT],
    ['for a pod with no controller', { big: { pod: { owner: null } } }, 'has no controller'],
    [
      'for a pod that tolerates the cordon',
      { big: { pod: { spec: { tolerations: [{ operator: 'Exists' }] } } } },
      'tolerates the cordon',
    ],
    ['that is not to be disrupted', {}, DO_NOT_DISRUPT, annotate(DO_NOT_DISRUPT)],
    [
      'that is kept from scale-down',
      {},
      'scale-down-disabled',
      annotate('cluster-autoscaler.kubernetes.io/scale-down-disabled'),
    ],
    ["for a pod's budget", {}, 'web', (story) => story.budgets.push(podBudget(0))],
    ["for its set's minimum", { big: { min: 1 } }, 'minimum of 1'],
    [
      "for the cluster's minimum",
      { spec: { resourceLimits: { cores: { min: 10, max: 22 } } } },
      'minimum of cores',
    ],
    ["for the other set's maximum", { small: { max: 0 } }, 'no layout without it'],
    [
      'for a limit that the overlap would pass',
      { spec: { resourceLimits: { maxNodesTotal: 1 } } },
      'no layout without it',
    ],
    ['for a Headroom', {}, /Headroom spare|no layout/, (story) => story.apply(headroom(1, '8'))],
    ['for a saving that would not pay for the overlap', { small: { hourly: 0.79 } }, 'no layout without it'],
    ['when the cheaper size has no price', { small: { hourly: 0 } }, 'no layout without it'],
    ['when the prices are stale', {}, /no other Node has room/, (story) => story.after(49 * HOUR)],
    ['when the cheaper size is spot', { small: spot }, 'no layout without it'],
    [
      'while a budget forbids it',
      {},
      /no other Node has room/,
      (story) => story.apply(budget([{ maxDisrupted: 0, reasons: ['Consolidation'] }])),
    ],
  ])('%s', (_, setting, why, prepare = () => {}) => {
    const { story, node } = oversized(setting);
    prepare(story, node);
    story.ripen();
    expect([story.recorded('movePlanned'), story.replicas()]).toEqual([[], { big: 1, small: 0 }]);
    expect(story.verdictOn(node).detail).toMatch(why);
  });

  test.each([
    ['the switch', { on: false }],
    ['scale-down', { spec: { scaleDown: { enabled: false } } }],
  ])('while %s is off', (_, setting) => {
    const { story } = oversized(setting);
    story.ripen();
    expect([story.recorded('movePlanned'), story.plans]).toEqual([[], {}]);
  });

  test("for as long after a pod's start as do-not-disrupt says", () => {
    const { story } = oversized(annotated({ [DO_NOT_DISRUPT]: '1h' }));
    const startTime = new Date(story.now).toISOString();
    story.pods = story.pods.map((pod) => ({ ...pod, status: { ...pod.status, startTime } }));
    story.after(45 * MINUTE);
    story.ripen();
    expect(story.moves).toEqual([]);
    story.after(3 * MINUTE);
    story.after(WAIT);
    expect(story.moves).toHaveLength(1);
  });

  test("unless its pods tolerate the spot set's own taint", () => {
    const taints = [{ key: 'spot', effect: 'NoSchedule' }];
    const { story } = oversized({
      big: { pod: { spec: { tolerations: [{ key: 'spot', operator: 'Exists' }] } } },
      small: { ...spot, machineSpec: { taints } },
    });
    story.ripen();
    story.carryOut();
    expect([story.replicas(), story.evicted.length]).toEqual([{ big: 0, small: 1 }, 3]);
  });

  test('when the cheaper set has a lower priority', () => {
    const { story } = oversized({ spec: { expanders: ['Priority'] } });
    story.priorityTable = { priorities: [{ priority: 10, matches: (id) => id.endsWith('big') }] };
    story.ripen();
    expect(story.recorded('movePlanned')).toEqual([]);
  });

  test('for an hour after it took pods, unless the demand changes', () => {
    const { story } = oversized();
    story.ripen();
    story.carryOut();
    const [node] = story.nodeNames('small');
    story.addNodes('cheaper', 5, [], { hourly: 0.1 });
    story.ripen();
    expect(story.verdictOn(node).detail).toContain('has taken the pods of a move');
    story.pods = story.pods.slice(1);
    story.ripen();
    expect(story.moves).toHaveLength(1);
  });
});

describe('a move is given up', () => {
  function bought(setting = {}) {
    const found = oversized(setting);
    found.story.ripen();
    expect(found.story.replicas().small).toBe(1);
    return found;
  }
  const settle = (story) => {
    for (let round = 0; round < 3; round++) story.after(2 * MINUTE);
  };

  test('at a capacity error, and the next best size is bought after a rest', () => {
    const { story } = bought();
    story.addNodes('middle', 8);
    story.refuse('small');
    story.after();
    expect(causes(story)).toEqual([expect.stringContaining('InsufficientInstanceCapacity')]);
    expect([story.replicas(), story.evicted, restOf(story)]).toEqual([
      { big: 1, small: 0, middle: 0 },
      [],
      3 * MINUTE,
    ]);
    story.after(HOUR);
    story.carryOut();
    expect(story.replicas()).toEqual({ big: 0, small: 0, middle: 1 });
  });

  test('with all its replacements, whether they have a Node or not', () => {
    const story = new MovesStory();
    story.addNodes('big', 16, [9]);
    story.addNodes('small', 4);
    story.ripen();
    story.join('small', { count: 1 });
    story.giveInstance(story.members('small').find(({ vm }) => !vm));
    story.refuse('small');
    story.after();
    story.after(GRACE);
    expect([story.replicas(), story.evicted]).toEqual([{ big: 1, small: 0 }, []]);
  });

  test('when a replacement never joins', () => {
    const { story } = bought();
    story.giveInstance(story.members('small')[0]);
    story.after(15 * MINUTE);
    expect(causes(story)).toEqual([expect.stringContaining('had no Node after maxNodeProvisionTime')]);
    expect([story.replicas(), story.evicted]).toEqual([{ big: 1, small: 0 }, []]);
  });

  test('when its drain is blocked, and each rest is twice as long', () => {
    const { story, node } = oversized();
    const rests = [];
    for (let minutes = 0; rests.length < 3 && minutes < 300; minutes++) {
      story.join('small');
      story.failing = story.moves.length > 0 ? ['evict'] : [];
      story.after(MINUTE);
      if (story.state.rest?.failures > rests.length) rests.push(restOf(story) / MINUTE);
    }
    story.failing = [];
    settle(story);
    expect([rests, story.replicas()]).toEqual([[3, 6, 12], { big: 1, small: 0 }]);
    expect(story.node(node).spec.unschedulable).toBeFalsy();
  });

  test.each([
    ['more pods land on the old Node', (story, on) => story.addPods(4, 1, { on }), 'no other Node has room'],
    [
      "other pods take the new Node's room",
      (story) => story.addPods(2, 1, { on: story.join('small')[0], app: 'db' }),
      'no other Node has room',
    ],
    [
      "a budget's window opens",
      (story) => story.apply(budget([{ maxDisrupted: 0, reasons: ['Consolidation'] }])),
      'allows no consolidation now',
    ],
    ['the switch is turned off', (story) => story.optimize(false), 'consolidation is off'],
  ])('before any eviction when %s', (_, change, cause) => {
    const { story, node } = bought();
    change(story, node);
    story.carryOut();
    expect([causes(story), story.evicted]).toEqual([[expect.stringContaining(cause)], []]);
  });

  test.each([
    ['when pods like its own turn pending with no room', 0, 1],
    ['but not for such pods that were stuck before', -HOUR, 0],
  ])('%s', (_, age, abandoned) => {
    const { story } = bought({ spec: { resourceLimits: { maxNodesTotal: 2 } } });
    const metadata = { creationTimestamp: new Date(story.now + age).toISOString() };
    const spec = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'missing' } }] };
    story.addPods(1, 1, { metadata, spec });
    story.carryOut();
    expect([causes(story).length, story.replicas().big]).toEqual([abandoned, abandoned]);
  });

  test("but not for a pod's budget that its own evictions have used up", () => {
    const { story } = bought();
    story.budgets = [podBudget(0)];
    story.carryOut();
    expect([causes(story), story.replicas()]).toEqual([[], { big: 0, small: 1 }]);
  });
});
