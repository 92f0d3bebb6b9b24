// `npm run record:log`: records data folders and backups of this version from a real stack.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { scan } from '../../libs/eventlog/scan.js';
import { LOG } from '../../libs/eventlog/streams.js';
import { AZURE, CLOUDS, withClouds } from '../support/clouds.js';
import { healthCheck, infrastructure, machine, machineSet, startStack, until } from '../support/index.js';
import { ROOT } from '../support/processes.js';
import { backupOf, recordedStores, saveStore, servedObjects } from './stores.js';

const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const SERVICES = ['machine-controller', 'metrics', 'aws-actuator', 'azure-actuator'] as const;
/** Snapshots come faster than commits age, so an older one lies among the commits that are kept. */
const COMPACTING = { DROVER_HISTORY_RETENTION: '15s', DROVER_COMPACT_EVERY: '3s' };
const PATIENCE = { timeoutMs: 120_000, intervalMs: 500 };

it('records data folders and backups', { timeout: 900_000 }, async () => {
  expect(recordedStores(), 'a release is recorded once').not.toContain(`${version}/uncompacted`);
  const stack = await startStack(withClouds(CLOUDS));
  onTestFinished(stack.stop);

  const drover = async (...args: string[]) => {
    const env = { DROVER_NATS_SERVER: process.env.DROVER_NATS_SERVER };
    const { code, stderr } = await stack.cli(args, { env });
    expect(code, stderr).toBe(0);
  };
  const stopServices = () => Promise.all(SERVICES.map((name) => stack.terminate(name)));
  const startServices = (env = {}) => Promise.all(SERVICES.map((name) => stack.start(name, env)));
  const untilMachines = (count: number) =>
    until(
      `${count} Machines with VMs`,
      async () => {
        const all = await stack.list('Machine');
        return all.length === count && all.every(({ status }) => status.phase === 'Provisioned');
      },
      PATIENCE,
    );
  const shape = async () => {
    const messages = [];
    for await (const { seq, subject } of scan(stack.bus, LOG)) messages.push({ seq, subject });
    return {
      headless: messages[0].seq > 1,
      gapped: messages.at(-1).seq - messages[0].seq >= messages.length,
      onlySnapshots: messages.every(({ subject }) => subject.startsWith('log.Snapshot.')),
    };
  };
  let edits = 0;
  const editUntilGapped = () =>
    until(
      'an older snapshot to be purged from the middle',
      async () => {
        await stack.apply(machineSet('idle', { replicas: 0, annotations: { edit: `${++edits} naïve ✓` } }));
        const { headless, gapped } = await shape();
        return headless && gapped;
      },
      PATIENCE,
    );

  /** Leaves NATS running, and the services stopped. */
  async function record(name: string, expected: object, { killed = false, backup = true } = {}) {
    const store = `${version}/${name}`;
    const objects = await servedObjects(stack.controller);
    await stopServices();
    expect(await shape(), name).toMatchObject(expected);
    await (killed ? stack.kill('nats') : stack.terminate('nats'));
    saveStore(store, stack.dataDir, objects);
    await stack.start('nats');
    await until('NATS', () => stack.logLength(), PATIENCE);
    if (backup) await drover('backup', backupOf(store));
  }

  await stack.apply(
    infrastructure(),
    healthCheck('check'),
    machineSet('idle', { replicas: 0 }),
    machineSet('pool', { replicas: 4 }),
    AZURE.machineSet('blue', { replicas: 2 }),
    machine('dotted.name'),
  );
  await untilMachines(7);
  await stack.scale('pool', 3);
  await untilMachines(6);
  await record('uncompacted', { headless: false, gapped: false });

  await startServices(COMPACTING);
  await editUntilGapped();
  await stack.scale('pool', 5);
  await untilMachines(8);
  await editUntilGapped();
  await record('compacted', { headless: true, gapped: true });

  await startServices(COMPACTING);
  await editUntilGapped();
  await record('compacted-and-killed', { headless: true, gapped: true }, { killed: true, backup: false });

  await drover('restore', backupOf(`${version}/compacted`), '--replace');
  await startServices();
  await until(
    'the confirmation',
    async () => (await stack.cli(['restore', '--confirm'])).code === 0,
    PATIENCE,
  );
  await untilMachines(8);
  await record('restored', { headless: true, gapped: true });

  await startServices(COMPACTING);
  await until('every commit to be compacted', async () => (await shape()).onlySnapshots, PATIENCE);
  await record('only-snapshots', { headless: true, onlySnapshots: true }, { backup: false });
});
