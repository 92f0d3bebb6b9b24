// Checkpoints on a real server. Each test begins with the same log and no checkpoint.
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished, vi } from 'vitest';
import { stateOf } from '../../test/support/checkpoints.js';
import { startNats } from '../../test/support/nats.js';
import { until } from '../../test/support/until.js';
import type { Bus } from '../eventlog/bus.js';
import { isWhole, subjectFor } from '../eventlog/checkpoint-list.js';
import { FORMAT_VERSION, subjectOf } from '../eventlog/commits.js';
import { listCheckpoints, purgeCheckpoints, writeCheckpoint } from '../eventlog/fleet-checkpoints.js';
import { followLog, replayLog, suspectedLosses } from '../eventlog/replay.js';
import { FLEET_CHECKPOINTS, LOG, LOG_END_SUBJECT } from '../eventlog/streams.js';
import { Commit } from '../gen/drover/v1/log.js';
import { LogEnd } from '../gen/drover/v1/oversight_log.js';
import { event } from '../model/common/events.js';
import { Fleet } from '../model/fleet/fleet.js';
import { LOG_ITSELF, MODE, oversightEvent } from '../model/oversight/state.js';
import { foldUntil } from '../runtime/past.js';
import { Bookmark } from './bookmark.js';
import { exposeDamage, requireOnlyLosses, rethrowIfLost } from './hidden-damage.js';
import { checkpointToResume, replayUntil } from './read.js';
import { CheckpointUpkeep } from './upkeep.js';
import { CheckpointWriter } from './writer.js';

const OWNER = 'machine-controller';
const EVERY = 4;
const LENGTH = 21;
const now = () => 1_000_000;
let nats;
let bus: Bus;
let last = 0;

async function append(object, happened, id = `commit-${last + 1}`) {
  const fields = {
    id,
    time: ++last * 1000,
    formatVersion: FORMAT_VERSION,
    object,
    events: [{ kind: happened }],
  };
  await bus.js.publish(subjectOf(object), Commit.encode(Commit.create(fields)).finish(), { timeout: 30_000 });
}

const nth = (n: number) => ({ kind: 'PriceList', namespace: '', name: `list-${n}`, uid: `uid-${n}` });
const create = (id?: string) => append(nth(last + 1), event('objectCreated', { specJson: '{}' }), id);

async function makeLog(length: number, prefix = 'commit') {
  const { config } = await bus.manager.streams.info(LOG);
  await bus.manager.streams.delete(LOG);
  await bus.manager.streams.add(config);
  last = 0;
  await append(LOG_ITSELF, event('logStarted', { logId: 'one', epoch: 1 }));
  await Promise.all(Array.from({ length: length - 1 }, () => create(`${prefix}-${last + 1}`)));
}

beforeAll(async () => {
  nats = await startNats();
  bus = await nats.openBus();
});
afterAll(() => nats?.stop());
beforeEach(async () => {
  await purgeCheckpoints(bus);
  await makeLog(LENGTH);
});

/** Writes a checkpoint of the log up to that commit, and gives its name. */
async function saveAt(sequence: number, changes = {}) {
  const fleet = new Fleet();
  const bookmark = new Bookmark(fleet, now);
  for await (const stored of replayLog(bus)) {
    fleet.apply(stored);
    bookmark.note(stored);
    if (stored.sequence === sequence) break;
  }
  const [name, content] = bookmark.take(OWNER, [Buffer.from('own')]);
  await writeCheckpoint(bus, { ...name, ...changes }, content);
  return name;
}

/** A service's start. `from` is the checkpoint that it took. */
async function start() {
  const own = await nats.openBus();
  onTestFinished(own.close);
  const fleet = new Fleet();
  const writer = new CheckpointWriter({
    bus: own,
    fleet,
    owner: OWNER,
    now,
    saveOwn: () => [],
    every: EVERY,
  });
  let from: number | undefined;
  const handle = (stored) => {
    fleet.apply(stored);
    writer.saw(stored);
    if (stored.checkpoint) from = stored.sequence;
  };
  const follower = followLog(own, handle, { findCheckpoint: () => checkpointToResume(own, OWNER) });
  await follower.catchUp();
  const upkeep = new CheckpointUpkeep({
    bus: own,
    fleet,
    now,
    catchUp: () => follower.catchUp(),
    every: EVERY,
  });
  return { fleet, from, writer, upkeep, bus: own };
}

async function expectStartFrom(sequence: number | undefined) {
  const { fleet, from, bus: own } = await start();
  await own.close();
  expect(from).toBe(sequence);
  expect(stateOf(fleet)).toEqual(stateOf((await foldUntil(replayLog(bus), now())).fleet));
}

const sequences = async () => (await listCheckpoints(bus)).map(({ sequence }) => sequence);

it('starts from the newest checkpoint, or from none', async () => {
  await expectStartFrom(undefined);
  await saveAt(10);
  await saveAt(15);
  await expectStartFrom(15);
});

it.each([
  ['was cut off by a crash', (name) => purgeCheckpoints(bus, subjectFor(name, 'head'))],
  ['has lost a part', (name) => purgeCheckpoints(bus, subjectFor(name, 'fleet'))],
  ['has a head that is no JSON', (name) => bus.js.publish(subjectFor(name, 'head'), '{')],
  [
    'has other bytes than were written',
    async (name) => {
      const last_by_subj = subjectFor(name, 'head');
      const head = (await bus.manager.streams.getMessage(FLEET_CHECKPOINTS, { last_by_subj })).json();
      head.sections.own.parts = head.sections.progress.parts;
      await bus.js.publish(last_by_subj, JSON.stringify(head));
    },
  ],
])('takes the one before a checkpoint that %s', async (_, spoil) => {
  await saveAt(10);
  await spoil(await saveAt(15));
  await expectStartFrom(10);
});

it('ignores a checkpoint of another version, of another history, or beyond the end', async () => {
  await saveAt(15, { version: 'newer' });
  await expectStartFrom(undefined);
  await saveAt(10);
  await makeLog(LENGTH, 'other');
  await expectStartFrom(undefined);
  await makeLog(9);
  await expectStartFrom(undefined);
});

it.each([
  { $case: 'logDamaged', value: { losses: [{ first: 3, last: 3 }], epoch: 5 } },
  { $case: 'logRestored', value: { backupTakenAt: 1, epoch: 5 } },
])('ignores a checkpoint from before damage or a restore (%#)', async (happened) => {
  await saveAt(10);
  await append(MODE, oversightEvent(happened));
  await expectStartFrom(undefined);
});

it('reports a lost end, and then takes no checkpoint', async () => {
  await saveAt(10);
  onTestFinished(() => bus.manager.streams.purge('LOG_END'));
  await bus.js.publish(LOG_END_SUBJECT, LogEnd.encode({ sequence: LENGTH + 1, commitId: 'lost' }).finish());
  const { fleet, from } = await start();
  expect([from, fleet.losses.report]).toEqual([
    undefined,
    `the log is damaged: commit ${LENGTH + 1} is missing`,
  ]);
});

it('finds a loss after the checkpoint by the start, and one before it by the check of the whole log', async () => {
  await saveAt(10);
  expect(await suspectedLosses(bus)).toEqual([]);
  for (const n of [5, 12]) await bus.manager.streams.purge(LOG, { filter: subjectOf(nth(n)) });
  const { fleet, from } = await start();
  expect([from, fleet.losses.report]).toEqual([10, 'the log is damaged: commit 12 is missing']);
  expect(fleet.losses.unknownAmong(await suspectedLosses(bus))).toEqual([{ first: 5, last: 5 }]);
});

it('removes the checkpoints before a start if they hide damage that nobody has recorded', async () => {
  const lose = (n) => bus.manager.streams.purge(LOG, { filter: subjectOf(nth(n)) });
  await lose(3);
  const losses = [{ first: 3, last: 3 }];
  await append(MODE, oversightEvent({ $case: 'logDamaged', value: { losses, epoch: 5 } }));
  await append(MODE, oversightEvent({ $case: 'restoreConfirmed', value: {} }));
  await saveAt(last);
  await exposeDamage(bus);
  await expectStartFrom(last);

  await lose(7);
  await exposeDamage(bus);
  const { fleet, from } = await start();
  expect([from, fleet.losses.report]).toEqual([undefined, 'the log is damaged: commit 7 is missing']);
});

it('removes the checkpoints before a process ends for a loss that they hide', async () => {
  await saveAt(10);
  await rethrowIfLost(bus, new Error('timeout'));
  await bus.manager.streams.purge(LOG, { filter: subjectOf(nth(5)) });
  const { fleet, from } = await start();
  expect(from).toBe(10);
  const check = requireOnlyLosses(bus, fleet.losses).catch((error) => rethrowIfLost(bus, error));
  await expect(check).rejects.toThrow('commit 5 is missing');
  expect(await sequences()).toEqual([]);
});

it('lets two replicas write and prune at once, and keeps two to start from', async () => {
  const replicas = [await start(), await start()];
  for (const { writer } of replicas) writer.start();
  for (let round = 0; round < 4; round++) {
    for (let count = 0; count < EVERY; count++) await create();
    const isClose = (each) => isWhole(each) && last - each.sequence < EVERY;
    await until('a checkpoint', async () => (await listCheckpoints(bus)).some(isClose), { intervalMs: 10 });
    await Promise.all(replicas.map(({ upkeep }) => upkeep.prune()));
  }
  await until('the pruning', async () => {
    await replicas[0].upkeep.prune();
    return (await listCheckpoints(bus)).filter(isWhole).length === 2;
  });
  expect(last - (await start()).from).toBeLessThan(EVERY);
});

it('fills the past, and shows each time from the checkpoint before it', async () => {
  await saveAt(LENGTH);
  const { fleet, upkeep } = await start();
  await upkeep.fillHistory();
  expect(await sequences()).toEqual([4, 8, 12, 16, LENGTH]);
  for (const [time, first] of [
    [3500, 1],
    [11_999, 8],
    [12_000, 12],
  ]) {
    const read = [];
    const past = await foldUntil(replayUntil(bus, fleet)(time), time, now(), ({ sequence }) =>
      read.push(sequence),
    );
    expect(read[0]).toBe(first);
    expect(stateOf(past.fleet)).toEqual(stateOf((await foldUntil(replayLog(bus), time)).fleet));
  }
});

it('gives its room to the log when the disk is nearly full', async () => {
  await saveAt(10);
  const { upkeep, bus: own } = await start();
  vi.spyOn(own.store, 'freeBytes', 'get').mockReturnValue(2 ** 20);
  await upkeep.prune();
  expect(await sequences()).toEqual([]);
  const full = vi.spyOn(bus.store, 'freeBytes', 'get').mockReturnValue(2 ** 20);
  onTestFinished(() => full.mockRestore());
  await expect(saveAt(15)).rejects.toThrow('the disk is nearly full');
  expect(await sequences()).toEqual([]);
});
