import { expect, it } from 'vitest';
import { CallEvent } from '../../libs/gen/drover/v1/calls.js';
import { Purpose } from '../../libs/gen/drover/v1/cloud.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { countCall, emptyTally, expire, MANY_SERIES } from './tally.js';

it.each([
  [MANY_SERIES, MANY_SERIES],
  [MANY_SERIES + 1, 0],
])('of the series of %i Machines that have lately gone, keeps %i', (gone, kept) => {
  const [tally, fleet] = [emptyTally(), new Fleet()];
  const objects = Array.from({ length: gone }, (_, at) => ({
    kind: 'Machine',
    name: `m${at}`,
    uid: `${at}`,
  }));
  const call = CallEvent.create({ purpose: Purpose.CREATE, error: { code: 'Full' }, objects, startedAt: 50 });
  countCall(tally, call, 1, fleet);
  expire(tally, fleet, 10, 100);
  expect(Object.keys(tally.machineFailures.create)).toHaveLength(kept);
  expect(tally.fleetFailures.create).toBe(gone);
});
