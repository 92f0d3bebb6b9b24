import { expect, it } from 'vitest';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { machineSet } from '../../../test/support/manifests.js';
import { cloudError, Story } from '../shell/story.fixture.js';
import { SetEffects } from './effects.js';

it('does not ask for a capacity before a retry that was recorded after the decision', async () => {
  const story = new Story();
  const ref = story.apply(machineSet('workers'));
  const decidedOn = story.fleet.machineSet(ref);
  const retryAt = story.now + 1000;
  story.commit(ref, [event('stepFailed', { step: Step.CAPACITY, error: cloudError('THROTTLED'), retryAt })]);

  const calledAt = [];
  const tasks = [];
  const effects = new SetEffects({
    fleet: story.fleet,
    clock: { now: () => story.now },
    tasks: { run: (_object, _task, work) => tasks.push(work()) },
    store: { change: async () => {} },
    cloud: { call: async () => calledAt.push(story.now) },
  });
  for (story.now of [retryAt - 1, retryAt]) effects.run(decidedOn, { type: 'measure' });
  await Promise.all(tasks);
  expect(calledAt).toEqual([retryAt]);
});
