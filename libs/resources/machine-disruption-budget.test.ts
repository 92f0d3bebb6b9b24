import { expect, it } from 'vitest';
import { Report } from '../schema/report.js';
import { admitBudgetSpec } from './machine-disruption-budget.js';

function admit(limit) {
  const report = new Report(true);
  const spec = admitBudgetSpec({ limits: [{ maxDisrupted: 1, ...limit }] }, report);
  const lines = (findings) => findings.map(({ path, message }) => `${path.slice(2).join('.')}: ${message}`);
  return { spec, errors: lines(report.errors), warnings: lines(report.warnings) };
}

const daily = { schedule: '0 8 * * *', duration: '1h' };

it.each([
  { maxDisrupted: 0 },
  { maxDisrupted: '3' },
  { maxDisrupted: '100%', reasons: ['Deletion', 'Drift'] },
  { schedule: '0 8 * MAR MON-THU', duration: '1h30m', timeZone: 'America/Argentina/Buenos_Aires' },
  { ...daily, timeZone: 'UTC' },
])('takes %j', (limit) => {
  expect(admit(limit)).toEqual({
    spec: { selector: {}, limits: [{ maxDisrupted: 1, ...limit }] },
    errors: [],
    warnings: [],
  });
});

it.each([
  ...[-1, 1.5, '101%', '2.5%', '-5%', 'two', '', undefined].map((maxDisrupted) => [
    { maxDisrupted },
    /^maxDisrupted: must be a whole number/,
  ]),
  [{ reasons: ['Drifted'] }, /^reasons.0: .*Drift/],
  [{ reasons: [] }, /^reasons: must name a reason/],
  ...['0 8 * *', '0 0 8 * * *', '@daily', '', 'CRON_TZ=UTC 0 8 * * *'].map((schedule) => [
    { ...daily, schedule },
    /^schedule: must have five fields/,
  ]),
  [{ ...daily, schedule: '0 25 * * *' }, /^schedule: .*25.*0-23/],
  [{ ...daily, schedule: '0 0 30 2 *' }, /^schedule: .*ever fires/],
  [{ ...daily, schedule: 'H 8 * * *' }, /^schedule: must not have H/],
  ...['2d', '0', '30s', '-1h', '9000h'].map((duration) => [
    { ...daily, duration },
    /^duration: must be from/,
  ]),
  ...['Europe/Zurch', 'BST', '+02:00', 'local', ''].map((timeZone) => [
    { ...daily, timeZone },
    /^timeZone: must be UTC or a zone/,
  ]),
  [{ schedule: '0 8 * * *' }, /^duration: is required with a schedule/],
  [{ duration: '1h' }, /^schedule: is required with a duration/],
  [{ timeZone: 'Europe/Zurich' }, /^schedule: is required with a timeZone/],
])('refuses %j', (limit, cause) => {
  expect(admit(limit).errors).toEqual([expect.stringMatching(cause)]);
});

it('warns that an interruption never waits', () => {
  const { errors, warnings } = admit({ reasons: ['Drift', 'Interruption'] });
  expect([errors, warnings]).toEqual([
    [],
    [expect.stringMatching(/^reasons.1: an Interruption never waits/)],
  ]);
});
