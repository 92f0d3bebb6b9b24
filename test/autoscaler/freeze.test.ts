import { expect, test } from 'vitest';
import { removalsOf } from '../../libs/model/queries/removals.js';
import { budget } from '../support/manifests.js';
import { GRACE, MINUTE, ScalingStory } from './story.fixture.js';

test('an unneeded Node stays schedulable through a freeze, at rest, and goes when it ends', () => {
  const story = new ScalingStory();
  story.addSet('a', { replicas: 2 });
  const [busy, idle] = story.join('a');
  story.addPods(1, 2, { on: busy, app: 'busy' });
  story.apply(budget('freeze', [{ maxDisrupted: 0, schedule: '0 0 * * *', duration: '10h' }]));
  for (const ms of [0, 10 * MINUTE, GRACE]) story.after(ms);
  expect(Object.values(removalsOf(story.fleet).held).map(({ machine }) => machine.name)).toEqual([idle]);

  const [{ position }, node] = [story.fleet, story.node(idle)];
  for (let steps = 0; steps < 48; steps++) story.after(10 * MINUTE);
  expect([story.fleet.position, story.node(idle), story.replicas()]).toEqual([position, node, { a: 2 }]);

  for (const ms of [Date.parse('2026-01-01T10:00Z') - story.now, GRACE]) story.after(ms);
  expect([story.nodeNames('a'), story.replicas()]).toEqual([[busy], { a: 1 }]);
});
