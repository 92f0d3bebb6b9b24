import { describe, expect, test, vi } from 'vitest';
import { ResourceState } from '../../../libs/gen/drover/v1/network_actuator.js';
import { MODE } from '../../../libs/model/oversight/state.js';
import { pendingNetworkWrites } from '../../../libs/model/queries/network-steps.js';
import { withheldIn } from '../../../libs/runtime/gate.js';
import { cloudError, policy } from '../shell/story.fixture.js';
import { runNetworkEffect } from './builder.js';
import { happenings, NetworkStory, networkManifest, planned, sighting } from './network.fixture.js';
import { MAX_REPLACEMENTS } from './sightings.js';

const GRAPH = [planned('vpc'), planned('ip'), planned('nat', ['vpc', 'ip'])];
const timeout = cloudError('TRANSIENT', 'Timeout');
const single = (rest = {}) => new NetworkStory().begin([planned('nat', [], rest)]);
const oversee = (story, $case, value = {}) =>
  story.commit(MODE, [{ $case: 'oversight', value: { kind: { $case, value } } }]);

function started(rest = {}) {
  const story = single(rest);
  story.next();
  return story;
}

/** Answers each look in the same way until something else is due, and gives how long that took. */
function readUntilOtherwise(story, ...sightings) {
  const began = story.now;
  for (;;) {
    const { effects, wakeAt } = story.next();
    if (effects?.[0]?.type === 'look') story.answerRead('nat', ...sightings);
    else if (wakeAt && !effects?.length) story.now = wakeAt;
    else return story.now - began;
  }
}

describe('building', () => {
  test('independent resources start in one commit, and the others wait for theirs', () => {
    const story = new NetworkStory().begin(GRAPH);
    expect(happenings(story.next().events)).toEqual(['resourceCreateStarted', 'resourceCreateStarted']);
    story.answerCreate('vpc', 'created', sighting('vpc-1'));
    story.answerCreate('ip', 'created', sighting('ip-1', 'PENDING'));
    expect(story.status.resources.map(({ state }) => state)).toEqual(['Ready', 'Pending', 'Waiting']);
    expect(story.callsWhenDue()).toEqual(['look ip']);
    story.answerRead('ip', sighting('ip-1'));
    expect(story.calls()).toEqual(['create nat']);
  });

  test("one resource's delay neither holds back nor is cut short by another's", () => {
    const story = new NetworkStory().begin(GRAPH);
    story.next();
    story.answerCreate('vpc', 'refused', cloudError('THROTTLED', 'Slow', { retryAfterMs: 9000 }));
    story.answerCreate('ip', 'refused', cloudError('QUOTA', 'AddressLimitExceeded'));
    expect(story.status).toMatchObject({
      phase: 'Provisioning',
      message: expect.stringContaining('and 1 more'),
    });
    expect(story.callsWhenDue()).toEqual(['create ip']);
    story.answerCreate('ip', 'created', sighting('ip-1'));
    expect(story.callsWhenDue()).toEqual(['create vpc']);
  });

  test('after an unclear create it looks first, and removes a duplicate that surfaces after Ready', () => {
    const story = started({ mayDuplicate: true });
    story.answerCreate('nat', 'unclear', timeout);
    expect(story.callsWhenDue()).toEqual(['look nat']);
    story.answerRead('nat');
    expect(story.calls()).toEqual(['create nat']);
    expect(story.part('nat').tokens).toHaveLength(1);
    story.answerCreate('nat', 'created', sighting('second'));
    expect(story.callsWhenDue()).toEqual(['look nat']);
    expect(story.status.phase).toBe('Ready');
    story.answerRead('nat', sighting('first'));
    expect(story.calls()).toEqual(['delete first']);
    story.answerDelete('nat', 'first');
    expect(readUntilOtherwise(story)).toBeGreaterThanOrEqual(policy.missingTimeout - policy.pendingRequeue);
    expect(story.status).toMatchObject({ phase: 'Ready', resources: [{ id: 'second', state: 'Ready' }] });
  });

  test('a failed read starts the search again', () => {
    const story = started();
    story.delete(story.ref);
    story.callsWhenDue();
    story.answerRead('nat');
    story.now += policy.missingTimeout;
    story.read('nat', { $case: 'error', value: timeout });
    expect(readUntilOtherwise(story)).toBeGreaterThanOrEqual(policy.missingTimeout);
    expect(story.network).toBeUndefined();
  });

  test('what reads never show is replaced only after the timeout', () => {
    const story = started();
    story.answerCreate('nat', 'created', sighting('nat-1', 'PENDING'));
    expect(readUntilOtherwise(story)).toBeGreaterThanOrEqual(policy.missingTimeout);
    expect(story.status.resources[0]).toMatchObject({ state: 'Replacing', reason: 'ResourceMissing' });
  });

  test('an error that may be lag gets the whole timeout again after a restart', () => {
    const story = started();
    const lag = cloudError('INVALID', 'InvalidVpcID.NotFound', { mayBeLag: true });
    story.answerCreate('nat', 'refused', lag);
    story.restartAhead();
    for (const phase of ['Provisioning', 'Failed']) {
      story.next();
      story.answerCreate('nat', 'refused', lag);
      expect(story.status.phase).toBe(phase);
      story.now += policy.missingTimeout;
    }
  });

  test('an invalid request fails the Network, but one that may be lag has to last', () => {
    const story = started();
    const lag = cloudError('INVALID', 'InvalidVpcID.NotFound', { mayBeLag: true });
    story.answerCreate('nat', 'refused', lag);
    expect(story.status.phase).toBe('Provisioning');
    story.now += policy.missingTimeout;
    // An old answer, from a controller that was paused.
    story.answerCreate('nat', 'refused', lag, story.now - policy.missingTimeout);
    expect(story.status.phase).toBe('Provisioning');
    story.now += policy.retryMax;
    story.next();
    story.answerCreate('nat', 'refused', lag);
    expect(story.status.phase).toBe('Failed');
    expect(story.next()).toEqual({ events: [], effects: [] });
  });

  test('a failed gateway is replaced a bounded number of times, and again when a user asks', () => {
    const story = started();
    const failed = { failure: cloudError('TRANSIENT', 'InternalError'), replaceable: true };
    for (let count = 0; count < MAX_REPLACEMENTS; count++) {
      story.answerCreate('nat', 'created', sighting(`nat-${count}`, 'FAILED', failed));
      expect(story.status.resources[0]).toMatchObject({ state: 'Replacing', reason: 'InternalError' });
      expect(story.calls()).toEqual([`delete nat-${count}`]);
      story.answerDelete('nat', `nat-${count}`);
      expect(story.callsWhenDue()).toEqual(['create nat']);
    }
    story.answerCreate('nat', 'created', sighting('last', 'FAILED', failed));
    expect(story.calls()).toEqual([]);
    expect(story.status).toMatchObject({
      phase: 'Failed',
      message: 'Thing test-nat: InternalError: the cloud says no',
    });

    story.apply(networkManifest({ metadata: { annotations: { 'drover.dev/retry': '1' } } }));
    expect(story.calls()).toEqual(['delete last']);
    story.answerDelete('nat', 'last');
    expect(story.build().status).toMatchObject({ phase: 'Ready', message: undefined });
    expect(story.part('nat').tokens).toHaveLength(MAX_REPLACEMENTS + 2);
  });

  describe('where a create finds the failed one under its name, after that was taken for gone', () => {
    const failure = cloudError('TRANSIENT', 'InternalError');
    function replacing() {
      const story = started();
      const [token] = story.part('nat').tokens;
      const failed = sighting('name', 'FAILED', { token, failure, replaceable: true });
      story.answerCreate('nat', 'created', failed);
      story.next();
      story.answerDelete('nat', 'name');
      story.callsWhenDue();
      return { story, failed };
    }

    test('it is deleted again, at no cost in replacements', () => {
      const { story, failed } = replacing();
      story.answerCreate('nat', 'created', failed);
      expect(story.calls()).toEqual(['delete name']);
      story.answerDelete('nat', 'name', 'notFound', {});
      expect(story.callsWhenDue()).toEqual(['create nat']);
      expect(story.part('nat').replacements).toBe(1);
    });

    test('it is left while an unanswered create may have taken the name', () => {
      const { story, failed } = replacing();
      story.answerCreate('nat', 'unclear', timeout);
      story.callsWhenDue();
      story.answerRead('nat');
      expect(story.calls()).toEqual(['create nat']);
      story.answerCreate('nat', 'created', failed);
      expect(story.part('nat')).toMatchObject({ replacements: 1, copies: [{ state: ResourceState.GONE }] });
    });
  });

  test('a new zone adds only its own resources, and a rejected one can be taken out', () => {
    const story = single().build();
    const withZones = (...zones) => story.apply(networkManifest({ zones }));
    withZones('us-east-2x', 'us-east-2a');
    expect([story.status.phase, story.calls()]).toEqual(['Provisioning', ['plan']]);
    story.plan({ $case: 'error', value: cloudError('INVALID', 'ZoneNotFound') });
    expect([story.status.phase, story.calls()]).toEqual(['Failed', []]);
    expect(() => withZones('us-east-2x')).toThrow('cannot lose us-east-2a');
    withZones('us-east-2a');
    expect(story.status.phase).toBe('Ready');

    withZones('us-east-2b', 'us-east-2a');
    story.plan({ $case: 'plan', value: { resources: [planned('nat'), planned('nat-b')] } });
    expect(story.calls()).toEqual(['create nat-b']);
  });
});

describe('deleting', () => {
  test('goes in reverse order, waits out in-use, and keeps what is borrowed', () => {
    const story = new NetworkStory().begin(GRAPH);
    story.next();
    story.answerCreate('vpc', 'created', sighting('vpc-1', 'READY', { borrowed: true }));
    story.answerCreate('ip', 'created', sighting('ip-1'));
    story.build().delete(story.ref);
    expect(story.calls()).toEqual(['delete nat-1']);
    story.answerDelete('nat', 'nat-1', 'accepted', { finished: false });
    expect(story.callsWhenDue()).toEqual(['look nat']);
    story.answerRead('nat', sighting('nat-1', 'GONE'));
    expect(story.calls()).toEqual(['delete ip-1']);
    story.answerDelete('ip', 'ip-1', 'inUse', cloudError('TRANSIENT', 'DependencyViolation'));
    expect(story.status.resources.map(({ state }) => state)).toEqual(['Kept', 'Deleting', 'Deleted']);
    expect(story.status.message).toContain('DependencyViolation');
    expect(story.callsWhenDue()).toEqual(['delete ip-1']);
    story.answerDelete('ip', 'ip-1');
    expect([story.calls(), story.network]).toEqual([[], undefined]);
  });

  test('NotFound for something new means "not yet"', () => {
    const story = single().build();
    story.delete(story.ref);
    story.next();
    story.answerDelete('nat', 'nat-1', 'notFound', {});
    expect(story.callsWhenDue()).toEqual(['delete nat-1']);
    story.now += policy.missingTimeout;
    story.answerDelete('nat', 'nat-1', 'notFound', {});
    expect([story.calls(), story.network]).toEqual([[], undefined]);
  });

  test('NotFound means "not yet" for the whole timeout after a restart', () => {
    const story = single().build();
    story.delete(story.ref);
    story.next();
    story.answerDelete('nat', 'nat-1', 'notFound', {});
    story.restartAhead();
    story.answerDelete('nat', 'nat-1', 'notFound', {});
    expect(story.callsWhenDue()).toEqual(['delete nat-1']);
    story.now += policy.missingTimeout;
    story.answerDelete('nat', 'nat-1', 'notFound', {});
    expect([story.calls(), story.network]).toEqual([[], undefined]);
  });

  test('one NotFound does not end an old resource either, since it may come from a stale read', () => {
    const story = single().build();
    story.now += policy.missingTimeout;
    story.delete(story.ref);
    story.next();
    story.answerDelete('nat', 'nat-1', 'notFound', {});
    expect(story.callsWhenDue()).toEqual(['delete nat-1']);
    story.answerDelete('nat', 'nat-1', 'notFound', {});
    expect([story.calls(), story.network]).toEqual([[], undefined]);
  });

  test('an abandoned Network goes with no call', () => {
    const manifest = networkManifest({ metadata: { annotations: { 'drover.dev/abandon': 'true' } } });
    const story = new NetworkStory().begin(GRAPH, manifest).build();
    story.delete(story.ref);
    expect([story.calls(), story.network]).toEqual([[], undefined]);
  });
});

describe('under oversight', () => {
  test('observe-only commits no intent, and reports what it would write', () => {
    const story = new NetworkStory().begin(GRAPH);
    oversee(story, 'observingStarted');
    expect(story.next()).toMatchObject({ events: [], effects: [] });
    expect(withheldIn(story.next())).toHaveLength(3);

    const built = single().build();
    oversee(built, 'observingStarted');
    built.delete(built.ref);
    expect(built.next()).toMatchObject({ events: [], effects: [] });
    expect(pendingNetworkWrites(built.network, built.fleet)).toEqual(['delete Thing test-nat (nat-1)']);
  });

  test('a restored log finds what was created after the backup', () => {
    const story = new NetworkStory().begin(GRAPH);
    oversee(story, 'logRestored', { epoch: 2 });
    story.now += 1;
    oversee(story, 'restoreConfirmed');
    expect(story.calls()).toEqual(['look vpc', 'look ip']);
    story.answerRead('vpc', sighting('vpc-1', 'READY', { token: 'unknown' }));
    story.answerRead('ip', sighting('ip-1'));
    expect(story.calls()).toEqual(['look nat']);
    story.answerRead('nat');
    expect(story.calls()).toEqual(['create nat']);
  });

  test('a search after a restore keeps the id of a dependency that has since been given up', async () => {
    const story = new NetworkStory().begin([planned('nat'), planned('route', ['nat'])]);
    story.next();
    story.answerCreate('nat', 'created', sighting('nat-1', 'PENDING'));
    oversee(story, 'logRestored', { epoch: 2 });
    story.now += 1;
    expect(story.calls()).toEqual(['look route']);
    story.answerRead('nat', sighting('nat-1', 'FAILED', { replaceable: true }));

    const readResource = vi.fn(() => ({ $case: 'seen', value: { sightings: [] } }));
    const cloud = { call: (_account, _purpose, rpc) => rpc({ readResource }) };
    const ports = { cloud, clock: { now: () => story.now }, store: { change() {} } };
    await runNetworkEffect(ports, story.network, { type: 'look', key: 'route' });
    expect(readResource.mock.calls[0][0].target.dependencyIds).toEqual({ nat: 'nat-1' });
  });
});

describe("the actuator's memo", () => {
  async function memosOfRead(story) {
    const readResource = vi.fn();
    const cloud = { call: (_account, _purpose, rpc) => rpc({ readResource }, {}) };
    const ports = { clock: { now: () => story.now }, cloud, store: { change: () => {} } };
    await runNetworkEffect(ports, story.network, { type: 'look', key: 'nat' });
    return readResource.mock.calls[0][0].memos;
  }

  test('is that of the last accepted write, whatever reads have shown since', async () => {
    const story = started();
    story.answerCreate('nat', 'created', sighting('nat-1', 'PENDING', { memo: 'create' }));
    story.answerRead('nat', sighting('nat-1'));
    expect(await memosOfRead(story)).toEqual({ 'nat-1': 'create' });
    story.delete(story.ref);
    story.next();
    story.answerDelete('nat', 'nat-1', 'accepted', { finished: false, memo: 'delete' });
    expect(await memosOfRead(story)).toEqual({ 'nat-1': 'delete' });
  });

  test("gives the cloud's reason for a delete that failed, which shows while it is tried again", () => {
    const story = single().build();
    story.delete(story.ref);
    story.next();
    story.answerDelete('nat', 'nat-1', 'accepted', { finished: false });
    expect(story.status.message).toBeUndefined();
    expect(story.callsWhenDue()).toEqual(['look nat']);
    story.answerRead('nat', sighting('nat-1', 'FAILED', { failure: cloudError('TRANSIENT', 'Stuck') }));
    expect(story.calls()).toEqual(['delete nat-1']);
    story.answerDelete('nat', 'nat-1', 'accepted', { finished: false });
    expect(story.status.resources).toMatchObject([{ state: 'Deleting', reason: 'Stuck' }]);
  });
});
