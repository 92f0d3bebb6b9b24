import { expect, it } from 'vitest';
import { awsProviderSpec, machineSet } from '../../../test/support/manifests.js';
import { SetStory } from './story.fixture.js';

const DEADLINE = 20 * 60_000;
const pool = (instanceType, paused, replicas?) =>
  machineSet('pool', {
    replicas,
    annotations: {
      'drover.dev/rollout-strategy': 'RollingUpdate',
      'drover.dev/rollout-paused': String(paused),
    },
    providerSpec: awsProviderSpec({ instanceType }),
  });
const sizes = (story) => story.members.map(({ spec }) => spec.providerSpec.value.instanceType).sort();

/** Three old Machines, and with `surging` one new one that has yet to launch. */
function paused(surging) {
  const story = new SetStory();
  story.apply(pool('old', false, 3));
  story.converge();
  story.apply(pool('new', !surging, 3));
  story.settleSets();
  story.apply(pool('new', true, 3));
  story.settleSets();
  return story;
}

it('starts no surge, says so, and goes on when it is resumed', () => {
  const story = paused(false);
  expect(sizes(story)).toEqual(['old', 'old', 'old']);
  expect(story.condition('RolledOut')).toMatchObject({ status: 'False', reason: 'Paused' });
  story.apply(pool('new', false, 3));
  story.converge();
  expect(sizes(story)).toEqual(['new', 'new', 'new']);
});

it('keeps the surge that it has, and takes no victim for it', () => {
  const story = paused(true);
  story.converge();
  expect(sizes(story)).toEqual(['new', 'old', 'old', 'old']);
});

it('runs no deadline, and starts it again afterwards', () => {
  const story = paused(true);
  const stallAfter = (ms) => {
    story.now += ms;
    story.settleSets();
    return story.condition('RolloutStalled')?.reason;
  };
  expect(stallAfter(3 * DEADLINE)).toBeUndefined();
  story.apply(pool('new', false, 3));
  expect([0, DEADLINE - 1, 1].map(stallAfter)).toEqual([undefined, undefined, 'DeadlineExceeded']);
});

it.each([
  [false, 2, 2],
  [false, 5, 5],
  [true, 2, 3],
  [true, 6, 6],
  [true, 0, 0],
])('is still scaled (surge: %s) to %i, with %i Machines', (surging, replicas, members) => {
  const story = paused(surging);
  story.converge();
  story.scale(replicas);
  story.converge();
  expect(story.members).toHaveLength(members);
});

it('comes down to its count when a scale-down takes the Machine that was its surge', () => {
  const story = paused(true);
  story.scale(2);
  story.settleSets();
  story.converge();
  expect(sizes(story)).toEqual(['old', 'old']);
});

it('ends if the template is reverted before any Machine has changed', () => {
  const story = paused(false);
  story.apply(pool('old', true, 3));
  story.settleSets();
  expect([story.set.rollout, story.condition('RolledOut').status]).toEqual([undefined, 'True']);
});

it("shows no stall of the template before, even before the set's next pass", () => {
  const story = paused(true);
  story.apply(pool('new', false, 3));
  story.fail(story.unlaunched[0]);
  story.settleSets();
  expect(story.condition('RolloutStalled').reason).toBe('MachineFailed');
  story.apply(pool('old', false, 3));
  expect(story.condition('RolloutStalled')).toBeUndefined();
});
