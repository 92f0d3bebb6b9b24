import { beforeEach, describe, expect, it } from 'vitest';
import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { event } from '../../../libs/model/common/events.js';
import { networkEvent } from '../../../libs/model/network/state.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import { healthCheckView } from '../../../libs/views/health-check.js';
import { awsProviderSpec, healthCheck, machine, machineSet } from '../../../test/support/manifests.js';
import { ClusterStory } from '../cluster/nodes.fixture.js';
import { createPlanned, decideMachineSet } from '../machine-set/decide.js';
import { decideRemovals } from '../removal/grant.js';
import { types } from '../shell/story.fixture.js';
import { decideHealthCheck } from './decide.js';
import { limitOf } from './diagnosis.js';

const MINUTE = 60_000;

let story: ClusterStory;
let set, check;

beforeEach(() => {
  story = new ClusterStory();
});

const state = () => story.fleet.get(check).state;
const decide = () => decideHealthCheck(state(), story.world);
const status = () => healthCheckView(story.fleet, state()).status;
const members = () => membersOf(story.fleet, story.fleet.machineSet(set)).map(({ ref }) => ref);

function fill() {
  const { events } = decideMachineSet(story.fleet.machineSet(set), `${story.now}`, story.world);
  const planned = story.commit(set, events)[0]?.value.machines ?? [];
  for (const ref of planned) story.commit(ref, createPlanned(story.fleet.machineSet(set), ref, story.fleet));
  return planned;
}

function given(replicas, spec = {}, running = replicas) {
  set = story.apply(machineSet('pool', { replicas }));
  check = story.apply(
    healthCheck('check', {
      unhealthyConditions: [{ type: 'Ready', status: 'Unknown', timeout: '5m' }],
      ...spec,
    }),
  );
  return fill().map((ref, index) => (index < running ? story.run(ref) : ref));
}

/** Runs the check and the removal path as their shell would, and gives the names that they deleted. */
function heal() {
  while (story.stepRemovals());
  const deleted = story.fleet.machines().filter(({ deletion }) => deletion);
  for (const { ref } of deleted) story.commit(ref, [event('objectRemoved', { instanceReleased: false })]);
  return deleted.map(({ ref }) => ref.name);
}

const silence = (ref) => story.putNode(ref.name, { conditions: { Ready: 'Unknown' } });

it('remediates after the timeout, and only on a list that it has just made', () => {
  const [dead] = given(3);
  silence(dead);
  const { wakeAt } = decideRemovals('seed', false, story.world);
  expect(wakeAt).toBe(story.now + 5 * MINUTE + 1000);
  expect(heal()).toEqual([]);
  expect(status()).toMatchObject({ expectedMachines: 3, currentHealthy: 2, remediationsAllowed: 2 });
  story.now = wakeAt;
  expect(decideRemovals('seed', false, story.world)).toEqual({ events: [], effects: ['listNodes'] });
  expect(heal()).toEqual([dead.name]);
  expect(state().remediations).toBe(1);
});

it('remediates a Failed Machine at once', () => {
  const [ref] = given(2);
  story.commit(ref, [event('machineFailed', { reason: '', message: 'gone' })]);
  expect(heal()).toEqual([ref.name]);
});

it('gives a deleted Node its shortest timeout to come back', () => {
  const condition = (status, timeout) => ({ type: 'Ready', status, timeout });
  const refs = given(2, { unhealthyConditions: [condition('Unknown', '5m'), condition('False', '2m')] });
  const providerID = story.cluster.node(refs[1].name).spec.providerID;
  for (const ref of refs) story.removeNode(ref.name);
  expect(heal()).toEqual([]);
  for (const ref of refs) story.sync(ref);
  story.now += 2 * MINUTE - 1;
  expect(heal()).toEqual([]);
  story.putNode(refs[1].name, { spec: { providerID } });
  story.now += 1;
  expect(heal()).toEqual([refs[0].name]);
});

describe('pacing', () => {
  function silenced(replicas) {
    const refs = given(replicas);
    for (const ref of refs) silence(ref);
    story.now += 6 * MINUTE;
    return refs;
  }

  it.each([
    [1, 1],
    [5, 1],
    [6, 2],
    [10, 2],
    [11, 3],
  ])('of %i running Machines, replaces %i at a time', (replicas, count) => {
    silenced(replicas);
    expect(heal()).toHaveLength(count);
    fill();
    expect(heal()).toEqual([]);
  });

  it('frees a place when the replacement is ready', () => {
    silenced(10);
    heal();
    const [first] = fill();
    story.run(first);
    expect(heal()).toHaveLength(1);
  });

  it('keeps the place of a replacement that has failed until its time is up', () => {
    const old = silenced(5).map(({ name }) => name);
    heal();
    const [replacement] = fill();
    story.commit(replacement, [event('machineFailed', { reason: '', message: 'no such image' })]);
    expect(heal()).toEqual([replacement.name]);
    fill();
    story.now += 10 * MINUTE - 1;
    expect(heal()).toEqual([]);
    story.now += 1;
    expect(heal().filter((name) => old.includes(name))).toHaveLength(1);
  });

  it('holds no Machine whose VM has stopped', () => {
    for (const ref of silenced(5)) {
      const stopped = { ...story.machine(ref).vm.instance, lifecycle: Lifecycle.STOPPED };
      story.commit(ref, [event('instanceObserved', { instance: stopped })]);
    }
    expect(heal()).toHaveLength(5);
  });

  it('is no faster with a second check', () => {
    silenced(5);
    story.apply(
      healthCheck('twin', { unhealthyConditions: [{ type: 'Ready', status: 'Unknown', timeout: '1m' }] }),
    );
    expect(heal()).toHaveLength(1);
  });

  it('refuses a check for which a ready Node is unhealthy', () => {
    const unhealthyConditions = [{ type: 'Ready', status: 'True', timeout: '0s' }];
    expect(() => given(1, { unhealthyConditions })).toThrow('what a healthy Node has');
  });

  it('slows down, and says so, where each replacement becomes ready and then unhealthy', () => {
    const unwell = { conditions: { MemoryPressure: 'False' } };
    const unhealthyConditions = [{ type: 'MemoryPressure', status: 'False', timeout: '0s' }];
    for (const ref of given(4, { unhealthyConditions }, 0)) story.run(ref, unwell);
    story.now += 1000;
    const launchedIn = (minutes) => {
      let launched = 0;
      for (const end = story.now + minutes * MINUTE; story.now < end; story.now += 20_000) {
        heal();
        launched += fill().map((ref) => story.run(ref, unwell)).length;
      }
      return launched;
    };
    expect(launchedIn(9)).toBe(7);
    // A due time in it would differ between replicas.
    expect(status().conditions[1].message).toMatch(
      /keep turning unhealthy, so the next is left 10m longer than/,
    );
    expect(launchedIn(12 * 60)).toBeLessThan(16);
  });
});

it.each([
  ['10m', 1],
  ['0', 0],
])('with nodeStartupTimeout %s, replaces %i Machines that never join', (nodeStartupTimeout, count) => {
  given(2, { nodeStartupTimeout }, 1);
  story.now += 10 * MINUTE - 1;
  expect(heal()).toEqual([]);
  story.now += 1;
  expect(heal()).toHaveLength(count);
});

it('stops while more than maxUnhealthy are unhealthy, starting ones included, and says so once', () => {
  const [dead, , , starting] = given(4, { maxUnhealthy: 1 }, 3);
  silence(dead);
  story.now += 6 * MINUTE;
  expect(heal()).toEqual([]);
  expect(status().conditions).toMatchObject([
    { type: 'RemediationAllowed', status: 'False', reason: 'TooManyUnhealthy' },
  ]);
  expect(decide().events).toEqual([]);
  story.run(starting);
  expect(heal()).toEqual([dead.name]);
});

it.each([
  ['40%', 6, 2],
  ['100%', 3, 3],
  ['2', 9, 2],
  [-1, 9, 0],
])('maxUnhealthy %s of %i is %i', (maxUnhealthy, expected, limit) => {
  expect(limitOf(maxUnhealthy, expected)).toBe(limit);
});

it('leaves a Machine that no set would replace, and does nothing while paused', () => {
  const [owned] = given(1);
  story.removeNode(story.run(story.apply(machine('alone'))).name);
  expect(heal()).toEqual([]);
  silence(owned);
  story.now += 6 * MINUTE;
  story.commit(check, [event('annotationsChanged', { set: { 'cluster.x-k8s.io/paused': '' }, removed: [] })]);
  expect([decide().events, story.proposed]).toEqual([undefined, []]);
});

it('does nothing during an outage, and gives Nodes time to report after it (P6)', () => {
  const [quiet, late] = given(3, {}, 1);
  silence(quiet);
  story.contact({ type: 'lost', message: 'refused' });
  story.now += 60 * MINUTE;
  expect([decide().events, story.proposed]).toEqual([undefined, []]);
  expect(status().conditions).toMatchObject([{ status: 'False', reason: 'ClusterUnavailable' }]);

  story.contact({ type: 'reached', uid: 'ours' });
  expect(heal()).toEqual([]);
  story.putNode(quiet.name);
  story.run(late);
  story.now += 5 * MINUTE;
  expect(heal()).toHaveLength(1);
});

describe('F13: replacements that never join', () => {
  function sixHours() {
    const healthy = given(4, {}, 1)[0];
    const minutes = [];
    for (let minute = 1; minute <= 360; minute++) {
      story.now += MINUTE;
      if (heal().length > 0) minutes.push(minute);
      fill();
    }
    return { healthy, minutes };
  }

  it('slow down, with a condition, and the healthy Machine is untouched', () => {
    const { healthy, minutes } = sixHours();
    expect(minutes).toEqual([10, 30, 60, 110, 200]);
    expect(members()).toContainEqual(healthy);
    expect(status().conditions[1]).toMatchObject({
      type: 'RemediationBackingOff',
      message: expect.stringContaining('pool'),
    });
  });

  it('resume when the template is mended', () => {
    sixHours();
    story.apply(
      machineSet('pool', {
        replicas: 4,
        providerSpec: awsProviderSpec({ userDataSecret: { name: 'mended' } }),
      }),
    );
    expect(heal()).toHaveLength(3);
    expect(status().conditions).toHaveLength(1);
  });

  it('resume when one becomes ready', () => {
    sixHours();
    story.run(members().at(-1));
    expect(types(decide().events)).toEqual(['replacementsRecovered']);
    expect(heal()).toHaveLength(2);
  });
});

it('starts nodeStartupTimeout when the wait for a Network ends', () => {
  const [waiting] = given(1, { nodeStartupTimeout: '10m' }, 0);
  story.commit(waiting, [networkEvent('networkAwaited', { phase: 'Provisioning' })]);
  story.now += 60 * MINUTE;
  expect(heal()).toEqual([]);
  story.commit(waiting, [networkEvent('networkWaitEnded', {})]);
  story.now += 10 * MINUTE - 1;
  expect(heal()).toEqual([]);
  story.now += 1;
  expect(heal()).toEqual([waiting.name]);
});

it("leaves the doctor's trial Machine out of its counts, so one that never joins stops no repair", () => {
  const [dead] = given(3, { selector: {}, maxUnhealthy: 1 });
  story.apply(machine('doctor-1', { annotations: { 'drover.dev/trial': '1h' } }));
  story.now += 20 * MINUTE;
  silence(dead);
  story.now += 6 * MINUTE;
  expect(heal()).toEqual([dead.name]);
});
