import { expect, it } from 'vitest';
import { ResizeOrder } from '../../libs/gen/drover/v1/scaling.js';
import { event } from '../../libs/model/common/events.js';
import { decide } from '../../services/autoscaler/decide.js';
import { decideResize } from '../../services/machine-controller/commands/resize.js';
import { ScalingStory } from './story.fixture.js';

/** As an earlier version could store it: its bounds allow far more copies than the limit does. */
function storedAboveLimit(min) {
  const story = new ScalingStory();
  const ref = story.addSet('pool', { min, max: 50_000 });
  const { template } = story.set('pool').spec;
  const metadata = { ...template.metadata, annotations: { note: 'x'.repeat(2 ** 18 - 4096) } };
  const valueJson = JSON.stringify({ ...template, metadata });
  story.commit(ref, [event('specFieldChanged', { field: 'template', valueJson })]);
  return { story, most: Math.floor(2 ** 30 / valueJson.length) };
}

it('refuses an order that would take the copies past their limit', () => {
  const { story, most } = storedAboveLimit(0);
  const set = story.set('pool');
  const growTo = (to) =>
    decideResize(set, ResizeOrder.create({ generation: set.generation, to }), story.fleet);
  expect(growTo(most).events).toEqual([event('replicasChanged', { replicas: most })]);
  expect(growTo(most + 1).refusal).toMatch(/the limit for a set is 1024 MiB/);
});

it.each([0, 40_000])('takes the limit, or a count of %i above it, for the maximum', (replicas) => {
  const { story, most } = storedAboveLimit(45_000);
  story.commit(story.set('pool').ref, [event('replicasChanged', { replicas })]);
  const [{ bounds }] = decide(story.snapshot()).clusterState.groups;
  expect(bounds).toEqual({ min: replicas || most, max: replicas || most });
});
