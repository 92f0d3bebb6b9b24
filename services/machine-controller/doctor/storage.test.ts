import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { CheckStatus } from '../../../libs/gen/drover/v1/check.js';
import { scheduledName } from '../../../libs/service/backup-folder.js';
import { checkBackup, checkSync } from './storage.js';

const folder = mkdtempSync(join(tmpdir(), 'drover-doctor-'));
afterAll(() => rmSync(folder, { recursive: true }));
const HOUR = 3_600_000;
const setUp = {
  natsStoreDir: '',
  natsConfigFile: join(folder, 'server.conf'),
  backupDir: folder,
  backupEvery: HOUR,
};

it.each([
  ['jetstream { sync_interval: always, max_file_store: 1TB }', CheckStatus.OK],
  ['{"jetstream": {"sync_interval": "always"}}', CheckStatus.OK],
  ['jetstream {\n  # sync_interval: always\n}', CheckStatus.FAILED],
  ['jetstream { sync_interval: "2m" }', CheckStatus.FAILED],
  ['include "store.conf"', CheckStatus.NOT_CHECKED],
])('the durability of %j is %s', async (text, status) => {
  writeFileSync(setUp.natsConfigFile, text);
  expect(await checkSync(setUp)).toMatchObject({ status });
});

it("a backup fails once two have been missed, and another log's does not count", async () => {
  const log = { logId: 'a', epoch: 1 };
  writeFileSync(join(folder, scheduledName(log, HOUR)), '');
  writeFileSync(join(folder, scheduledName({ ...log, epoch: 2 }, 4 * HOUR)), '');
  const statusAt = async (hours) => (await checkBackup(log, setUp, hours * HOUR)).status;
  expect([await statusAt(3), await statusAt(4)]).toEqual([CheckStatus.OK, CheckStatus.FAILED]);
});
