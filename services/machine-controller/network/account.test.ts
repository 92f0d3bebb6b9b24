// A Network whose credentials come to be another account's.
import { expect, test } from 'vitest';
import { REGION } from '../../../test/support/manifests.js';
import { cloudError, policy } from '../shell/story.fixture.js';
import { runNetworkEffect } from './builder.js';
import { NetworkStory, networkManifest, planned, sighting } from './network.fixture.js';

const error = cloudError('AUTH', 'AccountChanged');
const elsewhere = { error, accountId: 'second' };
const planIn = (accountId) => ({
  $case: 'plan',
  value: { resources: [planned('vpc'), planned('ip')], accountId },
});

function started() {
  const story = new NetworkStory().begin(undefined);
  story.plan(planIn('first'));
  story.next();
  return story;
}

test('the first plan fixes the account, and every call names it', async () => {
  const story = started();
  story.apply(networkManifest({ zones: [`${REGION}a`, `${REGION}b`] }));
  story.plan(planIn('second'));
  expect(story.network.plannedZones).toHaveLength(2);
  const named = [];
  const actuator = new Proxy({}, { get: () => (request) => named.push(request.target.accountId) });
  const ports = {
    clock: { now: () => story.now },
    cloud: { call: (_account, _purpose, rpc) => rpc(actuator, {}) },
    store: { change: () => {} },
  };
  for (const type of ['create', 'look', 'delete'])
    await runNetworkEffect(ports, story.network, { type, key: 'vpc' });
  expect(named).toEqual(['first', 'first', 'first']);
});

test('a teardown waits, says why, and needs its NotFounds afresh', () => {
  const story = started();
  for (const key of ['vpc', 'ip']) story.answerCreate(key, 'created', sighting(`${key}-1`));
  story.delete(story.ref);
  for (let round = 0; round < 3; round++) {
    story.now += 10 * policy.missingTimeout;
    expect(story.calls()).toEqual(['delete vpc-1', 'delete ip-1']);
    for (const key of ['vpc', 'ip']) story.answerDelete(key, `${key}-1`, 'error', error);
  }
  story.answerDelete('ip', 'ip-1', 'notFound', {});
  expect(story.status).toMatchObject({
    accountId: 'first',
    conditions: [{ type: 'Ready', status: 'False', message: expect.stringContaining('AccountChanged') }],
    resources: [{ state: 'Deleting', reason: 'AccountChanged' }, { state: 'Deleting' }],
  });
});

test('it follows the credentials once every create is known to have made nothing', () => {
  const story = started();
  story.answerCreate('vpc', 'elsewhere', elsewhere);
  expect(story.status.accountId).toBe('first');
  story.answerCreate('ip', 'elsewhere', elsewhere);
  expect(story.status.accountId).toBe('second');
  expect(story.callsWhenDue()).toEqual(['create vpc', 'create ip']);
});

test.each([
  ['exists', (story) => story.answerCreate('ip', 'created', sighting('ip-1'))],
  ['may exist', (story) => story.answerCreate('ip', 'unclear', cloudError('TRANSIENT', 'Timeout'))],
  [
    'of the same resource may yet appear',
    (story) => {
      story.answerCreate('ip', 'refused', cloudError('AUTH', 'UnauthorizedOperation'));
      story.answerRead('vpc');
    },
  ],
])('it stays where something %s', (_, happen) => {
  const story = started();
  happen(story);
  story.answerCreate('vpc', 'elsewhere', elsewhere);
  expect(story.status).toMatchObject({ accountId: 'first', phase: 'Provisioning' });
  expect(story.status.resources[0].reason).toBe('AccountChanged');
});
