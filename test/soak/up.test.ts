import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { expect, onTestFinished, test } from 'vitest';
import { readEndpoints } from '../../cli/endpoints.js';
import { startOf } from '../../cli/local/claims.js';
import { writeSecret } from '../../cli/up/demo.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { readCredential } from '../../libs/service/data-dir.js';
import { awsProviderSpec, machine, machineSet } from '../support/manifests.js';
import { runDrover, runProgram } from '../support/processes.js';
import { scrape } from '../support/samples.js';
import { startSimulator, userDataDigest } from '../support/simulator.js';
import { until } from '../support/until.js';
import { launchUp, suggestedCommands, tempDirForTest } from '../support/up.js';
import { isAlive, skipWithoutNatsServer, startUp } from './up.fixture.js';

const DEMO = ['--demo', '--no-cluster'];
const EMPTY_DEMO = [...DEMO, '--no-examples'];

await skipWithoutNatsServer();

async function refusal(dataDir: string, args: string[], env = {}) {
  const up = launchUp(dataDir, args, { env });
  expect(await up.exited).toBe(1);
  expect(up.printed()).not.toMatch(/^\s+at /m);
  return up.printed();
}

test("the demo provisions its examples, its banner's commands work, and changes survive a restart", async () => {
  const dataDir = join(tempDirForTest(), `it's a "folder" $HOME`);
  const first = await startUp(dataDir, DEMO);
  await first.provisioned(7);
  expect((await scrape(first.endpoints.metrics)).map(({ name }) => name)).toContain('mapi_machine_items');

  const tried = await runProgram('/bin/sh', [
    '-c',
    suggestedCommands(first.up.printed()).replaceAll('npx drover', 'node dist/cli/main.js'),
  ]);
  expect(tried).toMatchObject({ code: 0, stdout: expect.stringContaining('demo-spot-us-east-2b') });
  await first.fleet.delete('MachineSet', 'demo-spot-us-east-2b');
  const instances = await first.provisioned(7);

  expect(await first.up.signal('SIGINT')).toBe(0);
  expect(readEndpoints(dataDir)).toBeUndefined();
  expect(Object.values(first.endpoints.pids).filter(isAlive)).toEqual([]);
  expect(readFileSync(join(dataDir, 'logs/machine-controller.log'), 'utf8')).toContain('"stopped"');

  const second = await startUp(dataDir, DEMO);
  const sets = await second.fleet.list('MachineSet');
  expect(sets.map(({ metadata, spec }) => [metadata.name, spec.replicas])).toEqual([
    ['demo-gpu-us-east-2c', 0],
    ['demo-worker-us-east-2a', 5],
    ['demo-worker-westeurope1', 2],
  ]);
  expect(await second.provisioned(7)).toEqual(instances);
  expect(await second.cloud.liveInstances()).toHaveLength(7);
  expect(await second.up.signal('SIGHUP')).toBe(0);
  expect(await refusal(dataDir, [])).toContain('holds a demo');
}, 240_000);

test('restarts each child that is killed, on the same ports', async () => {
  const { up, endpoints, fleet, provisioned } = await startUp(tempDirForTest(), EMPTY_DEMO);
  expect(await fleet.list('MachineSet')).toEqual([]);
  const { pids, ...addresses } = endpoints;
  const names = [
    'api',
    'autoscaler',
    'aws-actuator',
    'azure-actuator',
    'backups',
    'cloud-simulator',
    'machine-controller',
    'metrics',
    'nats',
  ];
  expect(Object.keys(pids).sort()).toEqual(names);

  for (const [name, pid] of Object.entries(pids)) {
    process.kill(pid, 'SIGKILL');
    await until(`a new ${name}`, () => up.endpoints().pids[name] !== pid);
    expect(up.printed()).toContain(`${name} was killed by SIGKILL`);
  }
  await until('a set to be accepted', () => fleet.apply(machineSet('after', { replicas: 2 })));
  await provisioned(2);
  await until('the metrics', () => scrape(endpoints.metrics));
  expect(up.endpoints()).toMatchObject(addresses);
  expect(Object.values(up.endpoints().pids).filter(isAlive)).toHaveLength(names.length);
  expect(await up.signal('SIGTERM')).toBe(0);
});

test('keeps its data folder and its credentials to itself, and avoids a busy port', async () => {
  const squatter = createServer((connection) => connection.destroy()).listen(4222, '127.0.0.1');
  await once(squatter, 'listening').catch(() => 'it is busy already');
  onTestFinished(() => void squatter.close());
  const dataDir = tempDirForTest();
  const { up, endpoints, fleet } = await startUp(dataDir, EMPTY_DEMO);
  expect(endpoints.nats).not.toMatch(/:4222$/);

  expect(await refusal(dataDir, EMPTY_DEMO)).toContain(`already running on ${dataDir} (pid ${up.pid})`);
  expect(up.endpoints()).toEqual(endpoints);
  expect(await fleet.list('Machine')).toEqual([]);

  await expect(connect({ servers: endpoints.nats })).rejects.toThrow(/authorization/i);
  for (const file of ['credentials/nats-token', 'credentials/grpc-token', 'nats/server.conf']) {
    expect(statSync(join(dataDir, file)).mode & 0o777).toBe(0o600);
  }
  const logs = readdirSync(join(dataDir, 'logs')).map((file) => readFileSync(join(dataDir, 'logs', file)));
  const visible = [up.printed(), JSON.stringify(endpoints), ...logs].join('\n');
  expect(visible).not.toContain(readCredential(dataDir, 'nats-token'));
  expect(visible).not.toContain(readCredential(dataDir, 'grpc-token'));
});

test('leaves nothing running after a kill -9, and the next start carries on', async () => {
  const dataDir = tempDirForTest();
  const first = await startUp(dataDir, EMPTY_DEMO);
  await first.fleet.apply(machineSet('kept'));
  const instances = await first.provisioned(1);
  await first.up.signal('SIGKILL');
  await until('the children to end', () => !Object.values(first.endpoints.pids).some(isAlive));
  expect(await runDrover(dataDir, ['get', 'machines'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Drover is not running'),
  });

  const second = await startUp(dataDir, EMPTY_DEMO);
  expect(await second.provisioned(1)).toEqual(instances);
});

test("ends an earlier run's process before it opens the store, but not a stranger with its pid", async () => {
  const dataDir = tempDirForTest();
  const [leftover = 0, stranger = 0] = [1, 2].map(() => {
    const child = spawn('sleep', ['120']);
    onTestFinished(() => void child.kill());
    return child.pid;
  });
  mkdirSync(join(dataDir, 'processes'));
  writeFileSync(join(dataDir, `processes/nats.${leftover}`), startOf(leftover) ?? '');
  for (const role of ['up', 'nats'])
    writeFileSync(join(dataDir, `processes/${role}.${stranger}`), 'long ago');

  await startUp(dataDir, EMPTY_DEMO);
  expect([isAlive(leftover), isAlive(stranger)]).toEqual([false, true]);
});

test("without --demo it uses the user's endpoint, which the demo never does", async () => {
  const users = await startSimulator();
  onTestFinished(users.stop);
  const secretsDir = tempDirForTest();
  writeSecret(secretsDir, DEFAULT_NAMESPACE, 'worker-user-data', { userData: 'my own' });
  const env = { AWS_ENDPOINT_URL: users.url, AWS_ENDPOINT_URL_EC2: users.url };
  const one = machine('one', { providerSpec: awsProviderSpec({ credentialsSecret: undefined }) });

  const demo = await startUp(tempDirForTest(), [...EMPTY_DEMO, '--secrets-dir', secretsDir], env);
  await demo.fleet.apply(one);
  await demo.provisioned(1);
  expect(JSON.stringify(await demo.cloud.instances())).toContain(userDataDigest('my own'));
  expect(await users.control.requests()).toEqual([]);
  await demo.up.signal('SIGTERM');

  const dataDir = tempDirForTest();
  const real = await startUp(dataDir, ['--secrets-dir', secretsDir], env);
  expect(real.endpoints.simulator).toBeUndefined();
  await real.fleet.apply(one);
  await real.provisioned(1);
  expect(await users.control.liveInstances()).toHaveLength(1);
  await real.up.signal('SIGTERM');
  expect(await refusal(dataDir, ['--demo'])).toContain('is used with a real cloud');
});

test.each([
  [['--resync', 'soon'], {}, 'DROVER_RESYNC (--resync) must be a duration'],
  [[], { DROVER_AWS_RATE_SCALE: '0' }, 'DROVER_AWS_RATE_SCALE (--aws-rate-scale) must be a number above 0'],
  [['--secrets-dir', '/no/such/folder'], {}, '(--secrets-dir) must be a folder'],
])('refuses %j with %j before it starts anything', async (args, env, message) => {
  const dataDir = join(tempDirForTest(), 'data');
  expect(await refusal(dataDir, ['--demo', ...args], env)).toContain(message);
  expect(existsSync(dataDir)).toBe(false);
});

test("gives up with a child's own message when it cannot start", async () => {
  const dataDir = tempDirForTest();
  const printed = await refusal(dataDir, DEMO, { DROVER_SIMULATOR_CONFIG: '{' });
  expect(printed).toMatch(
    /cloud-simulator exited with code 1 before it was ready\n.*DROVER_SIMULATOR_CONFIG/,
  );
  expect(readEndpoints(dataDir)).toBeUndefined();
  expect(readdirSync(join(dataDir, 'processes'))).toEqual([]);
});

test('stops cleanly when it is interrupted while starting', async () => {
  const dataDir = tempDirForTest();
  const up = launchUp(dataDir, ['--demo']);
  await until('the first children', () => up.printed().includes('Starting'));
  expect(await up.signal('SIGINT')).toBe(0);
  expect(readEndpoints(dataDir)).toBeUndefined();
  expect(readdirSync(join(dataDir, 'processes'))).toEqual([]);
});
