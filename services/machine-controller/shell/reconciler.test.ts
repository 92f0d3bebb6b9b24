import { pino } from 'pino';
import { expect, it } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { whenDue } from '../../../libs/runtime/decision.js';
import { Reconciler } from '../../../libs/runtime/reconciler.js';
import { systemClock as clock } from '../../../libs/util/clock.js';
import { Scheduler } from '../../../test/simulation/scheduler.js';
import { machine } from '../../../test/support/manifests.js';
import { Store } from './store.js';
import { Story } from './story.fixture.js';

it("an earlier object's wake-up commits on the one that has its name now", async () => {
  const story = new Story();
  const earlier = story.apply(machine('m'));
  story.commit(earlier, [event('objectRemoved', { instanceReleased: false })]);
  const current = story.apply(machine('m'));

  const appended = [];
  const store = new Store({
    ...story.world,
    append: async (commit) => appended.push(commit),
    projection: { reached: async () => {}, catchUp: async () => {} },
    now: clock.now,
    newId: () => 'id',
  });
  const reconciler = new Reconciler({
    store,
    clock,
    log: pino({ level: 'silent' }),
    decide: () => ({ events: [event('lookScheduled', { dueAt: 1 })] }),
    settleMs: () => 0,
    scheduleWakeUp: async () => {},
  });
  reconciler.start();
  reconciler.woken(earlier);
  await expect.poll(() => appended).toMatchObject([{ object: current }]);
  reconciler.stop();
});

it('makes up for a lost wake-up within 3 s, and never early', async () => {
  const story = new Story();
  const ref = story.apply(machine('m'));
  const scheduler = new Scheduler();
  const dueAt = scheduler.now + 20_000;
  const now = () => scheduler.now;
  const passes = [];
  const reconciler = new Reconciler({
    store: new Store({ ...story.world, now }),
    clock: { now, sleep: (ms) => scheduler.sleep(ms) },
    log: pino({ level: 'silent' }),
    decide: () => {
      passes.push(now() - dueAt);
      return whenDue(dueAt, now(), {});
    },
    settleMs: () => 0,
    scheduleWakeUp: async () => {},
  });
  reconciler.start();
  reconciler.poke(ref);
  while (now() < dueAt + 60_000) await scheduler.step();
  expect(passes).toEqual([-20_000, expect.toSatisfy((late) => late >= 0 && late <= 3000)]);
});

it.each([
  ['as soon as the commits have gone', 2000, 3000],
  ['well before it is due, if they never do', 60_000, 15_000],
])('holds a far wake-up back while Machines are committed, and sends it %s', async (_, busyMs, expected) => {
  const story = new Story();
  const ref = story.apply(machine('m'));
  const scheduler = new Scheduler();
  const [began, now] = [scheduler.now, () => scheduler.now];
  const store = new Store({ ...story.world, now });
  Object.defineProperty(store, 'isBusy', { get: () => now() < began + busyMs });
  const sent = [];
  const reconciler = new Reconciler({
    store,
    clock: { now, sleep: (ms) => scheduler.sleep(ms) },
    log: pino({ level: 'silent' }),
    decide: () => whenDue(began + 20_000, now(), {}),
    settleMs: () => 0,
    scheduleWakeUp: async () => void sent.push(now() - began),
  });
  reconciler.start();
  reconciler.poke(ref);
  while (now() < began + 30_000) await scheduler.step();
  expect(sent).toEqual([expected]);
});
