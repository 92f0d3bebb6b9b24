import { expect, it } from 'vitest';
import { machine } from '../../../test/support/manifests.js';
import { leftoversAre } from '../launch/leftovers.js';
import { Story } from '../shell/story.fixture.js';
import { clearLeftovers } from './clearer.js';

it('a Machine does not wait for the leftovers of a launch that damage has taken', async () => {
  const story = new Story();
  const ref = story.apply(machine('m'));
  story.commit(ref, [leftoversAre(['lost'])]);
  const changeMachine = async (_ref, _origin, decide) =>
    story.commit(ref, decide(story.machine(ref), story.world));
  await new Promise((resolve) => {
    const tasks = { run: (_ref, _name, work) => resolve(work()) };
    clearLeftovers({ tasks, store: { changeMachine }, fleet: story.fleet }, story.machine(ref));
  });
  expect(story.machine(ref).leftovers).toBeUndefined();
});
