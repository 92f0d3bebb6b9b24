import { beforeEach, expect, it } from 'vitest';
import { Scheduler } from '../../../test/simulation/scheduler.js';
import { Heartbeats } from './heartbeats.js';

let scheduler, sender, listener, beats;

beforeEach(() => {
  scheduler = Object.assign(new Scheduler(), { now: 0 });
  const clock = { now: () => scheduler.now, sleep: (ms) => scheduler.sleep(ms) };
  beats = [];
  listener = new Heartbeats(clock, () => {});
  sender = new Heartbeats(clock, (ids) => {
    beats.push(ids);
    listener.heard(ids);
  });
});

const awaiting = (name, attempts = 1) => ({ ref: { name }, attempts: Array(attempts), unanswered: true });

async function runUntil(time) {
  scheduler.after(time - scheduler.now, () => {});
  while (scheduler.now < time) await scheduler.step();
}

it('tells of all slow attempts in one beat a second, and stops with their answers', async () => {
  void sender.during('quick', () => scheduler.sleep(300));
  void sender.during('a', () => scheduler.sleep(1500));
  void sender.during('b', () => scheduler.sleep(2500).then(() => Promise.reject())).catch(() => {});
  await runUntil(9000);
  expect(beats).toEqual([['a', 'b'], ['b']]);
});

it("counts silence from an attempt's last beat, or else from when it was first seen", async () => {
  void sender.during('alive', () => scheduler.sleep(60_000));
  const silences = (attempt) =>
    ['alive', 'dead'].map((name) => listener.silentSince(awaiting(name, attempt)));
  await runUntil(200);
  expect(silences(1)).toEqual([200, 200]);
  await runUntil(5500);
  expect(silences(1)).toEqual([5000, 200]);
  expect(silences(2)).toEqual([5500, 5500]);
});
