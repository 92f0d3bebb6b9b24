// Launches that name their instance after the Machine, and make other resources first.

import { beforeEach, describe, expect, it } from 'vitest';
import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { event } from '../../../libs/model/common/events.js';
import { machineView } from '../../../libs/views/machine.js';
import { machine } from '../../../test/support/manifests.js';
import { decideMachine } from '../machine/decide.js';
import { onTermination } from '../machine/deletion.js';
import { instanceRefOf } from '../machine/observer.js';
import { cloudError, instance, policy, Story, types } from '../shell/story.fixture.js';
import { decideLaunch, onAttempt } from './decide.js';
import { onClear } from './leftovers.js';
import { nameIsRetired, nameSaltFor } from './names.js';
import { classify, mayLeaveSurplus } from './sweep.js';

let story: Story;
let ref;

beforeEach(() => {
  story = new Story();
  ref = story.apply(machine('m'));
});

const launch = (id) => story.fleet.launch(id);
const retired = (id) => nameIsRetired(launch(id), story.fleet);
const answer = (id, $case, value, leftBehind = false) =>
  story.commit(
    launch(id).ref,
    onAttempt(launch(id), launch(id).attempts.length, { $case, value }, story.world, leftBehind),
  );

function begin(id, footprint = 'F') {
  story.now += policy.retryMax;
  story.seal([ref], id, footprint);
  return launch(id).nameSalt;
}
function refuse(id, leftBehind = true, errorClass = 'QUOTA') {
  answer(id, 'refused', cloudError(errorClass), leftBehind);
  return story.settle(ref);
}
function succeed(id) {
  answer(id, 'launched', { instances: [instance('i-1', 'STARTING', { incarnation: 'one' })] });
  story.settle(ref);
}
function abandon(id) {
  answer(id, 'unclear', cloudError('TRANSIENT'));
  story.commit(launch(id).ref, [event('launchClosed', { outcome: 'LAUNCH_OUTCOME_ABANDONED' })]);
  story.settle(ref);
}
const clear = ($case, value = {}) =>
  story.commit(ref, onClear(story.machine(ref), 'A', { $case, value }, story.world));
const terminate = ($case, value) =>
  story.commit(ref, onTermination(story.machine(ref), { $case, value }, story.now, story.world));

describe('the name', () => {
  it('stays after a refusal, and the instance takes the leftovers with it', () => {
    expect(begin('A')).toBe('');
    refuse('A');
    expect(begin('B')).toBe('');
    refuse('B');
    expect(story.machine(ref).leftovers.launchIds).toEqual(['A']);
    expect(begin('C')).toBe('');
    expect(retired('A')).toBe(false);
    succeed('C');
    expect(story.machine(ref).leftovers).toBeUndefined();
    expect(retired('A')).toBe(false);
  });

  it('is new after an abandoned launch, and then stays', () => {
    begin('A');
    abandon('A');
    expect(begin('B')).toBe('B');
    refuse('B');
    expect(begin('C')).toBe('B');
    succeed('C');
    expect([retired('A'), retired('B')]).toEqual([true, false]);
    expect(story.machine(ref).leftovers.launchIds).toEqual(['A']);
  });

  it.each([
    [true, 'B'],
    [false, ''],
  ])('with another footprint and leftovers %s gets the salt "%s"', (leftBehind, salt) => {
    begin('A');
    refuse('A', leftBehind);
    expect(begin('B', 'other')).toBe(salt);
  });

  it('is new for a Machine whose name an earlier one had, even one that was taken over', () => {
    story.provision(ref);
    story.commit(ref, [event('objectRemoved', { instanceReleased: false })]);
    ref = story.apply(machine('m'));
    expect(begin('A')).toBe('A');
  });

  it('is not retired by a Machine that released its instance, or whose launch is still open', () => {
    begin('A');
    story.commit(ref, [event('objectRemoved', { instanceReleased: false })]);
    expect(retired('A')).toBe(false);
    answer('A', 'refused', cloudError('QUOTA'), true);
    expect(retired('A')).toBe(true);
    expect(mayLeaveSurplus(launch('A'), story.fleet, story.now)).toBe(true);

    ref = story.apply(machine('m'));
    expect(begin('B')).toBe('B');
    succeed('B');
    story.commit(ref, [event('objectRemoved', { instanceReleased: true })]);
    expect(retired('B')).toBe(false);
  });
});

it('an unfinished attempt is no failure, is tried again shortly, and can be withdrawn', () => {
  begin('A');
  expect(types(answer('A', 'unfinished', { waitingFor: 'an address' }))).toEqual(['attemptPaused']);
  expect(launch('A').lastFailure).toBeUndefined();
  expect(decideLaunch(launch('A'), story.world, story.now)).toEqual({ wakeAt: story.now + policy.retryMin });
  story.delete(ref);
  story.commit(launch('A').ref, decideLaunch(launch('A'), story.world, story.now).events);
  expect(story.settle(ref).effects).toEqual(['clear']);
});

describe('leftovers', () => {
  it('keep a deleting Machine, with every delay honoured, until they are cleared', () => {
    begin('A');
    refuse('A');
    story.delete(ref);
    expect(story.settle(ref).effects).toEqual(['clear']);
    clear('error', cloudError('TRANSIENT'));
    expect(story.settle(ref)).toEqual({ wakeAt: story.now + policy.retryMin });
    clear('unfinished', { waitingFor: 'a NIC' });
    expect(story.settle(ref)).toEqual({ wakeAt: story.now + policy.pendingRequeue });
    clear('cleared');
    expect(types(decideMachine(story.machine(ref), story.world).events)).toEqual(['objectRemoved']);
  });

  it('of a Machine that has failed are cleared at once', () => {
    begin('A');
    expect(refuse('A', true, 'INVALID').effects).toEqual(['clear']);
  });
});

describe('an instance', () => {
  const observe = (lifecycle, rest) =>
    story.commit(ref, [event('instanceObserved', { instance: instance('i-1', lifecycle, rest) })]);

  beforeEach(() => {
    begin('A');
    succeed('A');
  });

  it('whose creation failed fails the Machine', () => {
    observe('STOPPED', { faulted: true, stateReason: 'NoRoom: none left' });
    story.settle(ref);
    expect(story.machine(ref).failed).toMatchObject({
      reason: 'CreateError',
      message: expect.stringContaining('NoRoom: none left'),
    });
  });

  it('that runs although its creation failed may yet join, and shows the fault', () => {
    observe('RUNNING', { faulted: true, stateReason: 'TimedOut: it may still finish' });
    story.settle(ref);
    const { phase, conditions } = machineView(story.fleet, story.machine(ref)).status;
    expect(phase).toBe('Provisioned');
    expect(conditions).toContainEqual(expect.objectContaining({ message: 'TimedOut: it may still finish' }));
  });

  it('that had started survives a failed operation', () => {
    observe('RUNNING');
    observe('RUNNING', { faulted: true });
    story.settle(ref);
    expect(story.machine(ref).failed).toBeUndefined();
  });

  it('is terminated in steps, each with the memo of the last', () => {
    story.delete(ref);
    story.settle(ref);
    expect(instanceRefOf(story.machine(ref)).pastLag).toBe(false);
    terminate('unfinished', { memo: 'parts', atOnce: true });
    expect(story.settle(ref).effects).toEqual(['terminate']);
    expect(instanceRefOf(story.machine(ref)).pastLag).toBe(true);
    terminate('unfinished', { memo: 'sent', state: 'Deleting' });
    expect(story.settle(ref)).toEqual({ wakeAt: story.now + policy.pendingRequeue });
    expect(story.machine(ref).vm).toMatchObject({
      terminationMemo: 'sent',
      instance: { lifecycle: Lifecycle.TERMINATING },
    });
  });

  it('that is never found gets one more call once it counts as gone, for its parts', () => {
    story.delete(ref);
    story.settle(ref);
    terminate('notFound', { mayHaveLeftParts: true });
    story.now += policy.missingTimeout;
    expect(types(terminate('notFound', { mayHaveLeftParts: true }))).toEqual(['instanceLost']);
    expect(story.settle(ref).effects).toEqual(['terminate']);
    expect(instanceRefOf(story.machine(ref)).pastLag).toBe(true);
  });

  it('that a late attempt makes anew after its Machine has gone is surplus', () => {
    story.commit(ref, [event('objectRemoved', { instanceReleased: false })]);
    const listed = (incarnation) =>
      classify(instance('i-1', 'RUNNING', { launchId: 'A', incarnation }), story.fleet);
    expect([listed('one'), listed('two')]).toEqual(['stray', 'surplus']);
  });
});

it("only the default namespace's Machine has its bare name, however their launches race", () => {
  const namesake = { ...ref, namespace: 'other', uid: 'namesake' };
  expect([ref, namesake].map((each) => nameSaltFor(each, 'A', 'parts', story.fleet))).toEqual(['', 'A']);
});
