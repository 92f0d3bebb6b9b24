// Backup and restore around `drover up` itself, and a restore that is killed half-way.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { replayBackup } from '../../cli/restore/restored-log.js';
import { Commit } from '../../libs/gen/drover/v1/log.js';
import { backupBytes, contentOf, readBackup } from '../support/backups.js';
import { AWS, AZURE, CLOUDS, withClouds } from '../support/clouds.js';
import { expectOneInstanceEach, untilHeld, untilResyncs } from '../support/fleet.js';
import { machineSet, startStack, until } from '../support/index.js';
import { cleanEnv, DROVER, runDrover, runProgram } from '../support/processes.js';
import { SimulatorControl } from '../support/simulator.js';
import { launchUp, tempDirForTest } from '../support/up.js';
import { cloudWrites } from '../support/writes.js';

const DEMO = ['--demo', '--no-examples', '--no-cluster', '--pending-requeue', '200ms', '--resync', '1s'];
const env = { DROVER_NATS_SERVER: process.env.DROVER_NATS_SERVER };

async function drover(dataDir, ...args) {
  const result = await runDrover(dataDir, args, { env });
  expect(result.code, result.stderr).toBe(0);
  return result.stdout;
}

const epochIn = async (file) => (await replayBackup(contentOf(await readBackup(file)))).log.epoch;

/** The data folder's tokens and secrets that the backup holds, as they are, in JSON or in base64. */
async function secretsIn(file, dataDir) {
  const log = Buffer.concat((await readBackup(file)).entries.map(({ data }) => data));
  // The secret's name is there, so this search would find its value.
  expect(log.includes('worker-user-data')).toBe(true);
  const paths = ['credentials', 'secrets']
    .flatMap((folder) => readdirSync(join(dataDir, folder), { recursive: true, withFileTypes: true }))
    // A subscription is part of every provider id on Azure.
    .filter((entry) => entry.isFile() && entry.name !== 'azure_subscription_id')
    .map(({ parentPath, name }) => join(parentPath, name));
  expect(paths.map((path) => basename(path))).toEqual(
    expect.arrayContaining(['grpc-token', 'aws_secret_access_key', 'azure_client_secret', 'userData']),
  );
  return paths.filter((path) => {
    const value = readFileSync(path, 'utf8').trim();
    return [value, JSON.stringify(value).slice(1, -1), btoa(value)].some((form) => log.includes(form));
  });
}

it('restores a running or stopped folder over its log, into a new one, and across a kill -9', async () => {
  const [dataDir, files] = [tempDirForTest(), tempDirForTest()];
  const [running, stopped, fresh] = ['running', 'stopped', 'fresh'].map((name) => join(files, name));
  const observing = launchUp(dataDir, [...DEMO, '--observe-only']);
  const { simulator } = await observing.ready();
  await runDrover(dataDir, ['apply', '-f', '-'], {
    stdin: JSON.stringify(machineSet('pool', { replicas: 2 })),
  });
  expect(await drover(dataDir, 'withheld')).toMatch(/scale-up +MachineSet +pool +Create and launch 2 more/);
  expect(observing.printed()).toContain('observe-only');
  expect(await cloudWrites({ cloud: new SimulatorControl(simulator) })).toEqual([]);
  await observing.signal('SIGTERM');

  const first = launchUp(dataDir, DEMO);
  await first.ready();
  await drover(dataDir, 'scale', 'machineset', 'pool', '--replicas', '2', '--wait');
  await drover(dataDir, 'backup', running);
  await drover(dataDir, 'scale', 'machineset', 'pool', '--replicas', '3', '--wait');
  await first.signal('SIGTERM');
  await drover(dataDir, 'backup', stopped);
  const everything = (await readBackup(stopped)).entries;
  expect(await secretsIn(stopped, dataDir)).toEqual([]);

  writeFileSync(fresh, readFileSync(running).subarray(0, -1));
  expect((await runDrover(join(files, 'none'), ['restore', fresh])).stderr).toContain('is truncated');
  expect(existsSync(join(files, 'none'))).toBe(false);
  expect((await runDrover(dataDir, ['restore', running], { env })).stderr).toContain('give --replace');

  // Commits without events make the restore last long enough to be killed.
  const backup = await readBackup(running);
  const object = { kind: 'Account', namespace: '', name: 'padding', uid: 'padding' };
  const padding = {
    subject: 'log.Account._.padding',
    data: Commit.encode(Commit.create({ object })).finish(),
  };
  const entries = Array.from({ length: 40_000 }, (_, n) => ({
    ...padding,
    sequence: backup.entries.length + n + 1,
  }));
  writeFileSync(fresh, await backupBytes({ ...backup, entries: [...backup.entries, ...entries] }));
  const args = [DROVER, 'restore', fresh, '--replace', '--data-dir', dataDir];
  const doomed = spawn(process.execPath, args, { env: { ...cleanEnv(), ...env } });
  onTestFinished(() => doomed.kill('SIGKILL'));
  await until('the marker', () => existsSync(join(dataDir, 'nats/jetstream/$G/streams/RESTORING/meta.sum')));
  await Promise.all([once(doomed, 'exit'), doomed.kill('SIGKILL')]);
  await expect(launchUp(dataDir, DEMO).ready()).rejects.toThrow('run "drover restore" again');

  await drover(dataDir, 'restore', running);
  const aside = readdirSync(dataDir).filter((name) => name.startsWith('replaced-'));
  expect(
    await Promise.all(aside.map(async (name) => (await readBackup(join(dataDir, name))).entries)),
  ).toEqual([everything]);
  const second = launchUp(dataDir, DEMO);
  const cloud = new SimulatorControl((await second.ready()).simulator);
  expect(await drover(dataDir, 'restore', '--review')).toMatch(/stray +Instance +i-/);
  expect(await drover(dataDir, 'restore', '--confirm')).toContain('Confirmed');
  expect((await runDrover(dataDir, ['restore', '--confirm'])).stderr).toContain('no restore awaits');
  await drover(dataDir, 'scale', 'machineset', 'pool', '--replicas', '0', '--wait');
  expect(await cloud.liveInstances()).toHaveLength(1);
  await drover(dataDir, 'backup', stopped);

  const elsewhere = join(files, 'new/folder');
  await drover(elsewhere, 'restore', running);
  await drover(elsewhere, 'backup', fresh);
  expect(await epochIn(stopped)).toBeGreaterThan(await epochIn(running));
  expect(await epochIn(fresh)).toBeGreaterThan(await epochIn(stopped));
}, 300_000);

it('launches nothing twice from a backup with open launches, piped as under Compose', async () => {
  const stack = await startStack(withClouds(CLOUDS));
  onTestFinished(stack.stop);
  const holds = await Promise.all(
    CLOUDS.map(({ actions }) => stack.cloud.addFault({ kind: 'hold', action: actions.launch })),
  );
  await stack.apply(AWS.machineSet('aws', { replicas: 3 }), AZURE.machineSet('azure', { replicas: 2 }));
  for (const hold of holds) await untilHeld(stack, hold);

  // A folder with nothing but the token, and the server's address in a variable.
  const folder = tempDirForTest();
  const shell = (script) =>
    runProgram('/bin/sh', ['-ec', script, 'sh', process.execPath, DROVER, stack.dataDir], {
      cwd: folder,
      env: { ...cleanEnv(), DROVER_DATA_DIR: folder, DROVER_NATS_URL: stack.endpoints.nats },
    });
  expect(await shell('cp -r "$3/credentials" .; "$1" "$2" backup - > piped')).toMatchObject({ code: 0 });
  await stack.cloud.clearFaults();
  const before = await expectOneInstanceEach(stack, 5);
  await drover(stack.dataDir, 'backup', join(folder, 'launched'));
  expect(await secretsIn(join(folder, 'launched'), stack.dataDir)).toEqual([]);

  await Promise.all([stack.kill('machine-controller'), stack.kill('metrics')]);
  expect(await shell('"$1" "$2" restore - --replace < piped')).toMatchObject({ code: 0 });
  await stack.cloud.clearRequests();
  await stack.start('machine-controller');
  await untilResyncs(stack, 2);
  expect(await cloudWrites(stack)).toEqual([]);
  await drover(stack.dataDir, 'restore', '--confirm');
  const after = await expectOneInstanceEach(stack, 5);
  expect(after.map(({ spec }) => spec.providerID)).toEqual(before.map(({ spec }) => spec.providerID));
  expect((await cloudWrites(stack)).filter((action) => action !== 'CreateTags')).toEqual([]);
}, 300_000);
