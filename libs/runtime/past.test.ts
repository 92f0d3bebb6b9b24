import { expect, it } from 'vitest';
import { Commit } from '../gen/drover/v1/log.js';
import { Fleet } from '../model/fleet/fleet.js';
import { Past } from './past.js';

it('spends no replay on callers who have left, as those of a dragged slider have', async () => {
  const left = new AbortController();
  const read = [];
  async function* replay() {
    for (const sequence of [1, 2, 3]) {
      read.push(sequence);
      left.abort();
      const object = { kind: 'Machine', namespace: 'a', name: 'a', uid: 'a' };
      yield { sequence, commit: Commit.create({ object, time: sequence }) };
    }
  }
  const past = new Past(new Fleet(), replay, () => 100);
  const asked = [past.at(10, left.signal), past.at(11, left.signal), past.at(12, left.signal), past.at(13)];
  const outcomes = (await Promise.allSettled(asked)).map(({ status }) => status);
  expect(outcomes).toEqual(['rejected', 'rejected', 'rejected', 'fulfilled']);
  expect(read).toEqual([1, 1, 2, 3]);
});
