// How long NATS and the controller take to become ready, before and after 20,000 Machines.
import { expect, it, onTestFinished } from 'vitest';
import { bytesOnDisk, churn, outliveRetention, startNewFleet } from '../support/churn.js';
import type { Stack } from '../support/index.js';

async function medianStartUpMs(stack: Stack): Promise<number> {
  const times = [];
  for (let run = 0; run < 5; run++) {
    await stack.terminate('machine-controller');
    await stack.terminate('nats');
    const began = performance.now();
    await stack.start('nats');
    await stack.start('machine-controller');
    times.push(performance.now() - began);
  }
  return Math.round(times.sort((a, b) => a - b)[2]);
}

it('start-up after 20,000 Machines and the retention is within twice that of a new fleet', {
  timeout: 600_000,
}, async () => {
  const stack = await startNewFleet();
  onTestFinished(stack.stop);
  const fresh = await medianStartUpMs(stack);
  const freshBytes = bytesOnDisk(stack);
  await churn(stack);
  await outliveRetention(stack);
  const compacted = await medianStartUpMs(stack);
  console.log(`start-up: new fleet ${fresh} ms, after compaction ${compacted} ms`);
  console.log(`on disk: new fleet ${freshBytes} bytes, after compaction ${bytesOnDisk(stack)}`);
  expect(compacted).toBeLessThan(2 * fresh);
});
