import { expect, it } from 'vitest';
import { belongsTo } from './checkpoint.js';
import { emptyTally } from './tally.js';

it('a checkpoint holds only for the log and the epoch that it counted', () => {
  const saved = { ...emptyTally(), log: { logId: 'a', epoch: 1 } };
  const logs = [saved.log, { logId: 'a', epoch: 2 }, { logId: 'b', epoch: 1 }, undefined];
  expect(logs.map((log) => belongsTo(saved, log))).toEqual([true, false, false, false]);
  expect(belongsTo(emptyTally(), saved.log)).toBe(true);
});
