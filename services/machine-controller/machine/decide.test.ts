import { beforeEach, describe, expect, it } from 'vitest';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { machineView } from '../../../libs/views/machine.js';
import { awsProviderSpec, machine } from '../../../test/support/manifests.js';
import { onLaunchError } from '../launch/claim.js';
import { cloudError, instance, policy, Story, types } from '../shell/story.fixture.js';
import { decideMachine } from './decide.js';
import { onTermination } from './deletion.js';
import { onListed, onLook } from './observation.js';

let story: Story;
let ref;

beforeEach(() => {
  story = new Story();
  ref = story.apply(machine('m'));
});

const state = () => story.machine(ref);
const decide = () => decideMachine(state(), story.world);
const step = () => story.step(ref);
const look = (outcome, readAt = story.now) =>
  story.commit(ref, onLook(state(), outcome, readAt, story.world));
const terminate = ($case, value = {}) =>
  story.commit(ref, onTermination(state(), { $case, value }, story.now, story.world));
const status = () => machineView(story.fleet, state()).status;
const launched = () =>
  story.commit(ref, [
    event('instanceLaunched', { region: 'us-east-2', instance: instance('i-1') }),
    event('lookScheduled', { dueAt: story.now + policy.pendingRequeue }),
  ]);

describe('a delay (P2)', () => {
  beforeEach(launched);

  it('outlasts writes to the Machine and a list that shows it pending', () => {
    const wakeAt = story.now + policy.pendingRequeue;
    story.now += 1000;
    story.apply(machine('m', { annotations: { note: 'x' }, labels: { a: 'b' }, spec: { taints: [] } }));
    story.commit(ref, onListed(state(), instance('i-1'), story.now, story.world));
    expect(decide()).toEqual({ wakeAt });
    story.now = wakeAt;
    expect(decide()).toEqual({ effects: ['look'] });
  });

  it('is cut short by a change to providerSpec', () => {
    story.apply(machine('m', { providerSpec: awsProviderSpec({ keyName: 'k' }) }));
    expect(decide()).toEqual({ effects: ['look'] });
  });

  it('is cut short by deletion', () => {
    story.delete(ref);
    expect(story.settle(ref)).toEqual({ effects: ['terminate'] });
  });

  it('doubles with each failure, up to the limit', () => {
    const delays = Array.from({ length: 9 }, () => {
      look({ error: cloudError('TRANSIENT') });
      return (decide().wakeAt - story.now) / 1000;
    });
    expect(delays).toEqual([1, 2, 4, 8, 16, 32, 64, 120, 120]);
  });
});

describe('a read (P6)', () => {
  it('that changes nothing writes nothing', () => {
    story.provision(ref);
    expect(onListed(state(), instance('i-1', 'RUNNING'), story.now, story.world)).toEqual([]);
    expect(look({ instance: instance('i-1', 'RUNNING') })).toEqual([]);
  });

  it('that began before the last change is ignored', () => {
    story.provision(ref);
    expect(onListed(state(), instance('i-1', 'STOPPED'), story.now - 1, story.world)).toEqual([]);
    expect(look({}, story.now - 1)).toEqual([]);
    story.commit(ref, [event('lookScheduled', { dueAt: story.now })]);
    expect(types(look({}, story.now - 1))).toEqual(['lookScheduled']);
  });

  it('loses an instance only after an unbroken run of complete misses', () => {
    launched();
    look({});
    story.now += policy.missingTimeout - 1;
    look({});
    look({ error: cloudError('THROTTLED') });
    story.now += 1;
    look({});
    expect(step()).toBeUndefined();
    story.now += policy.missingTimeout;
    look({});
    step();
    expect(status()).toMatchObject({
      phase: 'Failed',
      errorMessage: 'Instance i-1 cannot be found in us-east-2',
    });
    expect(decide()).toEqual({});
  });

  it.each([
    ['before it started', launched, 'CreateError'],
    ['after it started', () => story.provision(ref), undefined],
  ])("fails a Machine whose instance ended %s, with the cloud's reason", (_, begin, errorReason) => {
    begin();
    look({ instance: instance('i-1', 'GONE', { state: 'terminated', stateReason: 'Client.InternalError' }) });
    step();
    expect(status()).toMatchObject({
      errorReason,
      errorMessage: 'Instance i-1 is terminated: Client.InternalError',
    });
  });
});

it('gives an error that may be lag the whole timeout again after a restart', () => {
  const error = cloudError('INVALID', 'InvalidParameterValue', { mayBeLag: true });
  story.commit(ref, onLaunchError(state(), error, story.world));
  story.restartAhead();
  expect(types(story.commit(ref, onLaunchError(state(), error, story.world)))).toEqual(['stepFailed']);
  story.now += policy.missingTimeout;
  expect(types(onLaunchError(state(), error, story.world))).toEqual(['machineFailed']);
});

it('fails on an error that may be lag only once it has lasted', () => {
  const error = cloudError('INVALID', 'InvalidParameterValue', { mayBeLag: true });
  expect(types(story.commit(ref, onLaunchError(state(), error, story.world)))).toEqual(['stepFailed']);
  story.now += policy.missingTimeout;
  expect(types(onLaunchError(state(), error, story.world))).toEqual(['machineFailed']);
});

it('tries a failed configuration again when it is due', () => {
  story.provision(ref);
  story.commit(ref, [
    event('stepFailed', { step: Step.CONFIGURE, error: cloudError('AUTH'), retryAt: story.now + 5 }),
  ]);
  expect(decide()).toEqual({ wakeAt: story.now + 5 });
  story.now += 5;
  expect(decide()).toEqual({ effects: ['reconfigure'] });
});

describe('deletion', () => {
  const hook = [{ name: 'hold', owner: 'test' }];

  it('removes a Machine that has nothing in the cloud', () => {
    story.delete(ref);
    expect(types(step())).toEqual(['objectRemoved']);
  });

  it('waits until the cloud says that the instance has ended, and terminates again if it has not', () => {
    story.provision(ref);
    story.delete(ref);
    story.settle(ref);
    terminate('accepted', { lifecycle: 'LIFECYCLE_TERMINATING', state: 'shutting-down' });
    expect(decide()).toEqual({ wakeAt: story.now + policy.pendingRequeue });
    look({ instance: instance('i-1', 'RUNNING') });
    expect(decide()).toEqual({ effects: ['terminate'] });
    terminate('accepted', { lifecycle: 'LIFECYCLE_GONE', state: 'terminated' });
    expect(types(step())).toEqual(['objectRemoved']);
  });

  it('does not take "not found" for a new instance as done', () => {
    launched();
    story.delete(ref);
    story.settle(ref);
    terminate('notFound');
    expect(decide()).toEqual({ wakeAt: story.now + policy.pendingRequeue });
    story.now += policy.missingTimeout;
    terminate('notFound');
    expect(types(step())).toEqual(['objectRemoved']);
  });

  it.each([
    ['a pre-terminate hook', { spec: { lifecycleHooks: { preTerminate: hook } } }, true],
    ['a pre-drain hook with no Node', { spec: { lifecycleHooks: { preDrain: hook } } }, false],
    [
      'a pre-drain hook on a take-over',
      { spec: { lifecycleHooks: { preDrain: hook }, providerID: 'aws:///i-9' } },
      true,
    ],
    [
      'a pre-drain hook on a take-over that is excluded from draining',
      {
        spec: { lifecycleHooks: { preDrain: hook }, providerID: 'aws:///i-9' },
        annotations: { 'machine.openshift.io/exclude-node-draining': '' },
      },
      false,
    ],
  ])('with %s', (_, options, held) => {
    ref = story.apply(machine('hooked', options));
    if (!state().vm) story.provision(ref);
    story.delete(ref);
    expect(story.settle(ref).effects?.includes('terminate') ?? false).toBe(!held);
  });

  it("keeps the Machine for another's finalizer, and releases the instance without Drover's", () => {
    story.commit(ref, [
      event('finalizersChanged', { finalizers: [...state().finalizers, 'example.com/keep'] }),
    ]);
    story.delete(ref);
    expect(step()).toEqual([event('finalizersChanged', { finalizers: ['example.com/keep'] })]);

    ref = story.apply(machine('released'));
    story.provision(ref);
    story.delete(ref);
    story.commit(ref, [event('finalizersChanged', { finalizers: [] })]);
    expect(step()).toEqual([event('objectRemoved', { instanceReleased: true })]);
  });
});

it('refuses a second Machine for one instance', () => {
  story.provision(ref);
  expect(() => story.apply(machine('twin', { spec: { providerID: 'aws:///i-1' } }))).toThrow(
    /holds this instance/,
  );
});

it('of two Machines that race for one instance, the later gives it up and never ends it', () => {
  const first = story.apply(machine('first', { spec: { providerID: 'aws:///i-7' } }));
  story.commit(ref, [event('instanceTakenOver', { region: 'us-east-2', instance: instance('i-7') })]);
  story.delete(ref);
  expect(types(step())).toEqual(['instanceYielded', 'machineFailed']);
  expect(types(step())).toEqual(['objectRemoved']);
  expect(story.settle(first)).toEqual({ effects: ['look'] });
});
