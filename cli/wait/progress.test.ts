import { describe, expect, test } from 'vitest';
import { refOf, type ServedObject } from '../client/served.js';
import { deletionProgress, provisioningProgress } from './progress.js';

const set: ServedObject = { kind: 'MachineSet', metadata: { name: 'pool', uid: 'u' }, spec: { replicas: 2 } };

function machine(name: string, phase: string, status = {}, owner = 'u'): ServedObject {
  const deletionTimestamp = phase === 'Deleting' ? 'now' : undefined;
  const metadata = { name, uid: name, deletionTimestamp, ownerReferences: [{ uid: owner }] };
  return { kind: 'Machine', metadata, spec: {}, status: { phase, ...status } };
}

const progress = (...machines: ServedObject[]) => provisioningProgress(refOf(set), [set, ...machines]);
const up = [machine('a', 'Provisioned'), machine('b', 'Running')];
const failed = machine('c', 'Failed', { errorMessage: 'InvalidAMIID.Malformed' });
const hook = { type: 'Drainable', status: 'False', message: 'blocked by a hook' };

test('a set is done when it has its Machines and no others', () => {
  expect(progress().state).toBe('waiting');
  expect(progress(...up, machine('x', 'Failed', {}, 'other')).state).toBe('done');
  expect(progress(...up, machine('c', 'Provisioned')).state).toBe('waiting');
  expect(progress(...up, machine('c', 'Deleting'))).toMatchObject({
    state: 'waiting',
    summary: '2 of 2 provisioned, 1 Deleting',
  });
});

const progressWith = (...conditions: { type: string; status: string; message?: string }[]) =>
  provisioningProgress(refOf(set), [{ ...set, status: { conditions } }, ...up]);

test('a rollout is not over between two of its steps, when the count is right', () => {
  const rolling = { type: 'RolledOut', status: 'False', message: '1 of 2 Machines are up to date' };
  expect(progressWith(rolling)).toEqual({
    state: 'waiting',
    summary: '2 of 2 provisioned, rolling out: 1 of 2 Machines are up to date',
    obstacles: [],
  });
  expect(progressWith({ type: 'RolledOut', status: 'True' }).state).toBe('done');
});

describe('a Failed Machine in a rollout', () => {
  const specWith = (ami: string) => ({ providerSpec: { value: { kind: 'AWSMachineProviderConfig', ami } } });
  const made = (ami: string, ...machines: ServedObject[]) =>
    machines.map((each) => ({ ...each, spec: specWith(ami) }));
  const rollingTo = (ami: string, ...machines: ServedObject[]) => {
    const spec = { replicas: 2, template: { spec: specWith(ami) } };
    const status = { conditions: [{ type: 'RolledOut', status: 'False' }] };
    return provisioningProgress(refOf(set), [{ ...set, spec, status }, ...machines]);
  };

  test('does not end the wait if it is outdated, since the rollout replaces it', () => {
    expect(rollingTo('mended', ...made('bad', failed, machine('d', 'Failed'))).state).toBe('waiting');
    expect(rollingTo('good', ...made('good', ...up), ...made('bad', failed)).state).toBe('waiting');
  });

  test('ends the wait if it is up to date, though it is the surge', () => {
    expect(rollingTo('bad', ...made('good', ...up), ...made('bad', failed))).toMatchObject({
      state: 'failed',
      obstacles: ['c: InvalidAMIID.Malformed'],
    });
  });
});

test.each([
  { type: 'RolloutStalled', status: 'True', message: 'Machine c missed the deadline' },
  { type: 'TakenOver', status: 'False', message: '2 of 3 exported Machines have come' },
])("the set's condition $type shows as an obstacle", (condition) => {
  const unrelated = { type: 'CapacityKnown', status: 'False', message: 'AuthFailure' };
  expect(progressWith(unrelated, condition).obstacles).toEqual([condition.message]);
});

test('a Failed Machine ends the wait, unless a scale-down may yet remove it', () => {
  expect(progress(failed)).toMatchObject({ state: 'failed', obstacles: ['c: InvalidAMIID.Malformed'] });
  expect(progress(...up, failed).state).toBe('waiting');
});

test('Machines held back by one error share a line, and a hook holds back only a deletion', () => {
  const conditions = [hook, { type: 'InstanceExists', status: 'Unknown', message: 'AuthFailure' }];
  const held = ['a', 'b'].map((name) => machine(name, 'Provisioning', { conditions }));
  expect(progress(...held).obstacles).toEqual(['a and 1 more: AuthFailure']);
});

test("a deletion waits for the set's Machines, but not for a new set of the same name", () => {
  expect(deletionProgress(refOf(set), [machine('a', 'Deleting', { conditions: [hook] })])).toEqual({
    state: 'waiting',
    summary: '1 Machine left',
    obstacles: ['a: blocked by a hook'],
  });
  expect(deletionProgress(refOf(set), [{ ...set, metadata: { name: 'pool', uid: 'new' } }]).state).toBe(
    'done',
  );
});

test('a launch is an obstacle only once it has met an error', () => {
  const conditions = [
    { type: 'InstanceExists', status: 'False', reason: 'InstanceNotCreated', message: 'no' },
  ];
  expect(progress(machine('a', 'Provisioning', { conditions })).obstacles).toEqual([]);
  expect(progress(machine('a', 'Provisioning', { conditions, providerStatus: {} })).obstacles).toEqual([
    'a: no',
  ]);
});
