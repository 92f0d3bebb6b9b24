import { expect, it } from 'vitest';
import { completeSnapshots, partsOf, SNAPSHOT_DATA, standInFor } from '../../eventlog/snapshots.js';
import { Commit } from '../../gen/drover/v1/log.js';
import { StoredFleet } from '../../gen/fleet/stored.js';
import { event } from '../common/events.js';
import { launchRef } from '../launch/state.js';
import { Fleet } from './fleet.js';
import { readImage, writeImage } from './image.js';

const refOf = (name: string, kind = 'Machine') => ({ kind, namespace: 'default', name, uid: `uid-${name}` });

function commit(fleet: Fleet, object, kind) {
  fleet.apply({
    commit: Commit.create({ object, time: 1, events: [{ kind }] }),
    sequence: fleet.position + 1,
  });
}

async function throughSnapshot(fleet: Fleet) {
  const image = fleet.image(1);
  const stored = writeImage(image);
  const commits = (await partsOf(stored, [])).map((part) => ({
    sequence: fleet.position + 1 + part.index,
    commit: Commit.create({
      object: SNAPSHOT_DATA,
      events: [{ kind: event('snapshot', { horizon: image.horizon, part }) }],
    }),
  }));
  const restored = new Fleet();
  restored.apply(await standInFor(completeSnapshots(commits)[0]));
  return { restored, bytes: stored.data.length };
}

it('holds the 200 KB template of 3,000 Machines once', async () => {
  const value = {
    tags: Array.from({ length: 800 }, (_, index) => ({
      name: `tag-${index}`,
      value: `${index}`.padEnd(230, 'x'),
    })),
  };
  const specJson = JSON.stringify({ providerSpec: { value } });
  expect(specJson.length).toBeGreaterThan(200_000);
  const fleet = new Fleet();
  for (let index = 0; index < 3000; index++)
    commit(fleet, refOf(`m-${index}`), event('objectCreated', { specJson }));

  const { restored, bytes } = await throughSnapshot(fleet);
  expect(bytes).toBeLessThan(1_000_000);
  expect(restored.machines()).toHaveLength(3000);
  expect(new Set(restored.machines().map(({ spec }) => spec)).size).toBe(1);
  expect(restored.machines()[2999]).toEqual(fleet.machines()[2999]);
});

it('holds once what differing specs, annotations and launches have in common', async () => {
  const large = 'x'.repeat(100_000);
  const fleet = new Fleet();
  for (const name of ['a', 'b', 'c']) {
    const specJson = JSON.stringify({ providerID: name, providerSpec: { value: { large } } });
    commit(fleet, refOf(name), event('objectCreated', { specJson, annotations: { large, name } }));
    commit(fleet, launchRef(name), event('launchSealed', { requestJson: large, members: [refOf(name)] }));
  }
  const { restored, bytes } = await throughSnapshot(fleet);
  expect(bytes).toBeLessThan(102_000);
  expect(restored.everything()).toEqual(fleet.everything());
});

it("keeps a user's JSON to the letter", async () => {
  const specJson =
    '{"z":null,"__proto__":{"a":[]},"":"","e":{},"s":"{}","half":"\\ud800","n":[0.1,{"b":false}]}';
  const fleet = new Fleet();
  commit(fleet, refOf('cluster', 'Infrastructure'), event('objectCreated', { specJson }));
  const { restored } = await throughSnapshot(fleet);
  expect(JSON.stringify(restored.everything()[0].state.spec)).toBe(specJson);
});

it('stops at a kind that it does not know, in a commit or in a snapshot', () => {
  const ref = refOf('a', 'Gadget');
  const refusal = 'the log has a Gadget, which was written by a newer Drover';
  expect(() => commit(new Fleet(), ref, event('objectCreated', { specJson: '{}' }))).toThrow(refusal);
  const data = StoredFleet.encode(StoredFleet.create({ aggregates: [{ ref }] })).finish();
  expect(() => readImage({ version: 2, data })).toThrow(refusal);
});
