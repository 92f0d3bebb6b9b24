import { Status } from 'nice-grpc';
import { expect, it } from 'vitest';
import { keyOf } from '../../../libs/eventlog/subjects.js';
import { ListEventsRequest, RefusedWrite } from '../../../libs/gen/drover/v1/audit.js';
import { CallEvent } from '../../../libs/gen/drover/v1/calls.js';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { describeEntry } from '../../../libs/views/entry.js';
import { awsProviderSpec, machine, machineSet } from '../../../test/support/manifests.js';
import { MemoryLog } from '../archive/memory-log.fixture.js';
import { listEvents } from './trail.js';

const HOUR = 3_600_000;

class Trail extends MemoryLog {
  calls = [];
  refusals = [];
  /** What the last listing has read. */
  reads = { scanned: 0, subjects: [], replays: 0 };

  async list(request = {}, unreadable = '') {
    const reads = { scanned: 0, subjects: [], replays: 0 };
    this.reads = reads;
    const numbered = (items, type, timeOf) =>
      items.map((each, index) => ({
        seq: index + 1,
        time: timeOf(each),
        data: type.encode(type.create(each)).finish(),
      }));
    const { commits } = this;
    const streams = {
      LOG: commits.map(({ commit, sequence }) => ({
        seq: sequence,
        time: commit.time,
        data: Commit.encode(commit).finish(),
      })),
      CALLS: numbered(this.calls, CallEvent, ({ startedAt }) => startedAt),
      REFUSALS: numbered(this.refusals, RefusedWrite, ({ time }) => time),
    };
    const sources = {
      fleet: this.fleet,
      endOf: async (stream) => streams[stream].at(-1)?.seq ?? 0,
      async *scan(stream, { since = 0, after = 0 }) {
        if (stream === unreadable) throw new Error('no responders');
        const found = streams[stream].filter(({ seq, time }) => seq > after && time >= since);
        reads.scanned += found.length;
        yield* found;
      },
      async *readCommits(name) {
        reads.subjects.push(name.name);
        yield* commits.filter(({ commit }) => keyOf(commit.object) === keyOf(name));
      },
      replay: () => {
        reads.replays++;
        return this.replay();
      },
    };
    const events = [];
    for await (const page of listEvents(ListEventsRequest.create(request), sources)) {
      events.push(...page.events);
      this.position = page.position;
      this.damage = page.damage;
    }
    return events;
  }

  async lines(request) {
    return (await this.list(request)).map(describeEntry).filter(Boolean);
  }

  scale(ref, replicas, actor = '') {
    this.commit(ref, [event('replicasChanged', { replicas })]);
    this.commits.at(-1).commit.actor = actor;
  }
}

it('seeks by time, and looks back only on the object that changed', async () => {
  const trail = new Trail();
  const [set] = ['a', 'b', 'c'].map((name) => trail.apply(machineSet(name)));
  trail.scale(set, 4);
  trail.now += HOUR;
  trail.scale(set, 2);
  trail.scale(set, 0);
  expect(await trail.lines({ since: trail.now })).toEqual([
    'replicas set to 2 (was 4)',
    'replicas set to 0 (was 2)',
  ]);
  expect(trail.reads).toEqual({ scanned: 2, subjects: ['a'], replays: 0 });
  expect(await trail.lines({ until: trail.now - 1, types: ['replicaschanged'] })).toEqual([
    'replicas set to 4 (was 1)',
  ]);
  expect(trail.reads.subjects).toEqual([]);
});

it('takes an old value from the snapshot, and says that history has been compacted', async () => {
  const trail = new Trail();
  const set = trail.apply(machineSet('a', { replicas: 7 }));
  await trail.age();
  trail.commit(set, [event('replicasChanged', { replicas: 9 })], 0);
  trail.scale(set, 2);
  expect(await trail.lines({ kinds: ['machineset'] })).toEqual([
    'earlier history has been compacted',
    'replicas set to 2 (was 7)',
  ]);
});

it('shows the fields that changed, and none of the secrets that users put among them', async () => {
  const trail = new Trail();
  const write = (instanceType, secret, userData) =>
    trail.apply(
      machineSet('a', {
        annotations: {
          'example.com/api-token': secret,
          note: `#cloud-config\n${secret}`,
          owner: instanceType,
          database: `Server=db;User=app;Password=${secret}`,
          header: `Bearer ${secret}`,
        },
        providerSpec: awsProviderSpec({
          instanceType,
          tags: [{ name: 'db-password', value: secret }],
          userDataSecret: { name: userData },
        }),
      }),
    );
  write('m6i.large', 'hunter-one', 'old');
  write('m6i.xlarge', 'hunter-two', 'new');
  const events = await trail.list();
  expect(JSON.stringify(events)).not.toContain('hunter');
  const changes = events.flatMap((each) =>
    each.changes.map(({ path, beforeJson, afterJson }) => [path.at(-1), beforeJson, afterJson].join(' ')),
  );
  expect(changes.sort()).toEqual([
    'database "(hidden)" "(hidden)"',
    'example.com/api-token "(hidden)" "(hidden)"',
    'header "(hidden)" "(hidden)"',
    'instanceType "m6i.large" "m6i.xlarge"',
    'name "old" "new"',
    'note "(hidden)" "(hidden)"',
    'owner "m6i.large" "m6i.xlarge"',
    'value "(hidden)" "(hidden)"',
  ]);
});

it('merges calls and refusals by time, filters all alike, and goes on from a position', async () => {
  const trail = new Trail();
  const [web, db] = ['web', 'db'].map((pool) => trail.apply(machine(pool, { labels: { pool } })));
  const set = trail.apply(machineSet('a'));
  const since = ++trail.now;
  const failure = { account: { provider: 'aws' }, action: 'RunInstances', error: { code: 'Full' } };
  trail.calls.push({ ...failure, startedAt: since, objects: [db, web] });
  trail.refusals.push({
    time: since + 2,
    actor: 'ann',
    verb: 'delete',
    object: db,
    message: 'it is protected',
  });
  trail.now += 1;
  trail.scale(set, 3, 'bob');
  trail.now += 2;
  trail.commit(web, [event('objectRemoved', { instanceReleased: false })]);

  const found = async (request) =>
    (await trail.list({ since, ...request })).map(({ type, object }) => `${type} ${object.name}`);
  expect(await found({ actors: ['ann', 'bob'] })).toEqual(['ReplicasChanged a', 'WriteRefused db']);
  expect(await found({ kinds: ['MachineSet'] })).toEqual(['ReplicasChanged a']);
  expect(await found({ labelSelector: 'pool=db' })).toEqual(['CloudCall db', 'WriteRefused db']);
  expect(await found({ labelSelector: 'pool=web' })).toEqual(['CloudCall web', 'ObjectRemoved web']);
  expect(await found({ namespace: 'other' })).toEqual([]);
  expect(await found()).toEqual([
    'CloudCall db',
    'ReplicasChanged a',
    'WriteRefused db',
    'ObjectRemoved web',
  ]);
  trail.scale(set, 5);
  expect(await trail.lines({ since, after: trail.position })).toEqual(['replicas set to 5 (was 3)']);
  await expect(trail.list({ kinds: ['lanch'] })).rejects.toThrow('the nearest is "Launch"');
});

it('lists the rest if the refused writes cannot be read, says so, and gives them later', async () => {
  const trail = new Trail();
  trail.apply(machineSet('a'));
  trail.refusals.push({ time: trail.now, actor: 'ann', verb: 'delete', message: 'no' });
  expect((await trail.list({}, 'REFUSALS')).map(({ type }) => type)).toContain('ObjectCreated');
  expect(trail.damage).toMatch(/refused writes.*no responders/);
  expect(await trail.lines({ after: trail.position })).toEqual(['delete refused: no']);
  expect(trail.damage).toBe('');
});

it.each(['LOG', 'CALLS'])(
  'reports a broken read of %s as an outage, which a watch outlasts',
  async (stream) => {
    await expect(new Trail().list({}, stream)).rejects.toMatchObject({ code: Status.UNAVAILABLE });
  },
);
