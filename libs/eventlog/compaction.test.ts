import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { startNats } from '../../test/support/nats.js';
import { until } from '../../test/support/until.js';
import { CallEvent } from '../gen/drover/v1/calls.js';
import { Commit } from '../gen/drover/v1/log.js';
import { appender } from './append.js';
import { publishCall, readCallsFor, readFailedLists } from './calls.js';
import { FORMAT_VERSION, readCommits, scanCommits } from './commits.js';
import { Overtaken } from './log-reader.js';
import { purgeBelow } from './purge.js';
import { followLog, replayLog } from './replay.js';
import { completeSnapshots, partsOf, SNAPSHOT_DATA } from './snapshots.js';
import { LOG } from './streams.js';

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
const write = (name, expected = 0, basis = undefined) =>
  append(commitOn(named(name), { basis }), named(name), expected);
const sequencesIn = async (commits) => {
  const all = [];
  for await (const { sequence, image } of commits) all.push(image?.data.toString() ?? sequence);
  return all;
};

const dispensable = new Map();

/** Its image is just a text that names the horizon. */
async function snapshotAt(sequence: number, partsWritten = Number.POSITIVE_INFINITY) {
  const older = await readCommits(bus, SNAPSHOT_DATA);
  for (const { sequence: first } of older) dispensable.set(first, { first, last: first });
  let last = older.at(-1)?.sequence ?? 0;
  const written = [];
  for (const part of (
    await partsOf({ version: 1, data: Buffer.from(`up to ${sequence}`) }, [...dispensable.values()], 16)
  ).slice(0, partsWritten)) {
    const events = [{ kind: { $case: 'snapshot', value: { horizon: { sequence }, part } } }];
    last = await append(commitOn(SNAPSHOT_DATA, { events }), SNAPSHOT_DATA, last);
    written.push(last);
  }
  return written;
}

const purge = async () => purgeBelow(bus, completeSnapshots(await readCommits(bus, SNAPSHOT_DATA)).at(-1));

it('begins with the newest complete snapshot, and passes over the gap of an older one', async () => {
  const [first, second, third] = [await write('a'), await write('b'), await write('c')];
  await snapshotAt(first);
  const fourth = await write('d');
  const parts = await snapshotAt(second);
  const unfinished = await snapshotAt(third, 1);
  expect(await purge()).toBe(true);
  expect(parts.length).toBeGreaterThan(1);
  expect(await sequencesIn(replayLog(bus))).toEqual([
    `up to ${second}`,
    third,
    fourth,
    ...parts,
    ...unfinished,
  ]);
});

it('appends to an emptied subject, once, also after a kill -9 of the server', async () => {
  const [early, late] = [await write('emptied'), await write('emptied-too')];
  await snapshotAt(late);
  await purge();
  const raced = await Promise.all([write('emptied', early, late), write('emptied', early, late)]);
  expect(raced.filter((result) => result === 'conflict')).toHaveLength(1);
  await nats.kill();
  await nats.start();
  expect(await write('emptied-too', late, late)).toBeGreaterThan(late);
  expect(await write('emptied', early, late)).toBe('conflict');
});

it('reuses a name that is forgotten but not yet purged, only for a writer that has read its end', async () => {
  const last = await write('forgotten');
  expect(await write('forgotten', 0, last - 1)).toBe('conflict');
  expect(await write('forgotten', 0, last)).toBe(last + 1);
});

it('does not take a commit that the server has lost for one that was compacted', async () => {
  const kept = await write('cut-short');
  expect(await write('cut-short', kept + 5, kept + 5)).toBe('conflict');
  expect(await write('never-stored', kept + 5, kept + 5)).toBe('conflict');
});

it('appends, once, to a subject whose last commit only a snapshot still holds', async () => {
  await write('cut-off');
  // The stream allows no deletion, so another subject's commit takes the sequence of the lost one.
  const lost = await write('in-its-place');
  await snapshotAt(lost);
  const raced = await Promise.all([write('cut-off', lost, lost), write('cut-off', lost, lost)]);
  expect(raced.filter((result) => result === 'conflict')).toHaveLength(1);
});

it('finds its own commit on an emptied subject after a lost answer', async () => {
  const last = await write('lost');
  await snapshotAt(last);
  await purge();
  const publish = async (...request) => {
    await bus.js.publish(...request);
    throw new Error('timeout');
  };
  const result = await appender({ ...bus, js: { publish } })(
    commitOn(named('lost'), { basis: last }),
    named('lost'),
    last,
  );
  expect(await sequencesIn(await readCommits(bus, named('lost')))).toEqual([result]);
});

it('waits for a reader in the middle of a replay, which notices if it is overtaken all the same', async () => {
  const written = await Promise.all(
    Array.from({ length: 60 }, (_, index) =>
      append(commitOn(named(`many-${index}`), { actor: 'x'.repeat(100_000) }), named(`many-${index}`), 0),
    ),
  );
  const horizon = Math.max(...written);
  const replay = replayLog(bus);
  await replay.next();
  await snapshotAt(horizon);
  expect(await purge()).toBe(false);
  await bus.manager.streams.purge(LOG, { seq: horizon + 1 });
  await expect(sequencesIn(replay)).rejects.toThrow(Overtaken);
});

it('purges nothing on a full disk', async () => {
  const sequence = await write('on-a-full-disk');
  await snapshotAt(sequence);
  const snapshot = completeSnapshots(await readCommits(bus, SNAPSHOT_DATA)).at(-1);
  expect(await purgeBelow({ ...bus, store: { checkDisk: async () => 'full' } }, snapshot)).toBe(false);
  expect(await readCommits(bus, named('on-a-full-disk'))).toHaveLength(1);
  expect(await purge()).toBe(true);
});

it('gives a follower the snapshot and what follows, and lets it go on through a later purge', async () => {
  const seen = [];
  const follower = followLog(bus, ({ sequence, image }) => seen.push(image?.data.toString() ?? sequence));
  await follower.catchUp();
  expect(seen).toEqual(await sequencesIn(replayLog(bus)));
  const before = [...seen];
  const last = await write('followed');
  const parts = await snapshotAt(last);
  await follower.catchUp();
  expect(await purge()).toBe(true);
  const next = await write('followed', last);
  await follower.catchUp();
  expect(seen).toEqual([...before, last, ...parts, next]);
});

it('reads and appends to subjects whose whole files on disk have been purged', async () => {
  const early = await write('ancient');
  await snapshotAt(early);
  const filler = named('filler');
  let last = 0;
  for (let count = 0; count < 20; count++)
    last = await append(commitOn(filler, { actor: 'x'.repeat(900_000) }), filler, last);
  const parts = await snapshotAt(last);
  await until('the purge', purge);
  expect(await sequencesIn(scanCommits(bus, named('ancient')))).toEqual([]);
  const next = await write('ancient', early, last);
  expect(await write('ancient', early, last)).toBe('conflict');
  expect(await sequencesIn(scanCommits(bus, named('ancient')))).toEqual([next]);
  expect(await sequencesIn(replayLog(bus))).toEqual([`up to ${last}`, ...parts, next]);

  const newer = await snapshotAt(last + 1);
  await until('the next purge', purge);
  expect(await sequencesIn(await readCommits(bus, SNAPSHOT_DATA))).toEqual(newer);
});

it("reads one object's calls, alone or in a batch, and the failed lists", async () => {
  const calls = {
    own: { objects: [named('web')] },
    batch: { objects: [named('web-2'), named('web')] },
    others: { objects: [named('web-2'), { ...named('web'), namespace: 'elsewhere' }] },
    list: { objects: [named('web')], purpose: 'PURPOSE_RESYNC' },
    failedList: { purpose: 'PURPOSE_RESYNC', error: { code: 'Denied' } },
  };
  for (const [startedAt, [id, call]] of Object.entries(calls).entries())
    await publishCall(bus, CallEvent.create({ id, startedAt, account: { provider: 'aws' }, ...call }));
  const ids = (found) => found.map(({ id }) => id);
  expect(ids(await readCallsFor(bus, named('web'), Date.now() - 600_000))).toEqual(['own', 'batch']);
  expect(ids(await readCallsFor(bus, named('web'), Date.now() + 600_000))).toEqual([]);
  expect(ids(await readFailedLists(bus))).toEqual(['failedList']);
});
