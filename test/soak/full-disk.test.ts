import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { openBus } from '../../libs/eventlog/bus.js';
import { replayLog } from '../../libs/eventlog/replay.js';
import { LOG } from '../../libs/eventlog/streams.js';
import { readCredential } from '../../libs/service/data-dir.js';
import { machineSet, until } from '../support/index.js';
import { ROOT, runDrover } from '../support/processes.js';
import { smallDisk } from '../support/small-disk.js';
import { launchUp } from '../support/up.js';
import { skipWithoutNatsServer, startUp } from './up.fixture.js';

const DEMO = ['--demo', '--no-cluster', '--no-examples'];
const FULL = /the disk that holds \S+ is full/;
const MIB = 2 ** 20;

await skipWithoutNatsServer();

async function busOf(url: string, dataDir: string) {
  const token = readCredential(dataDir, 'nats-token');
  const bus = await openBus({ url, token, name: 'test', log: pino({ level: 'silent' }) });
  onTestFinished(bus.close);
  return bus;
}

const scale = (dataDir: string, replicas: number) =>
  runDrover(dataDir, ['scale', 'machineset', 'pool', '--replicas', `${replicas}`]);

test('a full disk is named, loses nothing, and is recovered from', { timeout: 180_000 }, async (context) => {
  const disk = await smallDisk(context, 48);
  const dataDir = join(disk.path, 'data');
  const { up, endpoints, fleet, provisioned, cloud } = await startUp(dataDir, DEMO);
  const bus = await busOf(endpoints.nats, dataDir);
  const readyz = async () => {
    const response = await fetch(new URL('/readyz', endpoints.metrics));
    return `${response.status} ${await response.text()}`;
  };
  await fleet.apply(machineSet('pool', { replicas: 2 }));
  const before = await provisioned(2);

  // Commands keep coming while the disk fills and while NATS restarts.
  const acknowledged: string[] = [];
  let writing = true;
  const writer = (async () => {
    for (let n = 0; writing; n++) {
      await fleet.apply(machineSet(`set-${n}`, { replicas: 0 })).then(
        () => acknowledged.push(`set-${n}`),
        () => 'refused',
      );
      await sleep(50);
    }
  })();
  onTestFinished(() => {
    writing = false;
  });
  await until('some commits', () => acknowledged.length > 3);
  disk.fill();
  // As a commit does that was on its way when the disk filled up.
  await expect(bus.js.publish('log.Machine.late.late', new Uint8Array(MIB / 2))).rejects.toThrow();

  const refused = await scale(dataDir, 9);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(FULL) });
  expect(await until('/readyz', async () => /^503.*/.exec(await readyz())?.[0])).toMatch(FULL);
  await until('the terminal', () => FULL.test(up.printed()));
  expect((await fleet.get('MachineSet', 'pool')).spec.replicas).toBe(2);
  expect(up.printed()).not.toContain('restarting it');

  disk.makeRoom();
  await until('the restart', () => up.printed().includes('nats had met a full disk, which has room again'));
  await until('a command', async () => (await scale(dataDir, 3)).code === 0);
  writing = false;
  await writer;
  expect(await provisioned(3)).toEqual(expect.arrayContaining(before));
  expect(await cloud.instances()).toHaveLength(3);
  await until('/readyz', async () => (await readyz()) === '200 ok\n');

  const stored = [];
  for await (const each of replayLog(bus)) stored.push(each);
  expect(stored.map(({ sequence }) => sequence)).toEqual(stored.map((_, index) => index + 1));
  expect(stored.map(({ commit }) => commit.object.name)).toEqual(expect.arrayContaining(acknowledged));
  expect(up.printed()).not.toMatch(/majority|damaged/);
});

test('a start waits for room, and needs less of it than the store takes', async (context) => {
  const disk = await smallDisk(context, 48);
  const dataDir = join(disk.path, 'data');
  const first = await startUp(dataDir, DEMO);
  await first.fleet.apply(machineSet('pool', { replicas: 0 }));
  const bus = await busOf(first.endpoints.nats, dataDir);
  await bus.manager.streams.add({ name: 'OTHER', subjects: ['other'] });
  for (let n = 0; n < 60; n++) await bus.js.publish('other', new Uint8Array(MIB / 2));
  const { last_seq } = (await bus.manager.streams.info(LOG)).state;
  await bus.close();
  await first.up.signal('SIGINT');

  disk.fill();
  const up = launchUp(dataDir, DEMO);
  await until('the cause', () => FULL.test(up.printed()));
  disk.makeRoom();
  const { nats } = await up.ready();
  expect(await scale(dataDir, 1)).toMatchObject({ code: 0 });
  const { state } = await (await busOf(nats, dataDir)).manager.streams.info(LOG);
  expect(state.messages).toBeGreaterThan(last_seq);
});

test("Compose's script stops an unhealthy server, but only once there is room", async (context) => {
  const disk = await smallDisk(context, 8);
  let status = 200;
  let probes = 0;
  const health = createServer((_, response) => {
    probes++;
    response.writeHead(status).end();
  });
  await once(health.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void health.close());
  const script = [
    join(ROOT, 'deploy/nats/run.sh'),
    disk.inside.point,
    `http://127.0.0.1:${health.address().port}`,
  ];
  const server = spawn('nsenter', [...disk.inside.nsenter, 'sh', ...script, 'sleep', '120'], {
    stdio: 'ignore',
  });
  onTestFinished(() => void server.kill());

  await until('a first probe', () => probes > 0);
  disk.fill();
  status = 503;
  await until('more probes than a restart takes', () => probes > 5);
  expect(server.signalCode).toBeNull();
  disk.makeRoom();
  expect(await until('its end', () => server.signalCode)).toBe('SIGINT');
});
