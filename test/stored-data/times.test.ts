import { expect, it } from 'vitest';
import { readImage } from '../../libs/model/fleet/image.js';
import { redateBy, timesIn } from '../../libs/model/fleet/times.js';
import { loadRecording, recordedLogs } from './recording.js';

const LONG_AGO = Date.UTC(2020, 0, 1);
const FAR_AHEAD = Date.UTC(2100, 0, 1);

/** Whatever its field is called, a number of this size is taken for a time. */
function timesByValue(value, field = '') {
  if (typeof value === 'number') return value > LONG_AGO && value < FAR_AHEAD ? [field] : [];
  return Object.entries(typeof value === 'object' ? (value ?? {}) : {}).flatMap(([key, part]) =>
    timesByValue(part, key),
  );
}

it.each(recordedLogs())('a correction of the clock reaches every time in the states of %s', (log) => {
  const { aggregates } = readImage(loadRecording(log).states);
  const moved = timesIn(aggregates)
    .filter(({ role }) => role === 'due')
    .map(({ time }) => ({ from: time, to: LONG_AGO }));
  const corrected = aggregates.map(redateBy({ forwardMs: 0, moved, through: 0 }, LONG_AGO));
  const own = (field) => !['podsCreatedUntil', 'backupTakenAt'].includes(field);
  expect(new Set(timesByValue(aggregates)).size).toBeGreaterThan(15);
  expect(new Set(timesByValue(corrected).filter(own))).toEqual(new Set());
});
