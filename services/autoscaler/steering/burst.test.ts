import { expect, it } from 'vitest';
import { pod } from '../../../libs/scheduler/objects.fixture.js';
import { ScalingStory } from '../../../test/autoscaler/story.fixture.js';
import { Burst, needOfPendingPod } from './burst.js';

function endAfterPods(times, byPrice) {
  const burst = new Burst(200);
  for (const time of times) burst.add(time, byPrice ? 'packed' : 'pending');
  return burst.endsAt(times.at(-1));
}
const everyTenth = (count) => Array.from({ length: count }, (_, index) => index * 100);

it('lets a lone pod go at once, and gathers those that follow it', () => {
  const burst = new Burst(200);
  burst.add(1000, 'pending');
  expect(burst.endsAt(1000)).toBe(1000);
  burst.close();
  burst.add(1150, 'pending');
  expect(burst.endsAt(1150)).toBe(1350);
  burst.close();
  burst.add(1400, 'pending');
  expect(burst.endsAt(1400)).toBe(1400);
});

it('holds a first pod while its ReplicaSet owes pods, for one window at most', () => {
  const burst = new Burst(200);
  burst.noteSign('web', true, 0);
  burst.add(10, 'pending');
  expect(burst.endsAt(10)).toBe(15);
  expect(burst.endsAt(210)).toBe(210);
  burst.noteSign('web', false, 20);
  expect(burst.endsAt(20)).toBe(10);
  burst.add(20, 'pending');
  expect(burst.endsAt(20)).toBe(220);
});

it('gathers the pods that take room that is kept', () => {
  const burst = new Burst(200);
  burst.add(0, 'took');
  expect(burst.endsAt(0)).toBe(200);
});

it('lets a stream wait for three windows, and by price one pod for one and a stream for 15 s', () => {
  expect(endAfterPods([0], true)).toBe(200);
  expect(endAfterPods(everyTenth(6), false)).toBe(600);
  expect(endAfterPods(everyTenth(51), true)).toBe(6000);
  expect(endAfterPods(everyTenth(150), true)).toBe(15_000);
});

it('waits by price for a pod that the scheduler has yet to see', () => {
  const [burst, next] = [new Burst(200), pod()];
  burst.notePod(undefined, next, 0);
  burst.add(0, 'packed');
  expect(burst.endsAt(1000)).toBe(1200);
  burst.notePod(next, { ...next, spec: { nodeName: 'somewhere' } }, 1100);
  expect(burst.endsAt(1200)).toBe(200);
});

it('does not wait for a ReplicaSet that has long been short of pods', () => {
  const burst = new Burst(200);
  burst.noteSign('over-quota', true, 0);
  burst.noteSign('over-quota', true, 59_000);
  burst.add(60_000, 'packed');
  expect(burst.endsAt(60_200)).toBe(60_200);
});

it.each([
  [{}, 0],
  [{ 'drover.dev/instance-types': 'c*' }, 200],
])('holds the first pod beside a set with %j for %i ms', (annotations, wait) => {
  const [story, burst] = [new ScalingStory(), new Burst(200)];
  story.addSet('pool', { annotations });
  burst.add(1000, needOfPendingPod(story.fleet));
  expect(burst.endsAt(1000)).toBe(1000 + wait);
});
