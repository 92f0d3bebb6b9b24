import { readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { machineSet, until } from '../support/index.js';
import { runDrover } from '../support/processes.js';
import { scrape } from '../support/samples.js';
import { tempDirForTest } from '../support/up.js';
import { skipWithoutNatsServer, startUp } from './up.fixture.js';

await skipWithoutNatsServer();

const EMPTY_DEMO = ['--demo', '--no-cluster', '--no-examples'];
const PATIENCE = { timeoutMs: 60_000 };

const backupsIn = (folder: string) =>
  readdirSync(folder)
    .filter((name) => name.endsWith('.backup'))
    .sort();

async function lastBackupAt({ metrics }): Promise<number> {
  const samples = await scrape(metrics);
  return samples.find(({ name }) => name === 'drover_backup_last_success_timestamp_seconds').value * 1000;
}

const untilBackedUp = (endpoints, since: number) =>
  until('a backup', async () => (await lastBackupAt(endpoints)) >= since, PATIENCE);

test('with no setting, drover up backs up at its start and its stop, and a new log leaves the old backups', {
  timeout: 240_000,
}, async () => {
  const dataDir = tempDirForTest();
  const folder = join(dataDir, 'backups');
  async function runUntilBackedUp(work = async (_) => {}) {
    const since = Date.now();
    const running = await startUp(dataDir, EMPTY_DEMO);
    expect(running.up.printed()).toContain(folder);
    await untilBackedUp(running.endpoints, since);
    await work(running);
    expect(await running.up.signal('SIGTERM')).toBe(0);
    expect(running.up.printed()).not.toContain('failed');
  }
  await runUntilBackedUp(async ({ fleet, provisioned }) => {
    await fleet.apply(machineSet('kept', { replicas: 2 }));
    await provisioned(2);
  });
  const old = backupsIn(folder);
  expect(old).toHaveLength(2);

  rmSync(join(dataDir, 'nats'), { recursive: true });
  await runUntilBackedUp();
  expect(backupsIn(folder)).toEqual([...old, expect.any(String), expect.any(String)]);

  const newest = join(folder, old[1]);
  expect([folder, newest].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect(await runDrover(dataDir, ['restore', newest, '--replace'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Restored 1 MachineSets and 2 Machines'),
  });
});

test('a backup that fails is reported while Drover works on, and the schedule recovers', {
  timeout: 240_000,
}, async () => {
  const folder = join(tempDirForTest(), 'in the way');
  writeFileSync(folder, '');
  const flags = ['--backup-dir', folder, '--backup-every', '1s'];
  const { up, endpoints, fleet, provisioned } = await startUp(tempDirForTest(), [...EMPTY_DEMO, ...flags]);
  await until('the report', () => /backups: the backup failed.+in the way/.test(up.printed()), PATIENCE);
  await fleet.apply(machineSet('unhindered'));
  await provisioned(1);
  expect(await lastBackupAt(endpoints)).toBe(0);

  rmSync(folder);
  await untilBackedUp(endpoints, Date.now());
  await untilBackedUp(endpoints, Date.now());
  expect(backupsIn(folder).length).toBeGreaterThan(1);
});
