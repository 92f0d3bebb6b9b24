// `npm run record:log`: records the logs of this version from a real stack.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, it, onTestFinished } from 'vitest';
import { openBus } from '../../libs/eventlog/bus.js';
import { decodeCommit } from '../../libs/eventlog/commits.js';
import { followStream } from '../../libs/eventlog/follow.js';
import { completeSnapshots } from '../../libs/eventlog/snapshots.js';
import { LOG } from '../../libs/eventlog/streams.js';
import { readCredential } from '../../libs/service/data-dir.js';
import { summarize } from '../../libs/views/summary.js';
import { startStack, until } from '../support/index.js';
import { ROOT } from '../support/processes.js';
import { RARE_SCENES } from './rare-scenes.js';
import { everyState, recordedLogs, saveRecording } from './recording.js';
import { SCENES } from './scenes.js';
import { servedObjects } from './stores.js';

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

/** In the spelling of `summarize`. */
function definedEvents(): string[] {
  const protos = readdirSync(join(ROOT, 'proto/drover/v1')).filter((name) => name.endsWith('log.proto'));
  return protos
    .flatMap((name) => read(`proto/drover/v1/${name}`).match(/oneof kind \{[^}]*/g) ?? [])
    .flatMap((oneof) => [...oneof.matchAll(/^ +(?!\w+Event )\w+ (\w+) = /gm)].map(([, field]) => field))
    .map((field) => field.replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase()));
}

const { version } = JSON.parse(read('package.json'));
const unrecorded = Object.entries({ [version]: SCENES, [`${version}+rare`]: RARE_SCENES }).filter(
  ([log]) => !recordedLogs().includes(log),
);

it('has a log to record', () => expect(unrecorded, `${version} is recorded already`).not.toEqual([]));

it.for(unrecorded)('records the log %s', { timeout: 900_000 }, async ([log, scenes]) => {
  const stack = await startStack({
    cluster: true,
    clouds: ['aws', 'azure'],
    also: ['autoscaler'],
    env: {
      DROVER_HISTORY_RETENTION: '15s',
      DROVER_COMPACT_EVERY: '15s',
      DROVER_MISSING_TIMEOUT: '3s',
      DROVER_SCAN_INTERVAL: '500ms',
      DROVER_SCALE_DOWN_GRACE: '200ms',
    },
  });
  onTestFinished(stack.stop);
  const messages = [];
  const commits = [];
  async function follow() {
    const token = readCredential(stack.dataDir, 'nats-token');
    const bus = await openBus({
      url: stack.endpoints.nats,
      token,
      name: 'test',
      log: pino({ level: 'silent' }),
    });
    onTestFinished(bus.close);
    const follower = followStream(bus, LOG, commits.length, ({ subject, data, seq }) => {
      messages.push({ subject, data: Uint8Array.from(data) });
      commits.push(decodeCommit(data, seq));
    });
    return { catchUp: () => follower.catchUp(), close: bus.close };
  }
  let follower = await follow();
  async function offCamera(work: () => Promise<void>) {
    await follower.catchUp();
    await follower.close();
    await work();
    follower = await follow();
  }
  const typesSince = (start: number) =>
    commits.slice(start).flatMap(({ commit }) => commit.events.map(({ kind }) => summarize(kind).type));

  const failures = [];
  for (const [name, play] of Object.entries(scenes)) {
    const start = commits.length;
    const happened = (type: string) =>
      until(type, () => typesSince(start).includes(type), { timeoutMs: 60_000 });
    await play(stack, happened, offCamera).catch((error) =>
      failures.push(`${name}: ${error.message}; it had ${[...new Set(typesSince(start))]}`),
    );
  }
  expect(failures).toEqual([]);
  await until('two snapshots', () => completeSnapshots(commits).length > 1, { timeoutMs: 120_000 });

  // Some objects never come to rest, so the end is a time.
  const at = Date.now();
  await until('a later commit', async () => {
    await stack.scale('idle', commits.length % 2);
    return commits.some(({ commit }) => commit.time > at);
  });
  await follower.catchUp();
  const objects = await servedObjects(stack.controller, at);
  const end = commits.findIndex(({ commit }) => commit.time > at);
  expect(commits.at(-1).sequence, 'the recording has no gap').toBe(commits.length);
  saveRecording(log, {
    messages: messages.slice(0, end),
    objects,
    states: everyState(commits.slice(0, end)),
    definedEvents: definedEvents(),
  });
});
