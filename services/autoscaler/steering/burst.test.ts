import { expect, it } from 'vitest';
import { pod } from '../../../libs/scheduler/objects.fixture.js';
import { Burst } from './burst.js';

function endAfterPods(times, byPrice) {
  const burst = new Burst(200);
  for (const time of times) burst.add(time, byPrice);
  return burst.endsAt(times.at(-1));
}
const everyTenth = (count) => Array.from({ length: count }, (_, index) => index * 100);

it('lets one pod wait for one window, and a stream for three, or by price for 15 s', () => {
  expect(endAfterPods([0], true)).toBe(200);
  expect(endAfterPods(everyTenth(6), false)).toBe(600);
  expect(endAfterPods(everyTenth(51), true)).toBe(6000);
  expect(endAfterPods(everyTenth(150), true)).toBe(15_000);
});

it('waits by price for a pod that the scheduler has yet to see', () => {
  const [burst, next] = [new Burst(200), pod()];
  burst.notePod(undefined, next, 0);
  burst.add(0, true);
  expect(burst.endsAt(1000)).toBe(1200);
  burst.notePod(next, { ...next, spec: { nodeName: 'somewhere' } }, 1100);
  expect(burst.endsAt(1200)).toBe(200);
});

it('does not wait for a ReplicaSet that has long been short of pods', () => {
  const burst = new Burst(200);
  burst.noteSign('over-quota', true, 0);
  burst.noteSign('over-quota', true, 59_000);
  burst.add(60_000, true);
  expect(burst.endsAt(60_200)).toBe(60_200);
});
