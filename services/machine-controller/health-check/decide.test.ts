import { beforeEach, describe, expect, it } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { networkEvent } from '../../../libs/model/network/state.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import { healthCheckView } from '../../../libs/views/health-check.js';
import { awsProviderSpec, healthCheck, machine, machineSet } from '../../../test/support/manifests.js';
import { ClusterStory } from '../cluster/nodes.fixture.js';
import { createPlanned, decideMachineSet } from '../machine-set/decide.js';
import { types } from '../shell/story.fixture.js';
import { decideHealthCheck, limitOf } from './decide.js';

const MINUTE = 60_000;

let story: ClusterStory;
let set, check;

beforeEach(() => {
  story = new ClusterStory();
});

const state = () => story.fleet.get(check).state;
const decide = (confirmed = false) => decideHealthCheck(state(), confirmed, story.world);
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

/** Runs the check as its shell would, and gives the names that it deleted. */
function heal() {
  for (;;) {
    const { events = [], effects = [] } = decide(true);
    const targets = effects[0]?.targets ?? [];
    for (const { machine: ref } of targets)
      story.commit(ref, [event('objectRemoved', { instanceReleased: false })]);
    if (!story.commit(check, events).length) return targets.map((target) => target.machine.name);
  }
}

const silence = (ref) => story.putNode(ref.name, { conditions: { Ready: 'Unknown' } });

it('remediates after the timeout, and only on a list that it has just made', () => {
  const [dead] = given(3);
  silence(dead);
  const { wakeAt } = decide();
  expect(wakeAt).toBe(story.now + 5 * MINUTE + 1000);
  expect(heal()).toEqual([]);
  expect(status()).toMatchObject({ expectedMachines: 3, currentHealthy: 2, remediationsAllowed: 2 });
  story.now = wakeAt;
  expect(decide()).toEqual({ events: [], effects: [{ type: 'confirm' }] });
  expect(heal()).toEqual([dead.name]);
  expect(state().remediations).toBe(1);
});

it.each([
  ['a deleted Node', (ref) => story.removeNode(ref.name)],
  ['a Failed Machine', (ref) => story.commit(ref, [event('machineFailed', { reason: '', message: 'gone' })])],
])('remediates %s at once', (_, harm) => {
  const [ref] = given(2);
  harm(ref);
  expect(heal()).toEqual([ref.name]);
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
  expect(decide()).toEqual({ events: [] });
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
  story.removeNode(owned.name);
  story.commit(check, [event('annotationsChanged', { set: { 'cluster.x-k8s.io/paused': '' }, removed: [] })]);
  expect(decide(true)).toEqual({});
});

it('does nothing during an outage, and gives Nodes time to report after it (P6)', () => {
  const [quiet, late] = given(3, {}, 1);
  silence(quiet);
  story.contact({ type: 'lost', message: 'refused' });
  story.now += 60 * MINUTE;
  expect(decide(true)).toEqual({});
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
