import { expect, it } from 'vitest';
import { lostEnd } from './log-end.js';

const END = { sequence: 259, commitId: 'last' };

/** A server that finds its last block damaged when it is read, and from then on ends at `endsAt`. */
function damaged(before: number, endsAt: number) {
  let last_seq = before;
  const getMessage = async () => {
    last_seq = endsAt;
    return null;
  };
  return { manager: { streams: { getMessage, info: async () => ({ state: { last_seq } }) } } };
}

it('finds an end that NATS drops only when it is read', async () => {
  expect(await lostEnd(damaged(259, 255), END)).toEqual({ first: 256, last: 259, commitId: 'last' });
});

it('finds an end that cannot be read, and that NATS has yet to drop', async () => {
  expect(await lostEnd(damaged(259, 259), END)).toEqual({ first: 259, last: 259, commitId: 'last' });
});

it('leaves a commit that others follow to the proof of gaps, since compaction may have taken it', async () => {
  expect(await lostEnd(damaged(300, 300), END)).toBeUndefined();
});
