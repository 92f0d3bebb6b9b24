// The log on three NATS servers that run the shipped configuration.

import { randomUUID } from 'node:crypto';
import { connect } from '@nats-io/transport-node';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { appender } from '../../libs/eventlog/append.js';
import { publishCall } from '../../libs/eventlog/calls.js';
import { FORMAT_VERSION, readCommits, subjectOf } from '../../libs/eventlog/commits.js';
import { answerController, askAutoscaler } from '../../libs/eventlog/cost-questions.js';
import {
  listCheckpoints,
  purgeCheckpoints,
  readCheckpoint,
  writeCheckpoint,
} from '../../libs/eventlog/fleet-checkpoints.js';
import { warnOfSilentServers } from '../../libs/eventlog/redundancy.js';
import { publishRefusal } from '../../libs/eventlog/refused-writes.js';
import { followLog } from '../../libs/eventlog/replay.js';
import { scan } from '../../libs/eventlog/scan.js';
import { CALLS, FLEET_CHECKPOINTS, LOG, REFUSALS, WAKE } from '../../libs/eventlog/streams.js';
import { RefusedWrite } from '../../libs/gen/drover/v1/audit.js';
import { CallEvent } from '../../libs/gen/drover/v1/calls.js';
import { Commit } from '../../libs/gen/drover/v1/log.js';
import { AUTOSCALER_REF } from '../../libs/model/autoscaler/state.js';
import { connectionOptions } from '../../libs/service/nats-access.js';
import {
  type NatsCluster,
  obtainNatsClusterServer,
  startNatsCluster,
  writeTlsFiles,
} from '../support/nats-cluster.js';
import { makeTempDir, removeDir } from '../support/processes.js';
import { until } from '../support/until.js';

const DOWNLOAD_MS = 600_000;
let nats: NatsCluster, bus;

const named = (name) => ({ kind: 'Machine', namespace: 'ns', name, uid: name });
const commitOn = (object) => Commit.create({ id: randomUUID(), object, formatVersion: FORMAT_VERSION });
const connectOnce = (access) => connect({ ...connectionOptions(access), reconnect: false });

beforeAll(() => obtainNatsClusterServer().then(() => {}), DOWNLOAD_MS);
beforeAll(async () => {
  nats = await startNatsCluster();
  bus = await nats.openBus('machine-controller');
});
afterAll(() => nats?.stop());

it('keeps each stream on all three servers', async () => {
  for (const stream of [LOG, WAKE, CALLS, REFUSALS]) {
    const { config, cluster } = await bus.manager.streams.info(stream);
    expect([config.num_replicas, cluster.replicas.length]).toEqual([3, 2]);
  }
});

describe('access', () => {
  it('lets the controller ask the autoscaler for the cost, and lets no other service ask', async () => {
    answerController(await nats.openBus('autoscaler'), async (question) => ({ question }));
    expect(await until('an answer', () => askAutoscaler(bus, { withUse: true }))).toEqual({
      question: { withUse: true },
    });
    await expect(askAutoscaler(await nats.openBus('api'), {})).rejects.toThrow(/permission/i);
  });

  it('is refused with a wrong password, and to a server of another authority', async () => {
    await expect(nats.openBus('api', { password: 'wrong' })).rejects.toThrow(
      'NATS refused the user api with the credential nats-password',
    );
    const folder = makeTempDir();
    const { caFile } = await writeTlsFiles(folder, 'other');
    await expect(connectOnce({ ...nats.access('api'), caFile })).rejects.toThrow(/certificate/);
    removeDir(folder);
  });

  const [MACHINE, AUTOSCALER] = [subjectOf(named('x')), subjectOf(AUTOSCALER_REF)];
  const CONTROLLERS = [
    MACHINE,
    'wake.Machine.ns.x',
    '$JS.API.STREAM.PURGE.LOG',
    '$JS.API.STREAM.CREATE.LOG',
    'checkpoint.machine-controller.x',
    `$JS.API.STREAM.PURGE.${FLEET_CHECKPOINTS}`,
  ];
  const NOBODYS = ['DELETE', 'UPDATE', 'MSG.DELETE'].map((verb) => `$JS.API.STREAM.${verb}.LOG`);
  const [AWS, AZURE] = ['calls.aws.success.none', 'calls.azure.success.none'];

  it.each([
    ['aws-actuator', [...CONTROLLERS, AUTOSCALER, AZURE, '$JS.API.STREAM.MSG.GET.LOG']],
    ['azure-actuator', [...CONTROLLERS, AUTOSCALER, AWS, '$JS.API.STREAM.MSG.GET.LOG']],
    ['autoscaler', [...CONTROLLERS, AWS, AZURE]],
    ['metrics', [...CONTROLLERS, AUTOSCALER, AWS, AZURE]],
    ['api', [...CONTROLLERS, AUTOSCALER, AWS, AZURE]],
    ['machine-controller', [AUTOSCALER, AWS, AZURE]],
  ])("keeps %s from the others' subjects", async (user, subjects) => {
    const connection = await connectOnce(nats.access(user));
    for (const subject of [...subjects, ...NOBODYS, '$JS.API.STREAM.PURGE.CALLS']) {
      await expect(connection.request(subject), subject).rejects.toThrow(/Permissions Violation/i);
    }
    await connection.close();
  });

  it('lets the controller record refused writes, and read them', async () => {
    await publishRefusal(bus, RefusedWrite.create({ actor: 'ann' }));
    const actors = [];
    for await (const { data } of scan(bus, REFUSALS)) actors.push(RefusedWrite.decode(data).actor);
    expect(actors).toEqual(['ann']);
  });

  it('lets the controller and the API keep checkpoints, which every reader of the log can read', async () => {
    const { seq: sequence } = await bus.js.publish(
      MACHINE,
      Commit.encode({ ...commitOn(named('x')), id: 'last' }).finish(),
    );
    const content = {
      commitId: 'last',
      latestTime: 0,
      imageVersion: 0,
      sections: { image: [Buffer.from('fleet')], progress: [] },
    };
    const series = {
      version: 'v',
      logId: 'l',
      epoch: 0,
      sequence,
      time: 0,
      machines: 0,
      writtenAt: 0,
      id: 'a',
    };
    await writeCheckpoint(bus, { ...series, owner: 'machine-controller' }, content);
    await writeCheckpoint(await nats.openBus('api'), { ...series, owner: 'api' }, content);
    for (const user of ['machine-controller', 'api', 'autoscaler', 'metrics']) {
      const own = await nats.openBus(user);
      const read = await Promise.all(
        (await listCheckpoints(own)).map((each) => readCheckpoint(own, each, false)),
      );
      expect(read.map(({ image }) => `${image.data}`)).toEqual(['fleet', 'fleet']);
    }
    expect((await bus.manager.streams.info(FLEET_CHECKPOINTS)).config.num_replicas).toBe(3);
    await purgeCheckpoints(bus);
    expect(await listCheckpoints(bus)).toEqual([]);
  });

  it('lets the autoscaler and the actuators write their own', async () => {
    const append = appender(await nats.openBus('autoscaler'));
    expect(await append(commitOn(AUTOSCALER_REF), AUTOSCALER_REF, 0)).toBeTypeOf('number');
    expect(await append(commitOn(AUTOSCALER_REF), AUTOSCALER_REF, 0)).toBe('conflict');
    const headroom = { ...named('spare'), kind: 'Headroom' };
    expect(await append(commitOn(headroom), headroom, 0)).toBeTypeOf('number');
    for (const provider of ['aws', 'azure']) {
      const call = CallEvent.create({ id: provider, account: { provider } });
      await publishCall(await nats.openBus(`${provider}-actuator`), call);
    }
    expect((await bus.manager.streams.info(CALLS)).state.messages).toBe(2);
  });
});

describe('appends that race on one sequence', () => {
  const race = async (writers, object, expected) => {
    const commits = writers.map(() => commitOn(object));
    const results = await Promise.all(
      writers.map((append, index) => append(commits[index], object, expected)),
    );
    return results.flatMap((sequence, index) =>
      sequence === 'conflict' ? [] : { sequence, id: commits[index].id },
    );
  };
  const storedOn = async (object) =>
    (await until('a read', () => readCommits(bus, object))).map(({ sequence, commit }) => ({
      sequence,
      id: commit.id,
    }));

  it('store one each time, from writers on three different servers', async () => {
    const buses = await Promise.all(nats.nodes.map(({ url }) => nats.openBus('machine-controller', { url })));
    const [writers, object, won] = [buses.map(appender), named('raced'), []];
    for (let round = 0; round < 200; round++) {
      // Both ways in which a sequence is expected: on a subject that is new, and on one that is not.
      const [fresh, later] = await Promise.all([
        race(writers, named(`new-${round}`), 0),
        race(writers, object, won.at(-1)?.sequence ?? 0),
      ]);
      expect([fresh.length, later.length]).toEqual([1, 1]);
      won.push(...later);
    }
    expect(await storedOn(object)).toEqual(won);
    await Promise.all(buses.map((each) => each.close()));
  });

  it.each(['SIGKILL', 'SIGSTOP'])("store one each time, across a %s of the log's leader", async (signal) => {
    const writers = [appender(bus), appender(await nats.openBus('machine-controller'))];
    const objects = Array.from({ length: 8 }, (_, index) => named(`${signal}-${index}`));
    const won = objects.map(() => []);
    const seen = [];
    const follower = followLog(bus, ({ sequence }) => seen.push(sequence));
    const racing = objects.map(async (object, index) => {
      for (let round = 0; round < 40; round++) {
        const winners = await race(writers, object, won[index].at(-1)?.sequence ?? 0);
        expect(winners).toHaveLength(1);
        won[index].push(...winners);
      }
    });
    const { leader } = (await bus.manager.streams.info(LOG)).cluster;
    const node = nats.nodes.find(({ name }) => name === leader);
    await until('some commits', () => won[0].length > 3, { intervalMs: 1 });
    if (signal === 'SIGKILL') await node.kill();
    else process.kill(node.pid(), signal);
    await Promise.all(racing);
    if (signal === 'SIGKILL') await node.start();
    else process.kill(node.pid(), 'SIGCONT');

    for (const [index, object] of objects.entries()) expect(await storedOn(object)).toEqual(won[index]);
    await follower.catchUp();
    expect(seen).toEqual(Array.from(seen, (_, index) => index + 1));
    await until('every replica to catch up', async () =>
      (await bus.manager.streams.info(LOG)).cluster.replicas.every(({ current }) => current),
    );
  });
});

describe('a server that is missing', () => {
  const recordWarnings = () => {
    const warnings = [];
    return { warnings, log: { warn: (line) => warnings.push(line), info() {} } };
  };

  it('is named in a warning, and no other is', async () => {
    const { warnings, log } = recordWarnings();
    const done = new AbortController();
    onTestFinished(() => done.abort());
    const { leader } = (await bus.manager.streams.info(LOG)).cluster;
    const lost = nats.nodes.find(({ name }) => name !== leader);
    warnOfSilentServers({ manager: bus.manager, log, closed: done.signal }, 200);
    // So that it says goodbye, and its peers stop counting on it at once.
    process.kill(lost.pid(), 'SIGINT');
    await until('three warnings', () => warnings.length >= 3);
    expect([...new Set(warnings)]).toEqual([expect.stringContaining(`server ${lost.name} is not keeping`)]);
  });

  it('holds up the making of a stream, with the reason, until it starts', async () => {
    const admin = await nats.openBus('admin');
    const lost = nats.nodes.find(({ pid }) => !pid());
    await until('WAKE to go', async () => {
      await admin.manager.streams.delete(WAKE).catch(() => 'the answer may be lost with its leader');
      return !(await admin.manager.streams.names().next()).includes(WAKE);
    });
    const { warnings, log } = recordWarnings();
    const opened = nats.openBus('machine-controller', { log });
    await until('the reason', () => warnings.some((line) => line.includes('fewer than 3 NATS servers')));
    await lost.start();
    expect((await (await opened).manager.streams.info(WAKE)).config.num_replicas).toBe(3);
  });
});

it('takes no word on the end of the log from a server that is left alone', async () => {
  const follower = followLog(bus, () => {});
  await follower.catchUp();
  const { leader } = (await until('a leader', () => bus.manager.streams.info(LOG))).cluster;
  const left = nats.nodes.find(({ name }) => name !== leader);
  const lost = nats.nodes.filter((node) => node !== left);
  await Promise.all(lost.map(({ kill }) => kill()));
  const answersAlone = async () => !(await bus.manager.streams.info(LOG)).cluster.leader;
  await until('it to answer for the stream', answersAlone, { timeoutMs: 60_000 });

  let caughtUp = false;
  const catchingUp = follower.catchUp().then(() => {
    caughtUp = true;
  });
  for (let answers = 0; answers < 3; answers++) await until('another answer', answersAlone);
  expect(caughtUp).toBe(false);
  await Promise.all(lost.map(({ start }) => start()));
  await catchingUp;
});
