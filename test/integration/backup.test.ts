// The file's format, and the swap of a compacted log on a real NATS server.
import { hash, randomBytes, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { encodeBackup, writeBackup } from '../../cli/backup-file/backup-file.js';
import { copyLog, copyWholeLog } from '../../cli/backup-file/copy-log.js';
import { markRestoring, replaceLog, unfinishedRestore } from '../../cli/restore/replace-log.js';
import { replayBackup, restoredEntries } from '../../cli/restore/restored-log.js';
import { appender } from '../../libs/eventlog/append.js';
import { readCommits, subjectOf } from '../../libs/eventlog/commits.js';
import { followLog, replayLog } from '../../libs/eventlog/replay.js';
import { completeSnapshots, SNAPSHOT_DATA } from '../../libs/eventlog/snapshots.js';
import { LOG, refuseUnfinishedRestore, WAKE } from '../../libs/eventlog/streams.js';
import { scheduleWakeUp } from '../../libs/eventlog/wake-ups.js';
import { Commit } from '../../libs/gen/drover/v1/log.js';
import { event } from '../../libs/model/common/events.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { isObserveOnly, versionBase } from '../../libs/model/fleet/mode.js';
import { MODE, nextEpoch } from '../../libs/model/oversight/state.js';
import { writeSnapshot } from '../../services/machine-controller/archive/compact.js';
import { MemoryLog } from '../../services/machine-controller/archive/memory-log.fixture.js';
import { backupBytes, contentOf, readBackup } from '../support/backups.js';
import { collect } from '../support/collect.js';
import { machine } from '../support/manifests.js';
import { startNats } from '../support/nats.js';
import { tempDirForTest } from '../support/up.js';

const entryOf = ({ commit, sequence }) => ({
  sequence,
  subject: subjectOf(commit.object),
  data: Buffer.from(Commit.encode(commit).finish()),
});

/** It has a gap at its head, and one where an older snapshot was. */
async function compactedBackup() {
  const log = new MemoryLog();
  log.commit({ kind: 'Log', namespace: '', name: 'log', uid: 'log' }, [
    event('logStarted', { logId: 'id', epoch: 1 }),
  ]);
  const times = ['a', 'b', 'c'].map((name) => {
    log.now += 1000;
    log.apply(machine(name));
    return log.now;
  });
  log.now += 1000;
  for (const time of times.slice(0, 2)) await log.snapshot(time);
  log.cutHead();
  log.dropOldSnapshots();
  return { takenAt: log.now, mode: 'real', entries: log.commits.map(entryOf) };
}

describe('the file', () => {
  const decode = (path, bytes) => {
    writeFileSync(path, bytes);
    return readBackup(path);
  };

  it('is refused if it is cut short or has a byte changed, in its header or its body', async () => {
    const backup = await compactedBackup();
    const [path, file] = [join(tempDirForTest(), 'file'), await backupBytes(backup)];
    expect(await decode(path, file)).toEqual(backup);
    for (let at = 0; at < file.length; at += at < 100 ? 1 : 37) {
      await expect(decode(path, file.subarray(0, at))).rejects.toThrow(
        /^is (empty|not a Drover backup|truncated)/,
      );
      const changed = Buffer.from(file);
      changed[at] ^= 1;
      await expect(decode(path, changed)).rejects.toThrow(/^is (corrupt|not a Drover backup|truncated)/);
    }
  });

  it('is refused if it, or a commit in it, is from a newer Drover', async () => {
    await expect(decode(join(tempDirForTest(), 'file'), 'drover-backup 2 whatever\n')).rejects.toThrow(
      'from a newer Drover',
    );
    const backup = await compactedBackup();
    backup.entries.push(
      entryOf({ commit: Commit.create({ object: MODE, formatVersion: 99 }), sequence: 99 }),
    );
    await expect(replayBackup(contentOf(backup))).rejects.toThrow('written by a newer Drover');
  });

  it('keeps entries of any size across the chunks in which it is written and read', async () => {
    const sizes = [1, 300_000, 7, 1_000_000, ...Array(5000).fill(100), 262_144, 3];
    const entries = sizes.map((size, index) => ({
      sequence: index + 1,
      subject: 'log.x',
      data: randomBytes(size),
    }));
    const read = await decode(
      join(tempDirForTest(), 'file'),
      await backupBytes({ takenAt: 5, mode: '', entries }),
    );
    const digests = (all) => all.map(({ sequence, data }) => `${sequence} ${hash('sha1', data)}`);
    expect(digests(read.entries)).toEqual(digests(entries));
  });

  it('replaces an earlier backup, and no other file', async () => {
    const [path, backup] = [join(tempDirForTest(), 'file'), await compactedBackup()];
    await writeBackup(path, [await backupBytes(backup)]);
    await writeBackup(path, [await backupBytes({ ...backup, mode: 'demo' })]);
    expect((await readBackup(path)).mode).toBe('demo');
    writeFileSync(path, 'kind: MachineSet');
    await expect(writeBackup(path, [await backupBytes(backup)])).rejects.toThrow(
      'it exists, and is not a backup',
    );
    expect(readFileSync(path, 'utf8')).toBe('kind: MachineSet');
  });
});

it('raises the epoch at each restore, even with a clock that is far behind', () => {
  const now = Date.UTC(2027, 0, 1);
  expect(nextEpoch([1], now + 1000)).toBeGreaterThan(nextEpoch([1], now));
  expect(nextEpoch([1, 7], 0)).toBe(8);
});

describe('on a server', () => {
  let nats, bus;

  beforeAll(async () => {
    nats = await startNats();
    bus = await nats.openBus();
  });
  afterAll(() => nats.stop());

  const sequencesOf = ({ entries }) => entries.map(({ sequence }) => sequence);

  const copied = async (copy) => sequencesOf({ entries: await collect(copy.entries()) });

  it('keeps every sequence, and holds the services off until a cut-off restore is finished', async () => {
    const backup = await compactedBackup();
    const [first, ...rest] = sequencesOf(backup);
    expect([first > 1, rest.at(-1) - first > rest.length]).toEqual([true, true]);
    const entries = await collect(restoredEntries(await replayBackup(contentOf(backup)), 5, Date.now()));
    await scheduleWakeUp(bus, MODE, 1);
    const { config } = await bus.manager.streams.info(LOG);
    await markRestoring(bus, { config: { ...config, max_bytes: 1_000_000 }, epoch: 4 });

    const dying = {
      ...bus,
      js: { publish: (...args) => bus.js.publish(...args).then(() => Promise.reject(new Error('cut'))) },
    };
    await expect(replaceLog(dying, config, entries.slice(0, 1))).rejects.toThrow('cut');
    await expect(refuseUnfinishedRestore(bus.manager)).rejects.toThrow('interrupted');
    await replaceLog(bus, (await unfinishedRestore(bus)).config, entries);
    await refuseUnfinishedRestore(bus.manager);

    await nats.kill();
    await nats.start();
    await expect
      .poll(() => bus.manager.streams.info(LOG), { timeout: 20_000 })
      .toMatchObject({ config: { max_bytes: 1_000_000 } });
    expect(await copied(await copyLog(bus))).toEqual(sequencesOf({ entries }));
    expect((await bus.manager.streams.info(WAKE)).state.messages).toBe(0);
    const fleet = new Fleet();
    for await (const stored of replayLog(bus)) fleet.apply(stored);
    expect(fleet.machines().map(({ ref }) => ref.name)).toEqual(['a', 'b', 'c']);
    expect(fleet.log()).toMatchObject({ logId: 'id', epoch: 5 });
    expect(isObserveOnly(fleet)).toBe(true);
    expect(versionBase(fleet)).toBeGreaterThan(fleet.position);
  });

  /** Gives the purge. */
  async function snapshotAll() {
    const fleet = new Fleet();
    const follower = followLog(bus, (stored) => fleet.apply(stored));
    const ports = { fleet, append: appender(bus), replay: () => replayLog(bus), newId: randomUUID };
    await appender(bus)(
      Commit.create({ object: MODE }),
      MODE,
      (await readCommits(bus, MODE)).at(-1)?.sequence ?? 0,
    );
    await writeSnapshot({ ...ports, catchUp: () => follower.catchUp(), now: Date.now }, Date.now());
    const { horizon } = completeSnapshots(await readCommits(bus, SNAPSHOT_DATA)).at(-1);
    return { horizon, purge: () => bus.manager.streams.purge(LOG, { seq: horizon.sequence + 1 }) };
  }

  it('copies again if a compaction cuts the log during the copy', async () => {
    const { horizon, purge } = await snapshotAll();
    const { streams, consumers } = bus.manager;
    const add = async (...request) => {
      await purge();
      return consumers.add(...request);
    };
    const { copy, commits } = await copyWholeLog({
      ...bus,
      manager: { streams, consumers: { add, delete: consumers.delete.bind(consumers) } },
    });
    expect((await copied(copy))[0]).toBe(horizon.sequence + 1);
    expect(commits).toBe((await streams.info(LOG)).state.messages);
  });

  it('fails if a compaction comes between the measuring and the writing', async () => {
    const { purge } = await snapshotAll();
    const { copy, header } = await copyWholeLog(bus);
    await purge();
    await expect(collect(encodeBackup(copy, header))).rejects.toThrow('compacted during the copy');
  });
});
