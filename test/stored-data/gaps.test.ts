// Each commit is taken out of a compacted log in turn: a released one, and one compacted by today's code.
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { decodeCommit } from '../../libs/eventlog/commits.js';
import { readMessages } from '../../libs/eventlog/log-reader.fixture.js';
import { completeSnapshots, snapshotIn } from '../../libs/eventlog/snapshots.js';
import { Commit } from '../../libs/gen/drover/v1/log.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { readImage } from '../../libs/model/fleet/image.js';
import { isObserveOnly } from '../../libs/model/fleet/mode.js';
import { MemoryLog, served } from '../../services/machine-controller/archive/memory-log.fixture.js';
import { withheldWork } from '../../services/machine-controller/kinds.js';
import { machine } from '../support/manifests.js';
import { loadRecording } from './recording.js';

const decoded = (messages) => messages.map(({ data, seq }) => decodeCommit(data, seq));
const encoded = (commits) =>
  commits.map(({ commit, sequence }) => ({ seq: sequence, data: Commit.encode(commit).finish() }));

async function open(messages, lastSequence = 0): Promise<Fleet> {
  const fleet = new Fleet();
  for (const stored of await readMessages(messages, lastSequence)) fleet.apply(stored);
  return fleet;
}

function purged(messages) {
  const commits = decoded(messages);
  const { horizon, sequence } = completeSnapshots(commits).at(-1);
  const isOlderPart = (stored) => stored.sequence < sequence && snapshotIn(stored.commit)?.part;
  return messages.filter(({ seq }, index) => seq > horizon.sequence && !isOlderPart(commits[index]));
}

/** A quiet log that was compacted each hour, with five hours of history. */
async function hourly(compactions: number): Promise<MemoryLog> {
  const log = new MemoryLog();
  const times = [];
  for (let hour = 0; hour < compactions; hour++) {
    log.now += 1_800_000;
    if (hour % 3 !== 1) log.apply(machine(`machine-${hour}`));
    log.now += 1_800_000;
    times.push(log.now);
    log.commit({ kind: 'Account', namespace: '', name: 'idle', uid: 'idle' }, [
      { $case: 'stepRecovered', value: {} },
    ]);
    await log.snapshot(times.at(-6) ?? times[0] - 1, undefined, 2 ** 20);
    log.cutHead();
    log.dropOldSnapshots();
  }
  return log;
}

/** As the release wrote its snapshots. */
function inFormat1({ commit, sequence }) {
  const copy = Commit.decode(Commit.encode(commit).finish());
  const part = snapshotIn(copy)?.part;
  if (part) {
    const image = readImage({ version: part.imageVersion, data: gunzipSync(part.data) });
    Object.assign(part, { imageVersion: 1, data: gzipSync(JSON.stringify(image)), dispensable: [] });
  }
  return { sequence, commit: { ...copy, formatVersion: 1 } };
}

const recorded = loadRecording('0.1.0').messages.map(({ data }, index) => ({ seq: index + 1, data }));

const LOGS = {
  'a recorded log of 0.1.0': async () => recorded,
  'that log, purged': async () => purged(recorded),
  'a log with the gaps of many snapshots': async () => encoded((await hourly(12)).commits),
  'such a log in format 1': async () => encoded((await hourly(12)).commits.map(inFormat1)),
};

describe.each(Object.keys(LOGS))('%s', (name) => {
  it('is whole', async () => {
    const fleet = await open(await LOGS[name]());
    expect(fleet.losses.report).toBeUndefined();
    expect(fleet.machines().length).toBeGreaterThan(2);
  });

  it('names whichever commit is lost, holds all writes, and can still be served and reviewed', async () => {
    const messages = await LOGS[name]();
    const spare = completeSnapshots(decoded(messages))
      .slice(0, -1)
      .map(({ sequence }) => sequence);
    const { world } = new MemoryLog();
    // Where the very first is lost, a snapshot stands in for it, and an older snapshot is of no use. A long log is sampled.
    const step = Math.ceil(messages.length / 100);
    for (const { seq } of messages.filter(
      ({ seq }, index) => seq > 1 && !spare.includes(seq) && index % step === 0,
    )) {
      const fleet = await open(
        messages.filter((each) => each.seq !== seq),
        messages.at(-1).seq,
      );
      const named = fleet.losses.open.some(({ first, last }) => first <= seq && seq <= last);
      expect({ seq, named, held: isObserveOnly(fleet) }).toEqual({ seq, named: true, held: true });
      served(fleet);
      withheldWork({ ...world, fleet });
    }
  });
});

it('carries the proof of gaps in format 1 into the next snapshot', async () => {
  const log = await hourly(12);
  log.commits = log.commits.map(inFormat1);
  log.fleet = await log.restarted();
  log.apply(machine('later'));
  expect(await log.snapshot(log.now - 4 * 3_600_000)).toBeDefined();
  log.cutHead();
  log.dropOldSnapshots();
  expect(log.commits.at(-1).sequence - log.commits[0].sequence).toBeGreaterThan(log.commits.length + 2);
  expect((await log.restarted()).losses.report).toBeUndefined();
});

it("in format 1, tells a lost commit from a snapshot that was never written by the commit's successor", async () => {
  const log = await hourly(12);
  const commits = log.commits.map(inFormat1);
  const gapAfter = commits.findIndex(({ sequence }, index) => commits[index + 1].sequence > sequence + 1);
  const [messages, lost] = [encoded(commits), commits[gapAfter].sequence + 1];
  messages[gapAfter + 1].headers = new Map([['Nats-Expected-Last-Subject-Sequence', `${lost}`]]);
  expect((await open(messages)).losses.report).toBe(`the log is damaged: commit ${lost} is missing`);
});

it('does not compact a damaged log, which would hide the loss', async () => {
  const log = await hourly(2);
  log.apply(machine('lost'));
  const { sequence } = log.commits.at(-1);
  log.apply(machine('kept'));
  log.commits = log.commits.filter((each) => each.sequence !== sequence);
  await expect(log.snapshot(log.now)).rejects.toThrow(`commit ${sequence} is missing`);
  log.fleet = await log.restarted();
  expect(await log.snapshot(log.now)).toBeUndefined();
});
