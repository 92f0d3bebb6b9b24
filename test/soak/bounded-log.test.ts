import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, it, onTestFinished } from 'vitest';
import { followLog } from '../../libs/eventlog/replay.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { CHURN, churn, FLEET, logState, outliveRetention, startNewFleet } from '../support/churn.js';
import { expectOneInstanceEach, metric } from '../support/fleet.js';
import { until } from '../support/index.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

function heapMiB(): number {
  collectGarbage();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

it('after 20,000 Machines and the retention, the log is within twice the size of a new one', {
  timeout: 600_000,
}, async () => {
  const stack = await startNewFleet();
  onTestFinished(stack.stop);
  const fresh = await logState(stack);
  const fleet = new Fleet();
  const follower = followLog(stack.bus, (stored) => fleet.apply(stored));

  await churn(stack);
  await follower.catchUp();
  expect(fleet.image(0).graves).toHaveLength(CHURN);
  const [grown, heapBefore] = [await logState(stack), heapMiB()];

  await outliveRetention(stack);
  await follower.catchUp();
  const [compacted, heapAfter] = [await logState(stack), heapMiB()];
  console.log(
    `bytes: new ${fresh.bytes}, grown ${grown.bytes} in ${grown.messages} commits, compacted ${compacted.bytes}; ` +
      `a live follower's heap fell by ${(heapBefore - heapAfter).toFixed(0)} MiB`,
  );
  expect(compacted.bytes).toBeLessThan(2 * fresh.bytes);
  expect(compacted.messages).toBeLessThan(fresh.messages);
  // The set still names its last 500 victims.
  expect(fleet.image(0).graves).toHaveLength(500);
  expect(heapBefore - heapAfter).toBeGreaterThan(10);

  const provisioned = () =>
    metric(stack, 'mapi_machine_phase_transition_seconds_count', { phase: 'Provisioned' });
  await until('every Machine to be counted once', async () => (await provisioned()) === FLEET + CHURN);
  const machines = await stack.list('Machine');
  await stack.kill('machine-controller');
  await stack.kill('nats');
  await stack.start('nats');
  await stack.start('machine-controller');
  expect(await expectOneInstanceEach(stack, FLEET)).toEqual(machines);
  await stack.scale('pool', FLEET - 10);
  await expectOneInstanceEach(stack, FLEET - 10);
});
