import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startNats } from '../../test/support/nats.js';
import { until } from '../../test/support/until.js';
import { CallEvent } from '../gen/drover/v1/calls.js';
import { Commit, Event } from '../gen/drover/v1/log.js';
import { appender } from './append.js';
import { openBus } from './bus.js';
import { followCalls, publishCall } from './calls.js';
import { decodeCommit, FORMAT_VERSION, readCommits } from './commits.js';
import { followLog, replayLog } from './replay.js';
import { isOlder } from './server-version.js';
import { WAKE } from './streams.js';
import { consumeWakeUps, scheduleWakeUp } from './wake-ups.js';

let nats, bus, append;

beforeAll(async () => {
  nats = await startNats();
  bus = await nats.openBus();
  append = appender(bus);
});

afterAll(() => nats.stop());

const named = (name) => ({ kind: 'Machine', namespace: 'ns', name, uid: name });
const commitOn = (object, rest = {}) =>
  Commit.create({ id: randomUUID(), object, formatVersion: FORMAT_VERSION, ...rest });

it('connects again when the server has tired of waiting for the credential', async () => {
  let tries = 0;
  const front = createServer((socket) => {
    socket.on('error', () => 'the client may reset it');
    if (tries++ > 0) return void socket.pipe(connect(new URL(nats.url).port, '127.0.0.1')).pipe(socket);
    socket.write(`INFO ${JSON.stringify(bus.connection.info)}\r\n`);
    socket.once('data', () => socket.end("-ERR 'Authentication Timeout'\r\n"));
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  const url = `nats://127.0.0.1:${front.address().port}`;
  await (await openBus({ url, token: nats.token, name: 'slow', log: bus.log })).close();
  front.close();
  expect(tries).toBe(2);
});

describe('the log', () => {
  it('stores one of two appends that race on one sequence', async () => {
    const object = named('raced');
    const results = await Promise.all([1, 2].map(() => append(commitOn(object), object, 0)));
    expect(results.filter((result) => result === 'conflict')).toHaveLength(1);
    expect(await readCommits(bus, object)).toHaveLength(1);
  });

  it('keeps names with dots and wildcards apart', async () => {
    const objects = ['a.b', 'a%2Eb', 'a.*', '*', '>', 'a b', '_', ''].map(named);
    for (const object of objects) expect(await append(commitOn(object), object, 0)).not.toBe('conflict');
    for (const object of objects) {
      expect((await readCommits(bus, object)).map(({ commit }) => commit.object.name)).toEqual([object.name]);
    }
  });

  it.each([
    ['its own commit', true],
    ["another's commit", false],
  ])('finds %s in the way after a lost answer', async (_, own) => {
    const object = named(`lost-${own}`);
    let tries = 0;
    const publish = async (subject, payload, options) => {
      if (++tries > 1) return bus.js.publish(subject, payload, options);
      await bus.js.publish(subject, own ? payload : Commit.encode(commitOn(object)).finish(), options);
      throw new Error('timeout');
    };
    const result = await appender({ ...bus, js: { publish } })(commitOn(object), object, 0);
    const stored = await readCommits(bus, object);
    expect(stored).toHaveLength(1);
    expect(result).toBe(own ? stored[0].sequence : 'conflict');
  });

  it('refuses a commit that no message can hold', async () => {
    const object = named('huge');
    await expect(append(commitOn(object, { actor: 'x'.repeat(2 ** 20) }), object, 0)).rejects.toThrow(
      /more than one NATS/,
    );
  });

  it('is followed once and in order across a kill -9 of the server', async () => {
    const object = named('followed');
    const seen = [];
    const follower = followLog(
      bus,
      ({ commit, sequence }) => commit.object.name === object.name && seen.push(sequence),
    );
    const written = [];
    const writing = (async () => {
      for (let count = 0; count < 300; count++)
        written.push(await append(commitOn(object), object, written.at(-1) ?? 0));
    })();
    await until('some commits', () => written.length > 20, { intervalMs: 1 });
    await nats.kill();
    await nats.start();
    await writing;
    await follower.catchUp();
    expect(seen).toHaveLength(300);
    expect(seen).toEqual(written);
  });

  it('is followed and scanned without losing the connection, though it has 100 MB of large commits', async () => {
    const [object, own] = [named('large'), await nats.openBus()];
    let [last, reconnects] = [0, 0];
    for (let count = 0; count < 500; count++)
      last = await append(commitOn(object, { actor: 'x'.repeat(200_000) }), object, last);
    own.onReconnect(() => reconnects++);
    let [followed, scanned] = [0, 0];
    // A reader with other work leaves its socket unread for a while.
    const isLarge = ({ commit }, seen) => {
      if (commit.object.name !== object.name) return 0;
      if (seen === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
      return 1;
    };
    await followLog(own, (stored) => {
      followed += isLarge(stored, followed);
    }).catchUp();
    for await (const stored of replayLog(own)) scanned += isLarge(stored, scanned);
    await own.close();
    expect({ followed, scanned, reconnects }).toEqual({ followed: 500, scanned: 500, reconnects: 0 });
  });

  it('names a commit that it cannot read', () => {
    const newer = Commit.encode(commitOn(named('x'), { formatVersion: FORMAT_VERSION + 1 })).finish();
    expect(() => decodeCommit(newer, 7)).toThrow(/commit 7 .* newer Drover/);
    expect(decodeCommit(Uint8Array.of(10, 200), 8).losses).toEqual([{ first: 8, last: 8 }]);
  });

  it.each(['rollout', 'network', 'oversight', 'autoscaler', 'removal'])(
    'stops on a new case inside %s',
    ($case) => {
      const { kind } = Event.create({ kind: { $case, value: {} } });
      const empty = Event.encode({ kind }).finish();
      const newCase = new BinaryWriter().tag(999, WireType.LengthDelimited).string('').finish();
      const event = Buffer.concat([empty.subarray(0, -1), new BinaryWriter().bytes(newCase).finish()]);
      const commit = Commit.encode(commitOn(named('x')))
        .tag(7, WireType.LengthDelimited)
        .bytes(event)
        .finish();
      expect(() => decodeCommit(commit, 9)).toThrow(/commit 9 .* newer Drover/);
    },
  );
});

it('wakes an object when due, never early, with more than 1,000 parked and across a kill -9', async () => {
  const fired = [];
  void consumeWakeUps(bus, 'test', (object, dueAt) =>
    fired.push({ name: object.name, dueAt, at: Date.now() }),
  );
  const distant = Date.now() + 3_600_000;
  await Promise.all(
    Array.from({ length: 1100 }, (_, index) => scheduleWakeUp(bus, named(`parked-${index}`), distant)),
  );
  await scheduleWakeUp(bus, named('replaced'), distant);
  const soon = Date.now() + 300;
  await scheduleWakeUp(bus, named('replaced'), soon);
  await until('the newer wake-up', () => fired.length > 0);
  await until('its removal', async () => (await bus.manager.streams.info(WAKE)).state.messages === 1100);
  expect(fired).toMatchObject([{ name: 'replaced', dueAt: soon }]);

  const afterRestart = Date.now() + 2000;
  await scheduleWakeUp(bus, named('survivor'), afterRestart);
  await nats.kill();
  await nats.start();
  await until('the surviving wake-up', () => fired.some(({ name }) => name === 'survivor'));
  // A crash may repeat a wake-up, which is harmless.
  expect(new Set(fired.map(({ dueAt }) => dueAt))).toEqual(new Set([soon, afterRestart]));
  expect(fired.filter(({ at, dueAt }) => at < dueAt)).toEqual([]);
});

it('stores a call event once, though NATS is away and it is sent again', async () => {
  const call = CallEvent.create({ id: 'once', action: 'RunInstances', account: { provider: 'aws' } });
  await nats.kill();
  const publishing = publishCall(bus, call);
  await nats.start();
  await publishing;
  await publishCall(bus, call);
  const ids = [];
  await followCalls(bus, 0, ({ id }) => ids.push(id)).catchUp();
  expect(ids).toEqual(['once']);
});

it('compares server versions by number', () => {
  expect(['2.9.10', '2.10.3', '2.10.27', '2.11.0'].map((version) => isOlder(version, '2.10.27'))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
