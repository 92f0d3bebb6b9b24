import { expect, it } from 'vitest';
import { Process, Scheduler } from '../../test/simulation/scheduler.js';
import { Reconciler } from './reconciler.js';

const object = { kind: 'MachineHealthCheck', namespace: 'ns', name: 'all', uid: 'all' };

/** Each replica commits what it sees whenever the log says otherwise. */
function replicas(views: number[]) {
  const scheduler = new Scheduler();
  const log = [];
  const fleet = { get: () => ({ state: { ref: object } }) };
  const store = {
    async change(_name, _origin, decide, { act }) {
      const pass = decide({ fleet, now: scheduler.now });
      if (pass.events?.length) {
        log.push(pass.events[0].value.healthy);
        for (const each of reconcilers) each.poke(object);
      }
      act(pass);
      return pass;
    },
  };
  const reconcilers = views.map((_, index) => {
    const process = new Process(scheduler, `replica ${index}`);
    return new Reconciler({
      store,
      clock: { now: () => scheduler.now, sleep: process.sleep },
      settleMs: () => 10,
      decide: () => {
        const healthy = views[index];
        return { events: log.at(-1) === healthy ? [] : [{ $case: 'healthAssessed', value: { healthy } }] };
      },
    });
  });
  for (const each of reconcilers) each.start();
  reconcilers[0].poke(object);
  async function pass(ms: number) {
    for (const end = scheduler.now + ms; scheduler.now < end; ) await scheduler.step();
  }
  return { log, pass };
}

it('slows replicas that undo each other to a commit a second each, until they agree', async () => {
  const views = [4, 5];
  const { log, pass } = replicas(views);
  await pass(30_000);
  expect(log.length).toBeGreaterThan(30);
  expect(log.length).toBeLessThan(70);

  views[0] = 5;
  await pass(3000);
  const { length } = log;
  await pass(10_000);
  expect([log.length, log.at(-1)]).toEqual([length, 5]);
});
