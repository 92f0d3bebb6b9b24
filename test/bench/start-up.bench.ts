// How long NATS and the controller take to become ready, before and after 20,000 Machines.

import { it, onTestFinished } from 'vitest';
import { bytesOnDisk, CHURN, churn, FLEET, outliveRetention, startNewFleet, WAVE } from '../support/churn.js';
import type { Stack } from '../support/index.js';
import { report } from './figures.js';
import { sized } from './size.js';

const RUNS = sized(5, 1);
const SIZE = sized({ fleet: FLEET, wave: WAVE, churn: CHURN }, { fleet: 2, wave: 3, churn: 9 });

async function medianStartUpMs(stack: Stack): Promise<number> {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    await stack.terminate('machine-controller');
    await stack.terminate('nats');
    const began = performance.now();
    await stack.start('nats');
    await stack.start('machine-controller');
    times.push(performance.now() - began);
  }
  return Math.round(times.sort((a, b) => a - b)[(RUNS - 1) / 2]);
}

it('start-up after 20,000 Machines and the retention is within twice that of a new fleet', {
  timeout: 600_000,
}, async () => {
  const stack = await startNewFleet(SIZE.fleet);
  onTestFinished(stack.stop);
  const fresh = await medianStartUpMs(stack);
  const freshBytes = bytesOnDisk(stack);
  await churn(stack, SIZE);
  await outliveRetention(stack);
  const compacted = await medianStartUpMs(stack);
  const measure = 'A fleet of 100 after 20,000 Machines and the retention';
  report({
    measure: `${measure}: start-up`,
    value: compacted,
    unit: 'ms',
    atMost: 2 * fresh,
    beside: `${fresh} ms when new`,
  });
  report({
    measure: `${measure}: the log on disk`,
    value: bytesOnDisk(stack) / 1000,
    unit: 'kB',
    atMost: (2 * freshBytes) / 1000,
    beside: `${Math.round(freshBytes / 1000)} kB when new`,
  });
});
