import { expect, test } from 'vitest';
import { infrastructure } from '../../../test/support/manifests.js';
import { decideInfrastructure } from './infrastructure.js';
import { NetworkStory } from './network.fixture.js';

test('a deleted Infrastructure stays until the last Network has gone', () => {
  const story = new NetworkStory().begin([]);
  const ref = story.apply(infrastructure());
  const settle = () => {
    while (
      story.fleet.get(ref) &&
      story.commit(ref, decideInfrastructure(story.fleet.get(ref).state, story.fleet)).length > 0
    );
    return story.fleet.get(ref)?.state;
  };
  settle();
  story.delete(ref);
  expect(settle().finalizers).toEqual(['drover.dev/used-by-networks']);
  story.delete(story.ref);
  story.next();
  expect(settle()).toBeUndefined();
});
