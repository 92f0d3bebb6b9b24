import { expect, it } from 'vitest';
import { Batcher } from './batcher.js';

it('flushes a batch as soon as it is complete, with no pause', async () => {
  const flushed = [];
  const stopped = { now: () => 0, sleep: () => new Promise<void>(() => {}) };
  const batcher = new Batcher(stopped, {
    maxSize: 10,
    isComplete: (_first, count) => count === 2,
    flush: async (items) => void flushed.push(items),
  });
  void batcher.add('other', 'waits');
  await Promise.all([batcher.add('key', 'a'), batcher.add('key', 'b')]);
  expect(flushed).toEqual([['a', 'b']]);
});
