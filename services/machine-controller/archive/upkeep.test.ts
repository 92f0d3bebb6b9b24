import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import { expect, it, onTestFinished } from 'vitest';
import { appender } from '../../../libs/eventlog/append.js';
import { followLog } from '../../../libs/eventlog/replay.js';
import { partsOf, SNAPSHOT_DATA } from '../../../libs/eventlog/snapshots.js';
import { LOG } from '../../../libs/eventlog/streams.js';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { Fleet } from '../../../libs/model/fleet/fleet.js';
import { writeImage } from '../../../libs/model/fleet/image.js';
import { startNats } from '../../../test/support/nats.js';
import { until } from '../../../test/support/until.js';
import { startUpkeep } from './upkeep.js';

const YEAR = 365 * 24 * 3_600_000;

/** A log with one commit of this moment. */
async function newLog() {
  const log = pino({ level: 'silent' });
  const nats = await startNats();
  const bus = await nats.openBus();
  const stop = new AbortController();
  onTestFinished(async () => {
    stop.abort();
    await nats.stop();
  });
  const fleet = new Fleet();
  const follower = followLog(bus, (stored) => fleet.apply(stored));
  const write = async (object, kind, time = Date.now()) => {
    const commit = Commit.create({ id: randomUUID(), object, time, events: [{ kind }] });
    await follower.reached(await appender(bus)(commit, object, fleet.sequenceOf(object)));
  };
  const change = () =>
    write({ kind: 'Log', namespace: '', name: 'log', uid: 'log' }, event('logStarted', {}));
  await change();

  let catchUps = 0;
  const catchUp = () => {
    catchUps++;
    return follower.catchUp();
  };
  return {
    fleet,
    write,
    change,
    catchUps: () => catchUps,
    first: async () => (await bus.manager.streams.info(LOG)).state.first_seq,
    keepUp(historyRetention: number, now: () => number) {
      const ports = { bus, fleet, log, store: { catchUp }, clock: { now }, newId: randomUUID };
      startUpkeep(ports, { historyRetention, compactEvery: 20 }, stop.signal);
    },
  };
}

it("keeps the history when the controller's clock is far ahead of the server's", async () => {
  const log = await newLog();
  log.keepUp(YEAR, () => Date.now() + 2 * YEAR);
  await until('several rounds', () => log.catchUps() > 4);
  expect([log.fleet.horizon.sequence, await log.first()]).toEqual([0, 1]);
});

it('purges and compacts on after a snapshot that is dated in the future', async () => {
  const log = await newLog();
  const image = log.fleet.image(Date.now());
  const [part] = await partsOf(writeImage(image), []);
  await log.write(SNAPSHOT_DATA, event('snapshot', { horizon: image.horizon, part }), Date.now() + YEAR);
  await log.change();
  log.keepUp(1, Date.now);
  await until('the purge of both', async () => (await log.first()) > 3);
  expect(log.fleet.compactedAt).toBeLessThanOrEqual(Date.now());
});
