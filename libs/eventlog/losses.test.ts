import { expect, it } from 'vitest';
import { Commit } from '../gen/drover/v1/log.js';
import { Losses, standInForLosses } from './losses.js';

const oversight = ($case, value, sequence) => ({
  commit: Commit.create({ events: [{ kind: { $case: 'oversight', value: { kind: { $case, value } } } }] }),
  sequence,
});

it('allows no purge that would bring lost commits back from a snapshot', () => {
  const losses = new Losses();
  const allows = (horizon, sequence) => losses.allowPurgeBelow({ horizon: { sequence: horizon }, sequence });
  const lost = [{ first: 16, last: 35 }];
  expect(allows(34, 37)).toBe(true);

  losses.note(standInForLosses(lost, 35));
  losses.note(oversight('logDamaged', { losses: lost }, 38));
  expect([allows(15, 37), allows(34, 37)]).toEqual([false, false]);

  losses.note(oversight('restoreConfirmed', {}, 47));
  expect([allows(15, 37), allows(34, 37), allows(40, 50)]).toEqual([true, false, true]);
});
