// How close to their time wake-ups come, with 10,000 pending.
import { it, onTestFinished } from 'vitest';
import { consumeWakeUps, scheduleWakeUp } from '../../libs/eventlog/wake-ups.js';
import { chunks } from '../../libs/util/collections.js';
import { startNats, until } from '../support/index.js';
import { median, quantile, report } from './figures.js';
import { sized } from './size.js';

const PENDING = sized(10_000, 100);
/** Long enough to schedule them all, on a server that syncs each one. */
const LEAD_MS = sized(30_000, 1000);
const SPREAD_MS = sized(20_000, 500);

it(`${PENDING} wake-ups`, async () => {
  const nats = await startNats();
  onTestFinished(nats.stop);
  const bus = await nats.openBus();
  const lateness = new Map();
  void consumeWakeUps(
    bus,
    'machine-controller',
    ({ name }, dueAt) => lateness.has(name) || lateness.set(name, Date.now() - dueAt),
  );

  const first = Date.now() + LEAD_MS;
  const schedule = (index) =>
    scheduleWakeUp(
      bus,
      { kind: 'Machine', namespace: 'ns', name: `m-${index}`, uid: '' },
      first + Math.floor((index * SPREAD_MS) / PENDING),
    );
  for (const batch of chunks([...Array(PENDING).keys()], 100)) await Promise.all(batch.map(schedule));
  await until('every wake-up', () => lateness.size === PENDING, { timeoutMs: 120_000 });

  const times = [...lateness.values()];
  report({
    measure: 'Wake-ups that came early, of 10,000 pending',
    value: times.filter((ms) => ms < 0).length,
    unit: '',
    atMost: 0,
  });
  report({
    measure: 'Lateness of those wake-ups, p99',
    value: quantile(times, 0.99),
    unit: 'ms',
    atMost: 250,
    beside: `median ${median(times)} ms; due over 20 s`,
  });
});
