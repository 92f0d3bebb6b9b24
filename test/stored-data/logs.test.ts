// What a release has stored opens in today's code. See "Stored data" in docs/internals/log.md.
import { describe, expect, it, onTestFinished } from 'vitest';
import { decodeCommit, subjectOf } from '../../libs/eventlog/commits.js';
import { purgeBelow } from '../../libs/eventlog/purge.js';
import { followLog } from '../../libs/eventlog/replay.js';
import { completeSnapshots, standInFor } from '../../libs/eventlog/snapshots.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { IMAGE_VERSION, readImage } from '../../libs/model/fleet/image.js';
import { COLUMNS } from '../../libs/resources/columns.js';
import { selectableFields } from '../../libs/resources/field-selector.js';
import { valueAt } from '../../libs/util/json.js';
import { briefMachineView } from '../../libs/views/machine.js';
import { objectView } from '../../libs/views/object.js';
import { summarize } from '../../libs/views/summary.js';
import { startNats } from '../support/nats.js';
import { everyState, loadRecording, recordedLogs, releaseOf } from './recording.js';

const plain = (value) => JSON.parse(JSON.stringify(value));
const byUid = (objects) => objects.toSorted((a, b) => a.metadata.uid.localeCompare(b.metadata.uid));
const served = (fleet: Fleet) =>
  byUid(plain(fleet.everything().flatMap((each) => objectView(fleet, each) ?? [])));

function fold(commits): Fleet {
  const fleet = new Fleet();
  for (const stored of commits) fleet.apply(stored);
  return fleet;
}

describe.each(recordedLogs())('a log of %s', (log) => {
  const { messages, objects, states } = loadRecording(log);
  const commits = messages.map(({ data }, index) => decodeCommit(data, index + 1));
  const snapshots = completeSnapshots(commits);
  // A later version may serve more fields, but none that differs.
  const expectObjects = (fleet: Fleet) => expect(served(fleet)).toMatchObject(byUid(objects));

  it('replays to the objects that were served', () => {
    expect(objects.length).toBeGreaterThan(10);
    expectObjects(fold(commits));
  });

  it("gives a Machine's brief view all that tables and selectors read of the whole one", () => {
    const fields = selectableFields('Machine');
    const read = (view) => [
      view.metadata.labels ?? {},
      COLUMNS.Machine.map(({ cell }) => cell(view, Date.parse('2040-01-01'))),
      fields.map((field) => valueAt(view, ...field.split('.'))),
    ];
    const [fleet, phases] = [new Fleet(), new Set()];
    for (const stored of commits) {
      const { after } = fleet.apply(stored);
      if (after?.type !== 'machine') continue;
      const brief = briefMachineView(after.state);
      expect(read(brief)).toEqual(read(objectView(fleet, after)));
      phases.add(brief.status.phase);
    }
    expect(phases.size).toBeGreaterThan(3);
  });

  it('has its commits on the subjects where appends expect them', () => {
    expect(commits.map(({ commit }) => subjectOf(commit.object))).toEqual(
      messages.map(({ subject }) => subject),
    );
  });

  it('gives the same state from each of its snapshots as from its first commit', async () => {
    const stateOf = (fleet: Fleet) => {
      const { aggregates, sequences, membershipSequences, graves, formerNodes, ...rest } = plain(
        fleet.image(0),
      );
      const sets = [aggregates, sequences, membershipSequences, graves, formerNodes].map(
        (list) => new Set(list),
      );
      return { sets, ...rest };
    };
    const whole = stateOf(fold(commits));
    expect(snapshots.length).toBeGreaterThan(1);
    for (const snapshot of snapshots) {
      const fleet = fold([await standInFor(snapshot), ...commits.slice(snapshot.horizon.sequence)]);
      expectObjects(fleet);
      expect(stateOf(fleet)).toEqual(whole);
    }
  });

  it('has states that, once migrated, are those that its events give today', () => {
    const [stored, today] = [states, everyState(commits)].map((image) => plain(readImage(image).aggregates));
    expect(stored).toHaveLength(today.length);
    for (const [index, state] of stored.entries())
      expect(state, 'a stored shape has changed: add a migration to libs/model/fleet/image.ts').toEqual(
        today[index],
      );
  });

  it('opens from a real server once it is purged', async () => {
    const nats = await startNats();
    onTestFinished(nats.stop);
    const bus = await nats.openBus();
    await Promise.all(
      messages.map(({ subject, data }) => bus.js.publish(subject, data, { timeout: 30_000 })),
    );
    await purgeBelow(bus, snapshots.at(-1));
    const fleet = new Fleet();
    await followLog(bus, (stored) => fleet.apply(stored)).catchUp();
    expectObjects(fleet);
  });
});

it.each([...new Set(recordedLogs().map(releaseOf))])(
  'the logs of %s hold every kind of its events',
  (release) => {
    const recordings = recordedLogs()
      .filter((log) => releaseOf(log) === release)
      .map(loadRecording);
    const held = recordings
      .flatMap(({ messages }) => messages.map(({ data }, index) => decodeCommit(data, index + 1)))
      .flatMap(({ commit }) => commit.events.map(({ kind }) => summarize(kind).type));
    expect(new Set(held)).toEqual(new Set(recordings.flatMap(({ definedEvents }) => definedEvents)));
  },
);

it('refuses a snapshot of a newer version', () => {
  expect(() => readImage({ version: IMAGE_VERSION + 1, data: Buffer.from('{}') })).toThrow(
    'written by a newer Drover',
  );
});
