import { beforeEach, describe, expect, it } from 'vitest';
import { AUTOSCALER_REF } from '../../../libs/model/autoscaler/state.js';
import { event } from '../../../libs/model/common/events.js';
import { REMOVALS, removalEvent } from '../../../libs/model/removal/state.js';
import { machineSet } from '../../../test/support/manifests.js';
import { ClusterStory } from '../cluster/nodes.fixture.js';
import { createPlanned, decideMachineSet } from '../machine-set/decide.js';
import { policy, types } from '../shell/story.fixture.js';
import { onDrainPass } from './drain/progress.js';
import { onChecked, onCordoned, onUncordoned, strayMarks } from './drain/stages.js';
import { drainDeadline, needsChecks } from './drain/terms.js';

const MINUTE = 60_000;
const HELD = { refusals: [{ cause: 'DRAIN_CAUSE_BUDGET', message: 'pod a/b: budget' }] };

let story: ClusterStory;
let ref;

const current = () => story.machine(ref);
const commit = (decide, ...rest) => story.commit(ref, decide(current(), ...rest, story.world));
const pass = (found = {}) =>
  commit(onDrainPass, {
    node: story.cluster.node(ref.name),
    leaving: [],
    refusals: [],
    volumes: [],
    ...found,
  });
const annotate = (set) => story.commit(ref, [event('annotationsChanged', { set, removed: [] })]);

/** Decides until nothing more is committed, and gives the effects. */
function after(ms = 0) {
  story.now += ms;
  return (story.settle(ref).effects ?? []).filter((effect) => effect !== 'syncNode');
}

function granted(options = {}) {
  story = new ClusterStory();
  const set = story.apply(
    machineSet('pool', { replicas: 1, annotations: { 'drover.dev/max-age': '1m' }, ...options }),
  );
  story.commit(set, decideMachineSet(story.fleet.machineSet(set), 'seed', story.world).events);
  [ref] = story.fleet.machineSet(set).planned;
  story.commit(ref, createPlanned(story.fleet.machineSet(set), ref, story.fleet));
  story.run(ref);
  story.now += 2 * MINUTE;
  const proposal = { machine: ref, reason: 'REMOVAL_REASON_EXPIRY', proposer: set, abortable: true };
  story.commit(REMOVALS, [
    removalEvent('removalGranted', { proposal, serial: 1, setUid: set.uid, chargedTo: [] }),
  ]);
}

function cordoned() {
  after();
  commit(onCordoned);
}

beforeEach(() => granted());

it('is on record before the Node is touched, and deletes the Machine only once the Node is empty', () => {
  expect([after(), current().drain.stage]).toEqual([['drain'], 'DRAIN_STAGE_CORDONING']);
  commit(onCordoned);
  expect([after(), after(policy.retryMin)]).toEqual([[], ['drain']]);
  expect(needsChecks(current(), story.world)).toBe(true);
  commit(onChecked, 5000);
  pass({ leaving: ['a/b'] });
  after(policy.retryMin);
  expect([needsChecks(current(), story.world), current().deletion]).toEqual([false, undefined]);
  pass();
  expect([after(), current().removalReason]).toEqual([['drain'], 'REMOVAL_REASON_EXPIRY']);
});

it('does not wait for the same volumes again after the deletion', () => {
  cordoned();
  pass({ volumes: ['vol-1'] });
  after(policy.volumeDetachTimeout);
  pass({ volumes: ['vol-1'] });
  after();
  expect(types(pass({ volumes: ['vol-1'] }))).toEqual(['drainFinished']);
});

it.each([
  ['the Node cannot be cordoned', () => after(), MINUTE],
  ['the checks do not pass', () => [cordoned(), pass({ ...HELD, unchecked: true })], 2 * MINUTE],
  ['an eviction is refused', () => [cordoned(), pass(HELD)], 2 * MINUTE],
  ['a pod does not end', () => [cordoned(), pass({ leaving: ['a/b'] })], 12.5 * MINUTE],
])('is given up and undone when %s', (_, begin, limit) => {
  begin();
  expect([after(limit - 1), current().abort]).toEqual([['drain'], undefined]);
  expect(after(1)).toEqual(['uncordon']);
  expect(current().abort.retryAt).toBeGreaterThan(story.now);
  expect(pass()).toEqual([]);
  commit(onUncordoned);
  expect([after(), current().drain, current().deletion]).toEqual([[], undefined, undefined]);
});

it.each([
  [2, 'that no set adds', false],
  [15, 'that a set has grown for', true],
])('waits %i minutes for room %s', (minutes, _, grows) => {
  cordoned();
  const pod = { metadata: { namespace: 'a', name: 'b' } };
  pass({ stranded: { pod, returns: false }, unchecked: true });
  const value = { machineSet: story.fleet.machineSets()[0].ref, from: 1, to: 2 };
  if (grows) story.commit(AUTOSCALER_REF, [event('autoscaler', { kind: { $case: 'resizeOrdered', value } })]);
  expect([after(minutes * MINUTE - 1), current().abort]).toEqual([['drain'], undefined]);
  expect([after(1), current().abort.cause]).toEqual([['uncordon'], expect.stringContaining('no other Node')]);
});

it('evicts nothing ahead of a preDrain hook, and leaves the checks to the deletion', () => {
  granted({ machineSpec: { lifecycleHooks: { preDrain: [{ name: 'hold', owner: 'test' }] } } });
  expect([after(), current().drain]).toEqual([[], undefined]);
  expect([current().removalReason, needsChecks(current(), story.world)]).toEqual([
    'REMOVAL_REASON_EXPIRY',
    true,
  ]);
});

describe('with a drain timeout', () => {
  it('keeps to the checks for half of it, and then ends whatever budgets say', () => {
    annotate({ 'drover.dev/drain-timeout': '1h' });
    cordoned();
    pass({ ...HELD, unchecked: true });
    after(30 * MINUTE - 1);
    expect(needsChecks(current(), story.world)).toBe(true);
    after(1);
    expect(needsChecks(current(), story.world)).toBe(false);
    pass(HELD);
    expect([after(30 * MINUTE - 1), current().deletion]).toEqual([['drain'], undefined]);
    expect(after(1)).toEqual(['terminate']);
    expect(current().drained.message).toBe(
      'The drain ended at its timeout, drover.dev/drain-timeout. Cannot evict pod a/b: budget',
    );
  });

  it('still leaves the evictions half of one that is set late', () => {
    cordoned();
    pass({ ...HELD, unchecked: true });
    story.now += MINUTE;
    annotate({ 'drover.dev/drain-timeout': '10s' });
    expect([after(), needsChecks(current(), story.world)]).toEqual([['drain'], false]);
    pass(HELD);
    expect([after(4999), after(1)]).toEqual([['drain'], ['terminate']]);
  });

  it("takes the Machine's own over its set's", () => {
    granted({ annotations: { 'drover.dev/max-age': '1m', 'drover.dev/drain-timeout': '1h' } });
    cordoned();
    expect(drainDeadline(current(), story.world)).toBe(story.now + 60 * MINUTE);
    annotate({ 'drover.dev/drain-timeout': '5m' });
    expect(drainDeadline(current(), story.world)).toBe(story.now + 5 * MINUTE);
  });

  it.each(['0s', 'soon', '721h'])('refuses the value %s', (value) => {
    expect(() => granted({ annotations: { 'drover.dev/drain-timeout': value } })).toThrow(
      /a duration from 1s to 720h/,
    );
  });
});

it('takes its marks only off Nodes that no removal has', () => {
  const marks = { metadata: { annotations: { 'drover.dev/scale-down': 'cordoned' } } };
  story.putNode(ref.name, marks);
  story.putNode('handed-back', marks);
  story.putNode('in-maintenance', { spec: { unschedulable: true } });
  expect(strayMarks(story.world).map(({ metadata }) => metadata.name)).toEqual(['handed-back']);
});
