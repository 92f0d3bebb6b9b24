// If the metrics and the controller disagree on when a step is due, DroverWakeUpsOverdue fires falsely or not at all.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LaunchOutcome, Step } from '../../libs/gen/drover/v1/log.js';
import { event } from '../../libs/model/common/events.js';
import { launchRef } from '../../libs/model/launch/state.js';
import { sizeKeyOf } from '../../libs/model/machine-set/state.js';
import { decideLaunch } from '../../services/machine-controller/launch/decide.js';
import { decideMachineSet } from '../../services/machine-controller/machine-set/decide.js';
import { cloudError, instance, Story } from '../../services/machine-controller/shell/story.fixture.js';
import { dueTimeOf } from '../../services/metrics/overdue-series.js';
import { machine, machineSet } from '../support/manifests.js';

const later = fc.integer({ min: 2_000_000, max: 3_000_000 });
const failureOf = (step) =>
  later.map((retryAt) => event('stepFailed', { step, error: cloudError('TRANSIENT'), retryAt }));

const machineEvent = fc.oneof(
  ...[Step.LAUNCH, Step.LOOK, Step.CONFIGURE, Step.TERMINATE].map(failureOf),
  later.map((dueAt) => event('lookScheduled', { dueAt })),
  later.map((retryAt) => event('terminationDeferred', { retryAt })),
  ...[
    event('instanceObserved', { instance: instance('i-1', 'GONE') }),
    event('deletionRequested', { cascade: 'CASCADE_BACKGROUND' }),
    event('terminationAccepted', instance('i-1', 'TERMINATING')),
    event('machineFailed', { reason: '', message: 'it failed' }),
    event('finalizersChanged', { finalizers: ['example.com/other'] }),
  ].map((each) => fc.constant(each)),
);

const dueTime = (story, ref) => dueTimeOf(story.fleet.get(ref), story.fleet);

test("a Machine's due time is the wake-up that its decider asks for", () => {
  const stages = fc.constantFrom('waiting', 'launching', 'provisioned');
  const hooks = fc.constantFrom({}, { preTerminate: [{ name: 'backup', owner: 'test' }] });
  const agrees = (stage, lifecycleHooks, events) => {
    const story = new Story();
    const ref = story.apply(machine('m', { spec: { lifecycleHooks } }));
    if (stage === 'launching') story.seal([ref]);
    if (stage === 'provisioned') story.provision(ref);
    for (const each of events) {
      story.commit(ref, [each]);
      const { wakeAt = 0 } = story.settle(ref);
      if (!story.machine(ref)) return;
      expect(dueTime(story, ref)).toBe(wakeAt);
    }
  };
  fc.assert(fc.property(stages, hooks, fc.array(machineEvent, { minLength: 4 }), agrees), { numRuns: 300 });
});

test("so is a launch's, until it closes", () => {
  const story = new Story();
  story.seal([story.apply(machine('m'))]);
  const { wakeAt } = decideLaunch(story.launch, story.world, story.launch.retryAt);
  expect(wakeAt).toBeGreaterThan(story.now);
  expect(dueTime(story, launchRef('L'))).toBe(wakeAt);
  story.commit(launchRef('L'), [event('launchClosed', { outcome: LaunchOutcome.REFUSED })]);
  expect(dueTime(story, launchRef('L'))).toBe(0);
});

test("so is a set's, until its size is known", () => {
  const story = new Story();
  const ref = story.apply(machineSet('s'));
  const retryAt = story.now + 5000;
  story.commit(ref, [event('stepFailed', { step: Step.CAPACITY, error: cloudError('AUTH'), retryAt })]);
  const set = story.fleet.machineSet(ref);
  expect([dueTime(story, ref), decideMachineSet(set, 'seed', story.world).wakeAt]).toEqual([
    retryAt,
    retryAt,
  ]);
  story.commit(ref, [event('capacityLearned', { sizeKey: sizeKeyOf(set) })]);
  expect(dueTime(story, ref)).toBe(0);
});
