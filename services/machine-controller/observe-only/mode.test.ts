import { beforeEach, expect, it } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { isObserveOnly, resumedAt } from '../../../libs/model/fleet/mode.js';
import { launchRef } from '../../../libs/model/launch/state.js';
import { awsProviderSpec, healthCheck, machine, machineSet } from '../../../test/support/manifests.js';
import { ClusterStory } from '../cluster/nodes.fixture.js';
import { withheldWork } from '../kinds.js';
import { decideLaunch } from '../launch/decide.js';
import { decideMachine } from '../machine/decide.js';
import { createPlanned, decideMachineSet } from '../machine-set/decide.js';
import { decideRemovals } from '../removal/grant.js';
import { confirm, restore, start } from '../restore/restore.fixture.js';
import { instance, types } from '../shell/story.fixture.js';

const HOUR = 3_600_000;
let story: ClusterStory;

beforeEach(() => {
  story = new ClusterStory();
});

const ofMachine = (ref) => decideMachine(story.machine(ref), story.world);
const ofSet = (ref) => decideMachineSet(story.fleet.machineSet(ref), 'seed', story.world);
const withheld = () => withheldWork(story.world).map(({ type, name }) => `${type} ${name}`);

function setOfOne(options = {}) {
  const set = story.apply(machineSet('pool', options));
  const [member] = story.commit(set, ofSet(set).events)[0].value.machines;
  story.commit(member, createPlanned(story.fleet.machineSet(set), member, story.fleet));
  return { set, member };
}

it('observes while either the setting or a restore says so', () => {
  expect(start(story, false)).toEqual([]);
  start(story, true);
  restore(story);
  confirm(story);
  expect(isObserveOnly(story.fleet)).toBe(true);
  restore(story);
  start(story, false);
  expect([isObserveOnly(story.fleet), resumedAt(story.fleet)]).toEqual([true, 0]);
  confirm(story);
  expect([isObserveOnly(story.fleet), resumedAt(story.fleet)]).toEqual([false, story.now]);
});

it('commits no attempt of an open launch, and still looks an old one up', () => {
  story.seal([story.apply(machine('a'))]);
  story.now += HOUR;
  const decide = () => decideLaunch(story.launch, story.world, story.now);
  expect(types(decide().events)).toEqual(['attemptStarted']);
  start(story, true);
  expect(decide()).toEqual({ waits: [expect.objectContaining({ reason: 'ObserveOnly' })] });
  story.now += 12 * HOUR;
  expect(decide()).toEqual({ effects: [{ type: 'lookup' }] });
  expect(story.fleet.get(launchRef('L')).state.attempts).toHaveLength(1);
});

it('does not take a Machine for drained, since its Node may join before the mode ends', () => {
  const ref = story.apply(
    machine('a', { annotations: { 'machine.openshift.io/exclude-node-draining': '' } }),
  );
  story.provision(ref);
  story.delete(ref);
  start(story, true);
  expect(ofMachine(ref).events ?? []).toEqual([]);
  expect(withheld()).toEqual(['terminate a']);
  start(story, false);
  expect(types(ofMachine(ref).events)).toEqual(['drainFinished']);
});

it('leaves no deletion behind from a scale-down that is taken back', () => {
  const { set, member } = setOfOne();
  story.provision(member);
  start(story, true);
  story.apply(machineSet('pool', { replicas: 0 }));
  expect(story.grant()).toEqual([]);
  expect(withheld()).toEqual([`delete ${member.name}`]);
  story.apply(machineSet('pool', { replicas: 1 }));
  start(story, false);
  expect(story.grant()).toEqual([]);
  expect(ofSet(set).events).toEqual([]);
});

it('starts no rollout', () => {
  const annotations = {
    'drover.dev/rollout-strategy': 'RollingUpdate',
    'drover.dev/rollout-max-surge': '0',
    'drover.dev/rollout-max-unavailable': '1',
  };
  const { set, member } = setOfOne({ annotations });
  story.run(member);
  start(story, true);
  story.apply(
    machineSet('pool', { annotations, providerSpec: awsProviderSpec({ instanceType: 'm6i.xlarge' }) }),
  );
  while (story.commit(set, ofSet(set).events).length > 0);
  expect(story.grant()).toEqual([]);
  expect(withheld()).toContain(`delete ${member.name}`);
});

it('deletes no reclaimed spot Machine until the mode ends', () => {
  const { member } = setOfOne();
  story.provision(member);
  start(story, true);
  const reclaimed = instance('i-1', 'GONE', { interruptible: true, reclaimed: true });
  story.commit(member, [event('instanceObserved', { instance: reclaimed })]);
  story.settle(member);
  expect(story.machine(member).deletion).toBeUndefined();
  expect(withheld()).toEqual([`delete ${member.name}`]);
  start(story, false);
  expect(types(ofMachine(member).events)).toEqual(['interruptionNoticed', 'deletionRequested']);
});

it('remediates nothing, and gives a Machine that it never launched its whole time to join', () => {
  const { member } = setOfOne();
  story.apply(healthCheck('check', { nodeStartupTimeout: '10m' }));
  const decide = () => decideRemovals('seed', false, story.world);
  start(story, true);
  story.now += HOUR;
  expect(withheld()).toEqual([`launch ${member.name}`, `delete ${member.name}`]);
  expect([decide().effects, story.grant(), ofMachine(member).effects]).toEqual([undefined, [], undefined]);
  start(story, false);
  expect(decide().wakeAt).toBe(story.now + 600_000);
  expect(ofMachine(member).effects).toEqual(['launch']);
});
