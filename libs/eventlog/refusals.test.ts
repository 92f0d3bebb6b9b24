// Servers that Drover refuses, and servers that refuse Drover's writes.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { JetStreamApiError } from '@nats-io/jetstream';
import { TimeoutError } from '@nats-io/transport-node';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { startNats } from '../../test/support/nats.js';
import { RefusedWrite } from '../gen/drover/v1/audit.js';
import { Commit } from '../gen/drover/v1/log.js';
import { appender } from './append.js';
import { openBus } from './bus.js';
import { FORMAT_VERSION, readCommits } from './commits.js';
import { publishRefusal } from './refused-writes.js';
import { StoreHealth } from './store-health.js';
import { ensureStreams, LOG, REFUSALS } from './streams.js';

let nats, bus;

beforeAll(async () => {
  nats = await startNats();
  bus = await nats.openBus();
});
afterAll(() => nats.stop());

const apiError = (code: number, description = 'no') =>
  new JetStreamApiError({ code: 400, err_code: code, description });

function newCommit() {
  const object = { kind: 'Machine', namespace: 'ns', name: randomUUID(), uid: 'uid' };
  return Commit.create({ id: randomUUID(), object, formatVersion: FORMAT_VERSION });
}

/** `answer` stands in for the server for as long as it gives an error. */
function appendThrough(
  answer: (tries: number) => Error | false,
  store = new StoreHealth(),
  commit = newCommit(),
) {
  let tries = 0;
  const publish = async (...message) => {
    const error = answer(++tries);
    if (error) throw error;
    return bus.js.publish(...message);
  };
  return appender({ ...bus, store, js: { publish } })(commit, commit.object, 0);
}

it.each([10164, 10167])('sends an append again after error %i', async (code) => {
  const commit = newCommit();
  const sequence = await appendThrough((tries) => tries <= 3 && apiError(code), undefined, commit);
  expect(await readCommits(bus, commit.object)).toMatchObject([{ sequence, commit: { id: commit.id } }]);
});

it('knows its own commit when that was the append which error 10164 waited for', async () => {
  const commit = newCommit();
  let tries = 0;
  const publish = async (...message) => {
    if (++tries === 1) throw new TimeoutError();
    if (tries <= 3) throw apiError(10164);
    // The first try has been replicated at last.
    await bus.js.publish(...message);
    return bus.js.publish(...message);
  };
  const sequence = await appender({ ...bus, js: { publish } })(commit, commit.object, 0);
  expect(await readCommits(bus, commit.object)).toMatchObject([{ sequence }]);
});

it("reports another machine's full disk until a write is stored", async () => {
  const store = new StoreHealth();
  const full = apiError(10077, 'write 1.blk: no space left on device');
  await expect(appendThrough(() => full, store)).rejects.toThrow(/log is full.*no space left/);
  expect(store.fault).toContain('no space left');
  expect(await store.metrics()).toContain('drover_log_writable 0');
  await appendThrough(() => false, store);
  expect(store.fault).toBeUndefined();
  expect(await store.metrics()).toContain('drover_log_writable 1');
});

it('reports writes that go unanswered for longer than an election', async () => {
  let now = 0;
  const store = new StoreHealth('', () => now);
  const faults = [];
  await appendThrough((tries) => {
    faults.push(store.fault);
    now += 6000;
    return tries <= 3 && new TimeoutError();
  }, store);
  expect(faults).toEqual([
    undefined,
    undefined,
    undefined,
    expect.stringContaining('does not answer writes'),
  ]);
  expect(store.fault).toBeUndefined();
});

it('forgets a refusal that no later write confirms', () => {
  let now = 0;
  const store = new StoreHealth('', () => now);
  store.refused('full');
  now = 29_000;
  expect(store.fault).toBe('full');
  now = 30_000;
  expect(store.fault).toBeUndefined();
});

it('refuses a server that cannot sync each write', async () => {
  const front = createServer((client) => {
    const server = connect(new URL(nats.url).port, '127.0.0.1');
    client.on('error', () => 'either may reset it').pipe(server.on('error', () => 'likewise'));
    server.on('data', (data) => client.write(`${data}`.replace(/"version":"[^"]+"/, '"version":"2.9.25"')));
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void front.close());
  const url = `nats://127.0.0.1:${front.address().port}`;
  await expect(openBus({ url, token: nats.token, name: 'old', log: bus.log })).rejects.toThrow(
    /NATS 2.9.25 cannot sync each write.*2.10.0 or later/,
  );
});

it.each([
  ['storage: memory', { storage: 'memory' }],
  ['persist_mode: async', { persist_mode: 'async' }],
])('refuses a log that was made with %s', async (words, setting) => {
  const { config } = await bus.manager.streams.info(LOG);
  const manager = { streams: { info: async () => ({ config: { ...config, ...setting } }) } };
  const setUp = { serverVersion: '2.12.0', replicas: 1, makesStreams: true, log: bus.log };
  await expect(ensureStreams(manager, setUp)).rejects.toThrow(words);
});

it('starts on a server that refuses the stream of refused writes, and makes it once that is allowed', async () => {
  await bus.manager.streams.delete(REFUSALS);
  const add = () => Promise.reject(new Error('Permissions Violation'));
  const manager = { streams: { info: (name) => bus.manager.streams.info(name), add } };
  const warnings = [];
  const setUp = { serverVersion: '2.12.0', replicas: 1, log: { warn: (text) => warnings.push(text) } };
  for (const makesStreams of [true, false]) await ensureStreams(manager, { ...setUp, makesStreams });
  expect(warnings).toEqual([expect.stringMatching(/cannot make REFUSALS.*Permissions Violation/)]);

  await publishRefusal(bus, RefusedWrite.create({ actor: 'ann' }));
  expect((await bus.manager.streams.info(REFUSALS)).state.messages).toBe(1);
});
