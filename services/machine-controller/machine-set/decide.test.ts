import { beforeEach, describe, expect, it } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { adoptableBy } from '../../../libs/model/queries/ownership.js';
import { machineSetView } from '../../../libs/views/machine-set.js';
import { awsProviderSpec, machine, machineSet, SET_LABEL } from '../../../test/support/manifests.js';
import { decideDelete, decideScale } from '../commands/decide.js';
import { decideMachine } from '../machine/decide.js';
import { cloudError, Story, types } from '../shell/story.fixture.js';
import { adopt } from './adoption.js';
import { onCapacity } from './capacity.js';
import { createPlanned, decideMachineSet } from './decide.js';

let story: Story;
let ref;

beforeEach(() => {
  story = new Story();
});

const set = () => story.fleet.machineSet(ref);
const decide = () => decideMachineSet(set(), `seed-${story.fleet.sequenceOf(ref)}`, story.world);
const followUps = () => decide().effects.filter(({ type }) => type !== 'measure');
const plan = () => story.commit(ref, decide().events);
const create = (each) => story.commit(each, createPlanned(set(), each, story.fleet));
const loose = (name, options = {}) =>
  story.apply(machine(name, { labels: { [SET_LABEL]: 'pool' }, ...options }));
const member = (name, options = {}) => {
  story.now += 1000;
  const created = loose(name, options);
  story.commit(created, adopt(set(), story.machine(created), story.fleet));
  return created;
};

describe('growth', () => {
  it('records names first, and after a crash creates only the rest', () => {
    ref = story.apply(machineSet('pool', { replicas: 3 }));
    const [{ value }] = plan();
    expect(value.machines[0].name).toMatch(/^pool-[a-z0-9]{5}$/);
    create(value.machines[0]);
    expect(decide().events).toEqual([]);
    expect(followUps()).toEqual([{ type: 'create', machines: value.machines.slice(1) }]);
  });

  it('replaces a deleting member under a new name, and never creates a planned one twice', () => {
    ref = story.apply(machineSet('pool'));
    const [first] = plan()[0].value.machines;
    create(first);
    story.delete(first);
    expect(plan()[0].value.machines[0].name).not.toBe(first.name);
    story.commit(first, [event('objectRemoved', { instanceReleased: false })]);
    expect(create(first)).toEqual([]);
  });

  it('names at most two whole launches in a commit', () => {
    ref = story.apply(machineSet('pool', { replicas: 1200 }));
    expect(new Set(plan()[0].value.machines.map(({ uid }) => uid)).size).toBe(400);
  });

  it('keeps a Failed member in its slot, and replaces one that stops matching', () => {
    ref = story.apply(machineSet('pool'));
    const failed = member('a');
    story.commit(failed, [event('machineFailed', { reason: '', message: 'gone' })]);
    expect(decide().events).toEqual([]);
    story.commit(failed, [event('labelsChanged', { set: {}, removed: [SET_LABEL] })]);
    expect(types(decide().events)).toEqual(['machinesPlanned']);
  });
});

describe('adoption', () => {
  const ownedBy = (name) => {
    const owner = {
      apiVersion: 'machine.openshift.io/v1beta1',
      kind: 'MachineSet',
      name,
      uid: 'old',
      controller: true,
    };
    const created = loose(`of-${name}`);
    story.commit(created, [event('ownersChanged', { owners: [owner] })]);
    return created;
  };

  it("takes matches without a controller and exports of its own, but not another's, before it counts", () => {
    ref = story.apply(machineSet('pool', { replicas: 5 }));
    const expected = [loose('free'), ownedBy('pool')];
    const foreign = ownedBy('other');
    story.apply(machine('unrelated'));
    expect(followUps()).toEqual([]);
    expect(plan().map(({ value }) => value.kind.$case)).toEqual(['takeOverStarted', 'machinesArrived']);
    expect(followUps()).toEqual([{ type: 'adopt', machines: expected }]);
    expect(decide().events).toEqual([]);
    expect(decideMachine(story.machine(foreign), story.world)).toEqual({ effects: ['launch'] });
  });
});

describe('a scale-down', () => {
  it.each([
    [undefined, ['marked', 'failed', 'unlaunched', 'young']],
    ['Newest', ['marked', 'failed', 'young', 'unlaunched']],
    ['Oldest', ['marked', 'failed', 'old', 'unlaunched']],
  ])('with policy %s picks its victims', (deletePolicy, victims) => {
    ref = story.apply(machineSet('pool', { replicas: 5, spec: { deletePolicy } }));
    story.provision(member('old'), 'i-1');
    story.commit(member('failed'), [event('machineFailed', { reason: '', message: 'gone' })]);
    story.provision(
      member('marked', { annotations: { 'machine.openshift.io/delete-machine': 'yes' } }),
      'i-2',
    );
    member('unlaunched');
    story.provision(member('young', { annotations: { 'machine.openshift.io/delete-machine': '' } }), 'i-3');

    expect(story.commit(ref, decideScale(set(), 1))).toEqual([event('replicasChanged', { replicas: 1 })]);
    expect(story.proposed).toEqual(victims);
    story.grant();
    expect([story.proposed, decide().events]).toEqual([[], []]);
  });
});

it.each([
  ['CASCADE_BACKGROUND', false, 'deletionRequested'],
  ['CASCADE_FOREGROUND', true, 'deletionRequested'],
  ['CASCADE_ORPHAN', false, 'ownersChanged'],
])('deleting a set with %s', (cascade, stays, onMachine) => {
  ref = story.apply(machineSet('pool'));
  const owned = member('a');
  story.commit(ref, decideDelete(story.fleet.get(ref), cascade, story.world));
  expect(set() !== undefined).toBe(stays);
  expect(types(decideMachine(story.machine(owned), story.world).events)).toEqual([onMachine]);
});

it('a set whose removal is in the log without its request orphans its Machines, for the next to adopt', () => {
  ref = story.apply(machineSet('pool'));
  const owned = member('a');
  const [, ...removal] = decideDelete(story.fleet.get(ref), 'CASCADE_BACKGROUND', story.world);
  story.commit(ref, removal);
  expect(set()).toBeUndefined();
  expect(types(decideMachine(story.machine(owned), story.world).events)).toEqual(['ownersChanged']);
  ref = story.apply(machineSet('pool'));
  expect(adoptableBy(set(), story.fleet)).toEqual([story.machine(owned)]);
});

it("shows the capacity of the current instance type only, beside the user's own labels", () => {
  const annotations = { 'capacity.cluster-autoscaler.kubernetes.io/labels': 'team=a' };
  ref = story.apply(machineSet('pool', { annotations }));
  const value = { vcpus: 2, memoryMib: 8192, gpus: 0, architecture: 'arm64' };
  story.commit(ref, onCapacity(set(), 'aws/us-east-2/m6i.large', { $case: 'capacity', value }, story.world));
  expect(machineSetView(story.fleet, set()).metadata.annotations).toMatchObject({
    'machine.openshift.io/vCPU': '2',
    'machine.openshift.io/memoryMb': '8192',
    'machine.openshift.io/GPU': '0',
    'capacity.cluster-autoscaler.kubernetes.io/labels': 'team=a,kubernetes.io/arch=arm64',
  });

  story.apply(machineSet('pool', { providerSpec: awsProviderSpec({ instanceType: 'c5.large' }) }));
  expect(machineSetView(story.fleet, set()).metadata.annotations).not.toHaveProperty([
    'machine.openshift.io/vCPU',
  ]);
  expect(decide().effects).toContainEqual({ type: 'measure' });
});

const AUTOSCALED = { 'machine.openshift.io/cluster-api-autoscaler-node-group-max-size': '3' };
const [CPU, MEMORY] = ['cpu', 'memory'].map((key) => `capacity.cluster-autoscaler.kubernetes.io/${key}`);
const EXPORTED = {
  'machine.openshift.io/vCPU': '2',
  'machine.openshift.io/memoryMb': '8192',
  [CPU]: '2',
  [MEMORY]: '8Gi',
};

it.each([
  ['an autoscaled set', AUTOSCALED, ['2', '8192Mi'], ['4', '16384Mi']],
  ['any other set', {}, [undefined, undefined], [undefined, undefined]],
  ["a user's own value", { ...AUTOSCALED, [CPU]: '1500m' }, ['1500m', '8192Mi'], ['1500m', '16384Mi']],
  ["an export's copies", { ...AUTOSCALED, ...EXPORTED }, ['2', '8Gi'], ['4', '16384Mi']],
])(
  "the upstream autoscaler's size annotations, before and after a change of size: %s",
  (_, annotations, ...shown) => {
    const sized = (instanceType, vcpus) => {
      ref = story.apply(machineSet('pool', { annotations, providerSpec: awsProviderSpec({ instanceType }) }));
      const value = { vcpus, memoryMib: vcpus * 4096, gpus: 0, architecture: 'amd64' };
      story.commit(
        ref,
        onCapacity(set(), `aws/us-east-2/${instanceType}`, { $case: 'capacity', value }, story.world),
      );
      return [CPU, MEMORY].map((key) => machineSetView(story.fleet, set()).metadata.annotations[key]);
    };
    expect([sized('m6i.large', 2), sized('m6i.xlarge', 4)]).toEqual(shown);
  },
);

it('a scale-down spares a Machine that was taken over and has not been read yet', () => {
  ref = story.apply(machineSet('pool', { replicas: 2 }));
  story.provision(member('launched'));
  member('imported', { spec: { providerID: 'aws:///i-7' } });
  story.commit(ref, decideScale(set(), 1));
  expect(story.proposed).toEqual(['launched']);
});

it('a new label in the template does not cut the delay of a failed look-up short (P2)', () => {
  ref = story.apply(machineSet('pool', { replicas: 0 }));
  const error = { $case: 'error', value: cloudError('THROTTLED') };
  story.commit(ref, onCapacity(set(), 'aws/us-east-2/m6i.large', error, story.world));
  story.apply(machineSet('pool', { replicas: 0, labels: { tier: 'new' } }));
  expect(decide()).toMatchObject({ effects: [], wakeAt: story.now + 1000 });
});
