import { describe, expect, it } from 'vitest';
import { windowAt } from './schedule.js';

const MINUTE = 60_000;
const iso = (time) => new Date(time).toISOString().replace(':00.000', '');
const zurich = (schedule, duration) => ({ schedule, duration, timeZone: 'Europe/Zurich' });

/** The window's changes between two times, as one who follows `wakeAt` meets them. */
function changes(scheduled, from, to) {
  const found = [];
  for (let time = windowAt(scheduled, Date.parse(from)).wakeAt; time < Date.parse(to); ) {
    const { open, wakeAt } = windowAt(scheduled, time);
    expect(windowAt({ ...scheduled }, time - 1).open).toBe(!open);
    found.push(`${open ? 'opens' : 'closes'} ${iso(time)}`);
    time = wakeAt;
  }
  return found;
}

it('is always open without a schedule', () => {
  expect(windowAt({}, 0)).toEqual({ open: true });
});

it('goes by UTC unless it has a zone', () => {
  expect(changes({ schedule: '0 8 * * 1-5', duration: '10h' }, '2027-01-08', '2027-01-11T09:00Z')).toEqual([
    'opens 2027-01-08T08:00Z',
    'closes 2027-01-08T18:00Z',
    'opens 2027-01-11T08:00Z',
  ]);
});

describe('when the clocks change', () => {
  it.each([
    ['spring', zurich('0 8 * * *', '10h'), '2027-03-27', '2027-03-28', ['07', '17', '06', '16']],
    ['autumn', zurich('0 8 * * *', '10h'), '2027-10-30', '2027-10-31', ['06', '16', '07', '17']],
    [
      "New York's spring",
      { schedule: '0 8 * * *', duration: '10h', timeZone: 'America/New_York' },
      '2027-03-13',
      '2027-03-14',
      ['13', '23', '12', '22'],
    ],
  ])('keeps office hours across %s', (_, scheduled, before, after, hours) => {
    expect(changes(scheduled, `${before}T01:00Z`, `${after}T23:59Z`)).toEqual([
      `opens ${before}T${hours[0]}:00Z`,
      `closes ${before}T${hours[1]}:00Z`,
      `opens ${after}T${hours[2]}:00Z`,
      `closes ${after}T${hours[3]}:00Z`,
    ]);
  });

  it('lasts its duration in elapsed time', () => {
    expect(changes(zurich('0 22 * * 6', '8h'), '2027-03-27', '2027-03-29')).toEqual([
      'opens 2027-03-27T21:00Z',
      'closes 2027-03-28T05:00Z',
    ]);
  });

  it.each([
    ['a skipped time an hour later', '30 2 * * *', '2027-03-28', ['01:30']],
    ['a repeated time once', '30 2 * * *', '2027-10-31', ['00:30']],
    [
      'the times around a repeated hour',
      '0,30 2,3 * * *',
      '2027-10-31',
      ['00:00', '00:30', '02:00', '02:30'],
    ],
    ['an hourly schedule in both hours', '30 * * * *', '2027-10-31', ['00:30', '01:30', '02:30']],
  ])('fires %s, whenever it is first asked', (_, schedule, day, times) => {
    const starts = times.map((time) => Date.parse(`${day}T${time}Z`));
    for (let time = Date.parse(day); time < Date.parse(`${day}T03:00Z`); time += 5 * MINUTE) {
      const open = starts.some((start) => start <= time && time < start + 20 * MINUTE);
      expect(windowAt(zurich(schedule, '20m'), time).open, iso(time)).toBe(open);
    }
  });
});

it('joins windows that touch', () => {
  expect(changes({ schedule: '0 0 * * 6,0', duration: '24h' }, '2027-01-08', '2027-01-12')).toEqual([
    'opens 2027-01-09T00:00Z',
    'closes 2027-01-11T00:00Z',
  ]);
});

it('names no end for a window that never closes', () => {
  const now = Date.parse('2027-01-08');
  const { open, until, wakeAt } = windowAt({ schedule: '* * * * *', duration: '1h' }, now);
  expect([open, until, wakeAt > now]).toEqual([true, undefined, true]);
});

it('finds a firing that is years away', () => {
  const { open, until } = windowAt(zurich('0 0 29 2 *', '24h'), Date.parse('2028-03-02'));
  expect([open, iso(until)]).toEqual([false, '2032-02-28T23:00Z']);
});
