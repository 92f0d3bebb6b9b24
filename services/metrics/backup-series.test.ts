import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scheduledName } from '../../libs/service/backup-folder.js';
import { tempDirForTest } from '../../test/support/up.js';
import { backupSeries } from './backup-series.js';

const LOG = { logId: 'this', epoch: 1 };
const NOW = 9000;

const valuesFor = async (backupDir: string) =>
  (await backupSeries({ backupDir, backupEvery: 60_000 }, LOG, NOW)).map(({ values }) => values[0].value);

test("the newest backup counts, but not another log's, a draft or one dated ahead", async () => {
  const folder = tempDirForTest();
  const names = [
    ...[1000, 2000, NOW + 1000].map((time) => scheduledName(LOG, time)),
    scheduledName({ ...LOG, logId: 'other' }, 3000),
    `${scheduledName(LOG, 4000)}.7.tmp`,
  ];
  for (const name of names) writeFileSync(join(folder, name), '');
  expect(await valuesFor(folder)).toEqual([2, 60]);
});

test('the time is 0 while the folder is empty or missing', async () => {
  const folder = tempDirForTest();
  expect([await valuesFor(folder), await valuesFor(join(folder, 'missing'))]).toEqual([
    [0, 60],
    [0, 60],
  ]);
});

test('there is no series where no backup is scheduled', async () => {
  expect(await valuesFor('')).toEqual([]);
});
