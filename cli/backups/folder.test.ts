import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scheduledBackups, scheduledName } from '../../libs/service/backup-folder.js';
import { tempDirForTest } from '../../test/support/up.js';
import { backUpAndPrune } from './folder.js';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const START = Date.UTC(2027, 0, 1);
const LOG = { logId: 'first', epoch: 1 };

function folder() {
  const dataDir = tempDirForTest();
  const backupDir = join(dataDir, 'backups');
  const turn = (now: number, rest = {}) =>
    backUpAndPrune({
      dataDir,
      backupDir,
      backupEvery: HOUR,
      backupKeepDays: 3,
      log: LOG,
      logBytes: 1000,
      now,
      write: async (path) => writeFileSync(path, 'whole'),
      ...rest,
    });
  return {
    backupDir,
    turn,
    names: () => readdirSync(backupDir).sort(),
    hoursKept: async () =>
      (await scheduledBackups(backupDir, LOG, Infinity)).map(({ takenAt }) => (takenAt - START) / HOUR),
    async hourly(from: number, count: number, rest = {}) {
      for (let hour = 0; hour < count; hour++) await turn(from + hour * HOUR, rest);
    },
  };
}

const range = (from: number, count: number) => Array.from({ length: count }, (_, index) => from + index);

test('the last 24 stay, and the first of each of the last days, in a private folder', async () => {
  const { hourly, hoursKept, backupDir } = folder();
  await hourly(START, 5 * 24);
  expect(await hoursKept()).toEqual([48, 72, ...range(96, 24)]);
  expect(statSync(backupDir).mode & 0o777).toBe(0o700);
});

test('a run of restarts displaces no earlier backup', async () => {
  const { hourly, turn, hoursKept } = folder();
  await hourly(START, 10);
  for (const step of range(1, 32)) await turn(START + 9 * HOUR + (step * HOUR) / 64);
  expect(await hoursKept()).toEqual([...range(0, 10), 9.5]);
});

test.each([
  ['ahead', 400 * DAY],
  ['back', -400 * DAY],
])('a clock that jumps %s by a year, and returns, costs no good backup', async (_, jump) => {
  const { hourly, turn, hoursKept } = folder();
  await hourly(START, 10);
  await turn(START + jump);
  await hourly(START + 10 * HOUR, 5);
  expect(await hoursKept()).toEqual(expect.arrayContaining(range(0, 15)));
});

test('backups that a wrong clock dated ahead do not take the places of true ones', async () => {
  const { hourly, hoursKept } = folder();
  await hourly(START + 400 * DAY, 72);
  await hourly(START, 24);
  expect((await hoursKept()).slice(0, 24)).toEqual(range(0, 24));
});

test.each([
  ['a new log', { logId: 'second', epoch: 1 }],
  ['a restored log', { logId: 'first', epoch: 2 }],
])('%s prunes none of the earlier one', async (_, log) => {
  const { hourly, hoursKept, names } = folder();
  await hourly(START, 10);
  await hourly(START + DAY, 5 * 24, { log });
  expect(await hoursKept()).toEqual(range(0, 10));
  expect(names()).toHaveLength(10 + 26);
});

test("only the schedule's own files go, with the drafts that it left", async () => {
  const { hourly, backupDir, names } = folder();
  const old = scheduledName(LOG, START - 9 * DAY);
  const others = [
    'drover-20200101T000000.000Z.backup',
    'drover-20200101T000000.000Z.backup.7.tmp',
    old.replace(/-\d{8}T/, '-20261399T'),
    `${old}.keep`,
    `copy-of-${old}`,
  ];
  const subfolder = scheduledName(LOG, START - 8 * DAY);
  mkdirSync(join(backupDir, subfolder), { recursive: true });
  for (const name of [...others, old, `${old}.7.tmp`]) writeFileSync(join(backupDir, name), '');
  await hourly(START, 72);
  expect(names()).toEqual(expect.arrayContaining([...others, subfolder]));
  expect(names()).toHaveLength(others.length + 1 + 26);
});

test('a backup that fails removes none', async () => {
  const { hourly, turn, names } = folder();
  await hourly(START, 72);
  const before = names();
  const write = () => Promise.reject(new Error('the log is damaged'));
  await expect(turn(START + 9 * DAY, { write, backupKeepDays: 1 })).rejects.toThrow('the log is damaged');
  expect(names()).toEqual(before);
});

test("a backup is not begun if it could fill the log's disk", async () => {
  const { turn, names } = folder();
  await expect(turn(START, { logBytes: 2 ** 60 })).rejects.toThrow('shares with the log is nearly full');
  expect(names()).toEqual([]);
});
