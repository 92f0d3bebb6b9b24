import { beforeEach, describe, expect, it } from 'vitest';
import { AttemptOutcome } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { awsProviderSpec, machine } from '../../../test/support/manifests.js';
import { decideMachine } from '../machine/decide.js';
import { seal } from '../machine/seal.js';
import { cloudError, instance, policy, Story, types } from '../shell/story.fixture.js';
import { decideLaunch, onAttempt, onLookup, SILENCE_MS, TOKEN_LIFETIME_MS } from './decide.js';
import { classify, mayLeaveSurplus } from './sweep.js';

let story: Story;
let a, b;

beforeEach(() => {
  story = new Story();
  [a, b] = ['a', 'b'].map((name) => story.apply(machine(name)));
  story.seal([a, b]);
});

const answer = ($case, value, attempt = story.launch.attempts.length) =>
  story.commit(story.launch.ref, onAttempt(story.launch, attempt, { $case, value }, story.world));
const find = (...instances) =>
  story.commit(
    story.launch.ref,
    onLookup(story.launch, { $case: 'found', value: { instances } }, story.now, story.world),
  );
const step = (ref) => story.step(ref);
const whenDue = () => {
  story.now = Math.max(story.now, story.launch.retryAt);
  const { events, effects } = decideLaunch(story.launch, story.world, story.now);
  story.commit(story.launch.ref, events);
  return effects;
};
const first = instance('i-a');
const second = instance('i-b', 'STARTING', { launchIndex: 1 });

describe('a launch', () => {
  it('gives index i to member i', () => {
    answer('launched', { instances: [second, first] });
    step(a);
    step(b);
    expect([a, b].map((ref) => story.machine(ref).vm.instance.id)).toEqual(['i-a', 'i-b']);
  });

  it('frees a member that is left over to launch again at once', () => {
    answer('launched', { instances: [first] });
    expect(types(step(b))).toEqual(['claimReleased']);
    expect(decideMachine(story.machine(b), story.world).effects).toEqual(['launch']);
  });

  it('is sealed once', () => {
    expect(seal('L', [a], story.launch, story.world)).toEqual({});
  });

  it('frees a claimant that it was sealed without', () => {
    const late = story.apply(machine('late'));
    story.commit(late, [event('launchClaimed', { launchId: 'L' })]);
    expect(types(step(late))).toEqual(['claimReleased']);
  });

  it('waits out an attempt whose sender is still heard, then sends it again', () => {
    const wakeAt = story.now + policy.pendingRequeue;
    story.now = wakeAt - 1;
    expect(decideLaunch(story.launch, story.world, story.now - 1000)).toEqual({ wakeAt });
    expect(whenDue()).toEqual([{ type: 'attempt', attempt: 2 }]);
  });

  it('takes an attempt for unclear once its sender has been silent, and sends it again at once', () => {
    const silentSince = story.now;
    const decide = () => decideLaunch(story.launch, story.world, silentSince);
    story.now += SILENCE_MS - 1;
    expect(decide()).toEqual({ wakeAt: silentSince + SILENCE_MS });
    story.now += 1;
    story.commit(story.launch.ref, decide().events);
    expect(story.launch).toMatchObject({
      attempts: [AttemptOutcome.UNCLEAR],
      lastFailure: { error: { code: 'ControllerLost' } },
    });
    expect(decide().effects).toEqual([{ type: 'attempt', attempt: 2 }]);
  });

  it("lets no silence cut short a delay that an earlier attempt's late answer has set", () => {
    whenDue();
    answer('refused', cloudError('THROTTLED', 'Code', { retryAfterMs: 9000 }), 1);
    expect(decideLaunch(story.launch, story.world, 0)).toEqual({ wakeAt: story.now + 9000 });
  });

  it('backs off from the start after an unclear attempt that follows pauses, and further after another', () => {
    for (const _ of [1, 2]) {
      answer('unfinished', { waitingFor: 'its NIC' });
      whenDue();
    }
    answer('unclear', cloudError('TRANSIENT'));
    expect(story.launch.retryAt).toBe(story.now + policy.retryMin);
    whenDue();
    answer('unclear', cloudError('TRANSIENT'));
    expect(story.launch.retryAt).toBe(story.now + 2 * policy.retryMin);
  });

  it.each(['THROTTLED', 'AUTH'])('stays open after a %s refusal', (errorClass) => {
    expect(types(answer('refused', cloudError(errorClass)))).toEqual(['attemptFailed']);
    expect(whenDue()).toEqual([{ type: 'attempt', attempt: 2 }]);
  });

  it.each([
    ['INVALID', 'machineFailed'],
    ['CAPACITY', 'stepFailed'],
    ['QUOTA', 'stepFailed'],
    ['TRANSIENT', 'stepFailed'],
  ])('closes on a first refusal of class %s, which gives its members %s', (errorClass, result) => {
    answer('refused', cloudError(errorClass));
    expect(types(step(a))).toEqual(['claimReleased', result]);
  });

  it('does not fail a member for a refusal of the spec that it had before', () => {
    story.apply(machine('a', { providerSpec: awsProviderSpec({ instanceType: 'm5.large' }) }));
    answer('refused', cloudError('INVALID'));
    expect(types(step(a))).toEqual(['claimReleased']);
  });

  it("is withdrawn when a member's cluster label changes, and that member keeps the delay too", () => {
    answer('refused', cloudError('THROTTLED', 'Code', { retryAfterMs: 9000 }));
    story.apply(machine('a', { labels: { 'machine.openshift.io/cluster-api-cluster': 'other' } }));
    story.commit(story.launch.ref, decideLaunch(story.launch, story.world, story.now).events);
    expect(story.settle(a)).toEqual({ wakeAt: story.now + 9000 });
  });

  it('is withdrawn when a member leaves and every attempt was refused, and the rest keep the delay', () => {
    answer('refused', cloudError('THROTTLED', 'Code', { retryAfterMs: 9000 }));
    story.delete(a);
    story.commit(story.launch.ref, decideLaunch(story.launch, story.world, story.now).events);
    step(b);
    expect(decideMachine(story.machine(b), story.world)).toEqual({ wakeAt: story.now + 9000 });
  });
});

describe.each([
  ['an unclear attempt', () => answer('unclear', cloudError('TRANSIENT'))],
  ['an attempt with no outcome', () => {}],
])('after %s', (_, doubt) => {
  beforeEach(() => {
    doubt();
    whenDue();
  });

  it.each([
    ['refused', 'CAPACITY'],
    ['refused', 'INVALID'],
    ['tokenSpent', 'INVALID'],
  ])('%s (%s) proves nothing, and leads to a look-up', (result, errorClass) => {
    answer(result, cloudError(errorClass));
    expect(story.launch.closed).toBeUndefined();
    expect(whenDue()).toEqual([{ type: 'lookup' }]);
    expect(types(find(first, second))).toEqual(['slotsFilled', 'launchClosed']);
  });

  it('a deleted member waits for the outcome, and takes its instance to end it', () => {
    answer('refused', cloudError('THROTTLED'));
    story.delete(a);
    expect(step(a)).toEqual([]);
    expect(whenDue()).toEqual([{ type: 'attempt', attempt: 3 }]);
    answer('launched', { instances: [first, second] });
    step(a);
    expect(story.settle(a).effects).toEqual(['terminate']);
  });

  it('a restart begins the search anew', () => {
    find();
    story.restartAhead();
    find();
    expect(story.launch.closed).toBeUndefined();
    story.now += policy.missingTimeout;
    find();
    expect(story.launch.closed.outcome).toBe('LAUNCH_OUTCOME_ABANDONED');
  });

  it('only an unbroken run of complete look-ups abandons the launch', () => {
    find(first);
    story.now += policy.missingTimeout - 1;
    find();
    const failed = { $case: 'error', value: cloudError('TRANSIENT') };
    story.commit(story.launch.ref, onLookup(story.launch, failed, story.now, story.world));
    story.now += 1;
    find();
    expect(story.launch.closed).toBeUndefined();
    story.now += policy.missingTimeout;
    find();
    expect(story.launch.closed.outcome).toBe('LAUNCH_OUTCOME_ABANDONED');
    expect(classify(second, story.fleet)).toBe('surplus');
    expect(classify(first, story.fleet)).toBe('accounted');
    expect(mayLeaveSurplus(story.launch, story.fleet, story.now)).toBe(true);
  });

  it('an attempt that a crash cut off starts the search anew', () => {
    find();
    story.now += policy.missingTimeout;
    whenDue();
    whenDue();
    answer('tokenSpent', cloudError('INVALID'));
    expect(types(find())).toEqual(['lookupFinished']);
  });

  it('an old token is looked up once more and never sent again', () => {
    story.now += TOKEN_LIFETIME_MS;
    expect(whenDue()).toEqual([{ type: 'lookup' }]);
    expect(types(find())).toEqual(['launchClosed']);
  });

  it('a filled slot never changes', () => {
    find(first);
    answer('launched', { instances: [instance('i-other'), second] });
    expect(Object.values(story.launch.slots).map(({ id }) => id)).toEqual(['i-a', 'i-b']);
    expect(classify(instance('i-other'), story.fleet)).toBe('surplus');
  });

  it("a late refusal does not close the launch over another replica's attempt", () => {
    expect(types(answer('refused', cloudError('CAPACITY'), 1))).toEqual(['attemptFailed']);
  });
});

describe('the sweep', () => {
  const remove = (ref, instanceReleased) => story.commit(ref, [event('objectRemoved', { instanceReleased })]);

  it('leaves the instances of an open launch, and of one that it does not know', () => {
    expect(classify(first, story.fleet)).toBe('accounted');
    expect(classify(instance('i-x', 'RUNNING', { launchId: 'other' }), story.fleet)).toBe('stray');
    expect(classify(instance('i-x', 'RUNNING', { launchId: '' }), story.fleet)).toBe('stray');
  });

  it('ends the instance of a member that was deleted without holding it', () => {
    remove(a, false);
    answer('launched', { instances: [first, second] });
    expect([first, second].map((each) => classify(each, story.fleet))).toEqual(['surplus', 'accounted']);
    expect(mayLeaveSurplus(story.launch, story.fleet, story.now)).toBe(true);
  });

  it('leaves a released instance', () => {
    answer('launched', { instances: [first, second] });
    step(a);
    remove(a, true);
    expect(classify(first, story.fleet)).toBe('stray');
    expect(mayLeaveSurplus(story.launch, story.fleet, story.now)).toBe(false);
  });

  it('leaves a surplus instance that a Machine has taken over, however its id is spelled', () => {
    answer('launched', { instances: [first] });
    story.apply(machine('holder', { spec: { providerID: 'aws:///i-b' } }));
    expect(classify(second, story.fleet)).toBe('accounted');
  });
});
