import { describe, expect, test } from 'vitest';
import { event } from '../../libs/model/common/events.js';
import { writeImage } from '../../libs/model/fleet/image.js';
import { launchRef } from '../../libs/model/launch/state.js';
import { accountKey, accountOf, accountRef } from '../../libs/model/machine/account.js';
import { MODE, oversightEvent } from '../../libs/model/oversight/state.js';
import { ownerReferenceTo } from '../../libs/model/queries/ownership.js';
import { KINDS } from '../../libs/resources/kinds.js';
import { servedView } from '../../libs/views/served.js';
import { EVENTS_PER_OBJECT } from '../../services/api/events/event-book.js';
import { cloudError } from '../../services/machine-controller/shell/story.fixture.js';
import { healthCheck, machine, machineSet, NAMESPACE, SET_LABEL } from '../support/manifests.js';
import { until } from '../support/until.js';
import { EVENTS, MACHINES, SETS, startApi } from './api.fixture.js';

const namesIn = ({ items }) => items.map(({ metadata }) => metadata.name);
const from = ({ metadata }) => `resourceVersion=${metadata.resourceVersion}`;
const label = (story, ref, set) => story.commit(ref, [event('labelsChanged', { set, removed: [] })]);
const remove = (story, ref) => story.commit(ref, [event('objectRemoved', { instanceReleased: false })]);
const refuseLaunch = (story) =>
  story.commit(launchRef('L'), [
    event('attemptFailed', {
      attempt: 1,
      outcome: 'ATTEMPT_OUTCOME_REFUSED',
      error: cloudError('THROTTLED'),
    }),
  ]);

function addMember(story, set, name: string) {
  const ref = story.apply(machine(name, { labels: { [SET_LABEL]: set.name } }));
  story.commit(ref, [event('ownersChanged', { owners: [ownerReferenceTo(story.fleet.machineSet(set))] })]);
  return ref;
}

describe('lists', () => {
  test('pages show one moment, whatever changes between them', async () => {
    const { story, get } = await startApi();
    const [, , c, d] = ['a', 'b', 'c', 'd'].map((name) => story.apply(machine(name)));
    const first = await get(`${MACHINES}?limit=2`);
    remove(story, c);
    label(story, d, { late: 'yes' });
    story.apply(machine('e'));
    const second = await get(`${MACHINES}?limit=2&continue=${first.metadata.continue}`);
    expect([namesIn(first), namesIn(second)]).toEqual([
      ['a', 'b'],
      ['c', 'd'],
    ]);
    expect(second.metadata).toEqual({ resourceVersion: first.metadata.resourceVersion });
    expect(second.items[1].metadata.labels).not.toHaveProperty('late');
  });

  test('selectors see derived labels and fields, and bad ones are named', async () => {
    const { story, get } = await startApi();
    story.provision(story.apply(machine('a')));
    story.apply(machine('b'));
    expect(namesIn(await get(`${MACHINES}?labelSelector=machine.openshift.io/region`))).toEqual(['a']);
    expect(namesIn(await get(`${MACHINES}?fieldSelector=status.phase!=Provisioned`))).toEqual(['b']);
    expect(namesIn(await get(MACHINES.replace(NAMESPACE, 'openshift')))).toEqual([]);
    for (const query of [
      'fieldSelector=spec.x=1',
      'labelSelector=a+b',
      'limit=-1',
      'continue=x',
      'resourceVersion=x',
    ])
      expect(await get(`${MACHINES}?${query}`), query).toMatchObject({ kind: 'Status', code: 400 });
  });

  test("the garbage collector's metadata-only list has no owner that it cannot find", async () => {
    const { story, get } = await startApi();
    const set = story.apply(machineSet('pool'));
    addMember(story, set, 'a');
    const accept =
      'application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
    expect((await get(MACHINES, { accept })).items).toEqual([
      {
        apiVersion: 'meta.k8s.io/v1',
        kind: 'PartialObjectMetadata',
        metadata: expect.objectContaining({ ownerReferences: [expect.objectContaining({ uid: set.uid })] }),
      },
    ]);
    remove(story, set);
    story.apply(machineSet('pool'));
    expect((await get(MACHINES, { accept })).items[0].metadata).not.toHaveProperty('ownerReferences');
  });
});

test('after every commit, each object is served as its view says', async () => {
  const { story, projection } = await startApi();
  const bare = (object) =>
    JSON.stringify({ ...object, metadata: { ...object.metadata, resourceVersion: '' } });
  let checked = 0;
  story.followers.push({
    apply() {
      for (const kind of Object.keys(KINDS)) {
        const served = [...projection.collection(kind).rowsAt(projection.settle())];
        const views = projection.fleet.all(kind).map((each) => bare(servedView(projection.fleet, each)));
        expect(served.map(({ object }) => bare(object)).sort()).toEqual(views.sort());
        checked += views.length;
      }
    },
  });
  const spec = { minReplicas: 0, maxReplicas: 3, scaleTargetRef: { kind: 'MachineSet', name: 'pool' } };
  story.apply({
    apiVersion: KINDS.MachineAutoscaler.apiVersion,
    kind: 'MachineAutoscaler',
    metadata: { name: 'pool' },
    spec,
  });
  story.apply(healthCheck('check'));
  const set = story.apply(machineSet('pool'));
  const [a, b] = ['a', 'b'].map((name) => addMember(story, set, name));
  story.seal([a, b]);
  refuseLaunch(story);
  story.provision(a);
  story.commit(accountRef(accountKey(accountOf(story.machine(a)))), [
    event('stepFailed', { step: 'STEP_LIST', error: cloudError('AUTH') }),
  ]);
  story.commit(story.fleet.cluster().ref, [event('clusterLost', { message: 'away' })]);
  story.commit(a, [
    event('nodeLinked', { name: 'n', uid: 'u' }),
    event('nodeReadinessChanged', { ready: true, since: 1 }),
  ]);
  story.delete(b);
  remove(story, set);
  expect(checked).toBeGreaterThan(50);
});

describe('watches', () => {
  test('send nothing for a commit that changes nothing served, and follow a selector', async () => {
    const { story, get, watch } = await startApi();
    const a = story.apply(machine('a'));
    const list = await get(MACHINES);
    const [all, blue] = [
      await watch(MACHINES, from(list)),
      await watch(MACHINES, `${from(list)}&labelSelector=pool=blue`),
    ];
    story.seal([a]);
    expect((await get(`${MACHINES}/a`)).metadata.resourceVersion).toBe(
      list.items[0].metadata.resourceVersion,
    );
    story.apply(machine('b'));
    label(story, a, { pool: 'blue' });
    refuseLaunch(story);
    label(story, a, { pool: 'red' });
    expect(await all.take(4)).toEqual(['ADDED b', 'MODIFIED a', 'MODIFIED a', 'MODIFIED a']);
    expect(await blue.take(3)).toEqual(['ADDED a', 'MODIFIED a', 'DELETED a']);
  });

  test('one that was cut off inside a commit gets all of it again, and one from a list none of it', async () => {
    const { story, get, watch } = await startApi();
    story.seal(['a', 'b'].map((name) => story.apply(machine(name))));
    const live = await watch(MACHINES, from(await get(MACHINES)));
    refuseLaunch(story);
    const [{ object: firstOfTwo }, list] = [await live.next(), await get(MACHINES)];
    story.apply(machine('c'));

    const restarted = await startApi({ story });
    expect(await (await restarted.watch(MACHINES, from(firstOfTwo))).take(3)).toEqual([
      'MODIFIED a',
      'MODIFIED b',
      'ADDED c',
    ]);
    expect(await (await restarted.watch(MACHINES, from(list))).take(1)).toEqual(['ADDED c']);
  });

  test("a large set's count that changed and changed back while the service was down is sent again", async () => {
    const { story, get } = await startApi();
    const set = story.apply(machineSet('pool'));
    for (let index = 0; index < 60; index++) addMember(story, set, `m${index}`);
    label(story, set, { a: 'b' });
    const extra = addMember(story, set, 'extra');
    const list = await get(SETS);
    expect(list.items[0].status.replicas).toBe(61);
    remove(story, extra);
    const resumed = await (await startApi({ story })).watch(SETS, from(list));
    expect((await resumed.next()).object.status.replicas).toBe(60);
  });

  test('start with the present objects, mark their end if asked, and give bookmarks', async () => {
    const { story, watch } = await startApi({ limits: { bookmarkMs: 10 } });
    story.apply(machine('a'));
    const { next, take } = await watch(MACHINES, 'sendInitialEvents=true&allowWatchBookmarks=true');
    expect(await take(1)).toEqual(['ADDED a']);
    expect((await next()).object.metadata.annotations).toEqual({ 'k8s.io/initial-events-end': 'true' });
    story.apply(machineSet('other'));
    await until(
      'a bookmark past the set',
      async () => (await next()).object.metadata.resourceVersion === '2',
      { intervalMs: 0 },
    );
  });

  test('get 410 from before the kept changes, from the future, and from before a restore', async () => {
    const { story, get, watch, merge } = await startApi({ capacity: 4 });
    const a = story.apply(machine('a'));
    for (let step = 0; step < 9; step++) label(story, a, { step: String(step) });
    const firstOf = async (query) => (await (await watch(MACHINES, query)).take(1))[0];
    expect(await firstOf('resourceVersion=9')).toBe('MODIFIED a');
    expect(await firstOf('resourceVersion=1')).toBe('ERROR 410');
    expect(await firstOf('resourceVersion=11')).toBe('ERROR 410');

    story.commit(MODE, [oversightEvent({ $case: 'logRestored', value: { epoch: 2, backupTakenAt: 1 } })]);
    const list = await get(MACHINES);
    story.apply(machine('b'));
    expect(await firstOf('resourceVersion=11')).toBe('ERROR 410');
    expect((await merge(`${MACHINES}/a`, { metadata: { resourceVersion: '11' } })).code).toBe(409);
    expect(await firstOf(from(list))).toBe('ADDED b');
    expect((await merge(`${MACHINES}/a`, list.items[0])).code).toBe(200);
  });

  test('on a compacted log, keep their versions, and get 410 from before the horizon', async () => {
    const { story, get } = await startApi();
    const a = story.apply(machine('a'));
    story.apply(machine('b'));
    const before = await get(`${MACHINES}/b`);
    const image = writeImage(story.fleet.image(story.now));
    label(story, a, { step: '1' });
    label(story, a, { step: '2' });
    const snapshot = {
      sequence: 2,
      image,
      commit: {
        ...story.log[0].commit,
        object: { kind: 'Snapshot', namespace: '', name: 'data', uid: 'data' },
        events: [],
      },
    };
    const restarted = await startApi({ story, log: [snapshot, ...story.log.slice(2)] });
    expect(await restarted.get(`${MACHINES}/b`)).toEqual(before);
    expect(await (await restarted.watch(MACHINES, 'resourceVersion=1')).take(1)).toEqual(['ERROR 410']);
    expect(await (await restarted.watch(MACHINES, 'resourceVersion=3')).take(1)).toEqual(['MODIFIED a']);
    expect((await restarted.send('PUT', `${MACHINES}/b`, before)).code).toBe(200);
  });

  test('are limited in number, and one that does not read is cut off', async () => {
    const { story, open, get, series } = await startApi({ limits: { watchers: 1, stallMs: 50 } });
    const a = story.apply(machine('a', { annotations: { padding: 'x'.repeat(100_000) } }));
    const idle = await open('GET', `${MACHINES}?watch=1`);
    idle.on('error', () => 'as expected');
    expect(await get(`${MACHINES}?watch=1`)).toMatchObject({ code: 429 });
    for (let step = 0; step < 300; step++) label(story, a, { step: String(step) });
    await until('the cut', async () => (await series.cutOff.get()).values[0].value === 1);
    expect((await open('GET', `${MACHINES}?watch=1`)).resume().statusCode).toBe(200);
  });
});

describe('Events', () => {
  const storyOf = async (get, { uid }) =>
    (await get(`${EVENTS}?fieldSelector=involvedObject.uid=${uid}`)).items.map(
      ({ type, reason, count }) => `${type} ${reason} ${count}`,
    );

  test("tell of a Machine's launch, count its retries, and are the same after a restart", async () => {
    const { story, get } = await startApi();
    const a = story.apply(machine('a'));
    story.seal([a]);
    for (let tries = 0; tries < 3; tries++) refuseLaunch(story);
    expect(await storyOf(get, a)).toEqual([
      'Normal ObjectCreated 1',
      'Normal LaunchClaimed 1',
      'Warning AttemptFailed 3',
      'Warning FailedCreate 3',
    ]);
    expect(await (await startApi({ story })).get(EVENTS)).toEqual(await get(EVENTS));
  });

  test('are limited for each object, and outlive it by an hour', async () => {
    const { story, get } = await startApi();
    const a = story.apply(machine('a'));
    for (let step = 0; step < EVENTS_PER_OBJECT; step++) label(story, a, { step: String(step) });
    remove(story, a);
    story.now += 3_599_000;
    story.apply(machine('b'));
    expect(await storyOf(get, a)).toHaveLength(EVENTS_PER_OBJECT);
    story.now += 1000;
    story.apply(machine('c'));
    expect((await get(EVENTS)).items.map(({ involvedObject }) => involvedObject.name)).toEqual(['b', 'c']);
  });
});
