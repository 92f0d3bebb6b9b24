import { expect, test } from 'vitest';
import { keepBackingUp } from './schedule.js';

const HOUR = 3600;

/** Gives the seconds at which backups were tried. `skew` is what the clock is wrong by at each second. */
async function run(seconds: number, { skew = (_: number) => 0, fails = (_: number) => false } = {}) {
  const stopping = new AbortController();
  const [tries, reports] = [[], []];
  let elapsed = 0;
  await keepBackingUp(HOUR * 1000, {
    async backUp() {
      tries.push(elapsed);
      if (fails(elapsed)) throw new Error('no space left on device');
    },
    report: (problem) => reports.push(problem),
    now: () => Date.UTC(2027, 0, 1) + (elapsed + skew(elapsed)) * 1000,
    async sleep(ms) {
      elapsed += ms / 1000;
      if (elapsed > seconds) stopping.abort();
    },
    stop: stopping.signal,
  });
  return { tries, reports };
}

test('backs up at the start, and then at each interval', async () => {
  expect(await run(2 * HOUR)).toEqual({ tries: [0, HOUR, 2 * HOUR], reports: [] });
});

test('reports a failure, and tries again ever later until one works', async () => {
  const { tries, reports } = await run(2 * HOUR, { fails: (at) => at < 900 });
  expect(tries).toEqual([0, 5, 15, 35, 75, 155, 315, 615, 915, 915 + HOUR]);
  expect(reports).toHaveLength(8);
  expect(reports[0]).toBe('the backup failed, and is tried again in 5 s: no space left on device');
});

test.each([
  ['jumps back', (at) => (at < 100 ? 0 : -99 * HOUR), [0, 100, 100 + HOUR]],
  ['jumps ahead, as after a suspend', (at) => (at < 100 ? 0 : 99 * HOUR), [0, 100, 100 + HOUR]],
  ['is ahead for a moment', (at) => (at >= 100 && at < 115 ? 99 * HOUR : 0), [0, 100, 120, 120 + HOUR]],
  ['stands still', (at) => -at, [0, HOUR]],
])('a clock that %s holds no backup up', async (_, skew, expected) => {
  expect((await run(1.5 * HOUR, { skew })).tries).toEqual(expected);
});
