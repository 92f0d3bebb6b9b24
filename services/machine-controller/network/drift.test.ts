// Resources that are deleted by hand once the Network is ready.
import { beforeEach, describe, expect, test } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { NetworkAnnotation } from '../../../libs/resources/network.js';
import { explainNetwork } from '../advice/explain/network.js';
import { cloudError, policy } from '../shell/story.fixture.js';
import { happenings, NetworkStory, planned, sighting } from './network.fixture.js';
import { isCheckDue, onCheck } from './sightings.js';

let story: NetworkStory;

beforeEach(() => {
  story = new NetworkStory()
    .begin([
      planned('address', [], { kind: 'ElasticIp' }),
      planned('gateway', ['address'], { kind: 'NatGateway' }),
      planned('route', ['gateway'], { kind: 'Route' }),
    ])
    .build();
  story.now += policy.missingTimeout;
});

function check(key, ...sightings) {
  const result = { $case: 'seen', value: { sightings } };
  return happenings(story.commit(story.ref, onCheck(story.network, story.part(key), result, story.world)));
}

const stateOf = (key) => story.status.resources.find(({ name }) => name.endsWith(key)).state;

/** Answers its reads so until it no longer counts as missing. Gives how long that took. */
function keepReading(key, ...sightings) {
  const start = story.now;
  check(key, ...sightings);
  while (stateOf(key) === 'Missing') {
    expect(story.callsWhenDue()).toEqual([`look ${key}`]);
    story.answerRead(key, ...sightings);
  }
  return story.now - start;
}

test('a check commits nothing for what is there, in whatever state, nor when it fails', () => {
  for (const state of ['READY', 'PENDING', 'FAILED'] as const)
    expect(check('gateway', sighting('gateway-1', state))).toEqual([]);
  const failed = { $case: 'error', value: cloudError('TRANSIENT') };
  expect(onCheck(story.network, story.part('gateway'), failed, story.world)).toEqual([]);
});

test("a check finds what a late create has made, and leaves another's resource alone", () => {
  const late = sighting('address-2', 'READY', { token: story.part('address').tokens[0] });
  check('address', sighting('address-1'), late, sighting('address-3'));
  expect(story.calls()).toEqual(['delete address-2']);
});

test('nothing is checked while reads may still lag behind it, or once the Network is deleted', () => {
  const isDue = (now) => isCheckDue(story.network, story.part('route'), { ...story.world, now });
  expect([isDue(story.now - 1), isDue(story.now)]).toEqual([false, true]);
  story.delete(story.ref);
  expect(isDue(story.now)).toBe(false);
});

test('a miss shows at once, and one read that shows the resource takes it back', () => {
  check('gateway');
  expect(story.status.message).toContain('reads no longer show it');
  expect(explainNetwork(story.network, story.fleet).healthy).toBe(false);
  expect(story.callsWhenDue()).toEqual(['look gateway']);
  story.answerRead('gateway', sighting('gateway-1'));
  expect(story.status).toMatchObject({ phase: 'Ready', message: undefined });
  expect(story.next()).toEqual({ events: [], effects: [] });
});

test('a gateway is made again after the timeout with no delete, and its route follows without one', () => {
  expect(keepReading('gateway', sighting('gateway-1', 'GONE'))).toBe(policy.missingTimeout);
  expect([story.status.phase, stateOf('gateway')]).toEqual(['Provisioning', 'Replacing']);
  expect(story.callsWhenDue()).toEqual(['create gateway']);
  story.answerCreate('gateway', 'created', sighting('gateway-2'));

  expect(keepReading('route')).toBe(policy.pendingRequeue);
  expect(story.callsWhenDue()).toEqual(['create route']);
  story.answerCreate('route', 'created', sighting('route-1'));
  expect(story.calls()).toEqual([]);
  expect(story.status).toMatchObject({ phase: 'Ready', message: undefined });
});

test('an address, which would change, fails the Network until a user asks for another', () => {
  keepReading('address');
  expect(story.status).toMatchObject({
    phase: 'Failed',
    message: expect.stringContaining('ResourceDeleted'),
  });
  expect(story.next()).toEqual({ events: [], effects: [] });
  story.commit(story.ref, [
    event('annotationsChanged', { set: { [NetworkAnnotation.retry]: '1' }, removed: [] }),
  ]);
  expect(story.calls()).toEqual(['create address']);
});

test('what someone has put in its place is used, and is never removed as a duplicate', () => {
  keepReading('route', sighting('route-2'));
  expect(story.calls()).toEqual([]);
  expect([story.status.phase, story.part('route').chosenId]).toEqual(['Ready', 'route-2']);
});

test('after three replacements, Drover leaves it deleted', () => {
  for (const n of [2, 3, 4]) {
    keepReading('route');
    expect(story.callsWhenDue()).toEqual(['create route']);
    story.answerCreate('route', 'created', sighting(`route-${n}`));
    story.now += policy.missingTimeout;
  }
  keepReading('route');
  expect(stateOf('route')).toBe('Failed');
});

describe('a rule that lets traffic in', () => {
  beforeEach(() => {
    story = new NetworkStory()
      .begin([
        planned('group', [], { kind: 'SecurityGroup' }),
        planned('ssh', ['group'], { kind: 'SecurityGroupRule' }),
      ])
      .build();
    story.now += policy.missingTimeout;
  });

  test('is not opened again once someone has revoked it', () => {
    keepReading('ssh');
    expect(story.status).toMatchObject({ phase: 'Failed', message: expect.stringContaining('on purpose') });
    expect(story.next()).toEqual({ events: [], effects: [] });
  });

  test('comes back with its group', () => {
    keepReading('group');
    expect(story.callsWhenDue()).toEqual(['create group']);
    story.answerCreate('group', 'created', sighting('group-2'));
    keepReading('ssh');
    expect(story.callsWhenDue()).toEqual(['create ssh']);
  });
});
